// MFMA: D += A B, where D is S x S. With P values of A and of B in each lane, and G = 64 / S:
//
//   A[i][k] is value k % P               of lane i + S (k / P)
//   B[k][j] is value k % P               of lane j + S (k / P)
//   D[i][j] is value i % 4 + 4 (i / 4G)  of lane j + S (i / 4 % G)
#pragma once

#include <cstdint>
#include <cstring>
#include <type_traits>

#include <weft/core/elements.hpp>
#include <weft/emulator/operands.hpp>
#include <weft/emulator/scheduler.hpp>

namespace weft::detail::emulation {

template <class T, class U, int Size, int Values>
struct MfmaOperands {
  static constexpr int groups = lanes_per_warp / Size;  // G

  Four d[Size / groups / 4];  // each is four rows of one column
  T a[Values];
  U b[Values];
};

// If the operands have 16 bits, gfx90a takes and gives subnormal numbers as zeros.
template <class T>
WEFT_MODEL_HOT float flushed(float value, [[maybe_unused]] float least_normal) {
  if constexpr (is_half<T> && Target::WEFT_EMULATE == Target::gfx90a) {
    if (__builtin_fabsf(value) < least_normal) return __builtin_copysignf(0, value);
  }
  return value;
}

// Each sum is taken in the order of K and rounded to nearest, wherever its element lies in the tile.
template <class T, class U, int Size, int Values>
WEFT_MODEL_HOT void perform_mfma(Warp& warp) {
  using Operands = MfmaOperands<T, U, Size, Values>;
  constexpr int groups = Operands::groups;
  constexpr int values = Values;  // P
  constexpr int depth = groups * values;
  constexpr float least_normal = std::is_same_v<T, f16> ? 0x1p-14F : 0x1p-126F;
  constexpr bool integers = std::is_integral_v<T>;

  alignas(Four) float a[depth][Size];
  float b[Size][depth];
  for (int l = 0; l < lanes_per_warp; ++l) {
    const auto& operands = *static_cast<const Operands*>(warp.lanes[l].operands);
    float both[2][values];
    widen<T>(both[0], operands.a, values);
    widen<U>(both[1], operands.b, values);
    for (int e = 0; e < values; ++e) {
      const int k = l / Size * values + e;
      a[k][l % Size] = flushed<T>(both[0][e], least_normal);
      b[l % Size][k] = flushed<T>(both[1][e], least_normal);
    }
  }

  // Rows 4 q to 4 q + 3 of a column. A column's accumulators advance together, so that none waits for its last
  // addition.
  constexpr int vectors = Size / 4;
  for (int j = 0; j < Size; ++j) {
    Four* homes[vectors];
    Four accumulators[vectors];
    for (int q = 0; q < vectors; ++q) {
      homes[q] = &static_cast<Operands*>(warp.lanes[j + Size * (q % groups)].operands)->d[q / groups];
      accumulators[q] = integers ? Four{} : *homes[q];
    }
    for (int k = 0; k < depth; ++k) {
#pragma GCC unroll 8
      for (int q = 0; q < vectors; ++q) accumulators[q] += reinterpret_cast<const Four*>(a[k])[q] * b[j][k];
    }
    for (int q = 0; q < vectors; ++q) {
      if constexpr (integers) {
        add_wrapping(*homes[q], accumulators[q]);
      } else {
        for (int e = 0; e < 4; ++e) (*homes[q])[e] = flushed<T>(accumulators[q][e], 0x1p-126F);
      }
    }
  }
}

// The compiler moves loads and stores across an MFMA freely, so it orders none.
template <class T, class U, int Size, int Values>
inline constexpr WarpInstruction mfma_of{
    .name = "MFMA", .perform = &perform_mfma<T, U, Size, Values>, .orders_memory = false};

template <class T, class U, int Size, int Values>
WEFT_MODEL void mfma(AccumulatorOf<T>* d, const std::uint32_t* a, const std::uint32_t* b) {
  require_amd("MFMA");
  constexpr Capabilities has = capabilities_of(Target::WEFT_EMULATE);
  require(!is_fp8<T> || (has.fp8 && has.fnuz == is_fnuz<T>),
          is_fnuz<T> ? "an MFMA of FNUZ fp8 needs gfx942" : "an MFMA of e4m3 or e5m2 needs gfx950");
  require(Values * sizeof(T) <= 8 || has.deep_mfma, "an MFMA this deep needs gfx950");
  if constexpr (amd) {
    MfmaOperands<T, U, Size, Values> operands;
    std::memcpy(operands.d, d, sizeof operands.d);
    std::memcpy(static_cast<void*>(operands.a), a, sizeof operands.a);
    std::memcpy(static_cast<void*>(operands.b), b, sizeof operands.b);
    converge(mfma_of<T, U, Size, Values>, &operands);
    std::memcpy(d, operands.d, sizeof operands.d);
  }
}

}  // namespace weft::detail::emulation
