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

template <class T, class U, int Size>
struct MfmaOperands {
  static constexpr int groups = lanes_per_warp / Size;                           // G
  static constexpr int values = std::is_same_v<T, float> ? 1 : 8 / bytes_of<T>;  // P

  Four d[Size / groups / 4];  // each is four rows of one column
  T a[values];
  U b[values];
};

// Each sum is taken in the order of K and rounded to nearest, wherever its element lies in the tile.
template <class T, class U, int Size>
WEFT_MODEL_HOT void perform_mfma(Warp& warp) {
  using Operands = MfmaOperands<T, U, Size>;
  constexpr int groups = Operands::groups;
  constexpr int values = Operands::values;
  constexpr int depth = groups * values;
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
      a[k][l % Size] = both[0][e];
      b[l % Size][k] = both[1][e];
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
        *homes[q] = accumulators[q];
      }
    }
  }
}

// The compiler moves loads and stores across an MFMA freely, so it orders none.
template <class T, class U, int Size>
inline constexpr WarpInstruction mfma_of{.name = "MFMA", .perform = &perform_mfma<T, U, Size>, .orders_memory = false};

template <class T, class U, int Size>
WEFT_MODEL void mfma(AccumulatorOf<T>* d, const std::uint32_t* a, const std::uint32_t* b) {
  require_amd("MFMA");
  if constexpr (is_fnuz<T>) require_fp8("an MFMA of fp8 needs gfx942");
  if constexpr (amd) {
    MfmaOperands<T, U, Size> operands;
    std::memcpy(operands.d, d, sizeof operands.d);
    std::memcpy(static_cast<void*>(operands.a), a, sizeof operands.a);
    std::memcpy(static_cast<void*>(operands.b), b, sizeof operands.b);
    converge(mfma_of<T, U, Size>, &operands);
    std::memcpy(d, operands.d, sizeof operands.d);
  }
}

}  // namespace weft::detail::emulation
