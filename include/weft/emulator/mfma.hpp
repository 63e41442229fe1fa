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
#include <weft/emulator/halves.hpp>
#include <weft/emulator/scheduler.hpp>

namespace weft::detail::emulation {

template <class T, int Size>
struct MfmaOperands {
  static constexpr int groups = lanes_per_warp / Size;             // G
  static constexpr int values = std::is_same_v<T, float> ? 1 : 4;  // P

  Four d[Size / groups / 4];  // each is four rows of one column
  T a[values];
  T b[values];
};

// Each sum is taken in the order of K and rounded to nearest, wherever its element lies in the tile.
template <class T, int Size>
WEFT_MODEL_HOT void perform_mfma(Warp& warp) {
  using Operands = MfmaOperands<T, Size>;
  constexpr int groups = Operands::groups;
  constexpr int values = Operands::values;
  constexpr int depth = groups * values;

  alignas(Four) float a[depth][Size];
  float b[Size][depth];
  for (int l = 0; l < lanes_per_warp; ++l) {
    const auto& operands = *static_cast<const Operands*>(warp.lanes[l].operands);
    float both[2][values];
    if constexpr (std::is_same_v<T, float>) {
      both[0][0] = operands.a[0];
      both[1][0] = operands.b[0];
    } else {
      widen(both[0], operands.a, values, half_of<T>);
      widen(both[1], operands.b, values, half_of<T>);
    }
    for (int e = 0; e < values; ++e) {
      const int k = l / Size * values + e;
      a[k][l % Size] = both[0][e];
      b[l % Size][k] = both[1][e];
    }
  }

  // Rows 4 q to 4 q + 3 of a column. A column's sums advance together, so that none waits for its last addition.
  constexpr int quads = Size / 4;
  for (int j = 0; j < Size; ++j) {
    Four* homes[quads];
    Four sums[quads];
    for (int q = 0; q < quads; ++q) {
      homes[q] = &static_cast<Operands*>(warp.lanes[j + Size * (q % groups)].operands)->d[q / groups];
      sums[q] = *homes[q];
    }
    for (int k = 0; k < depth; ++k) {
#pragma GCC unroll 8
      for (int q = 0; q < quads; ++q) sums[q] += reinterpret_cast<const Four*>(a[k])[q] * b[j][k];
    }
    for (int q = 0; q < quads; ++q) *homes[q] = sums[q];
  }
}

// The compiler moves loads and stores across an MFMA freely, so it orders none.
template <class T, int Size>
inline constexpr WarpInstruction mfma_of{.name = "MFMA", .perform = &perform_mfma<T, Size>, .orders_memory = false};

template <class T, int Size>
WEFT_MODEL void mfma(float* d, const std::uint32_t* a, const std::uint32_t* b) {
  require_amd("MFMA");
  if constexpr (amd) {
    MfmaOperands<T, Size> operands;
    std::memcpy(operands.d, d, sizeof operands.d);
    std::memcpy(static_cast<void*>(operands.a), a, sizeof operands.a);
    std::memcpy(static_cast<void*>(operands.b), b, sizeof operands.b);
    converge(mfma_of<T, Size>, &operands);
    std::memcpy(d, operands.d, sizeof operands.d);
  }
}

}  // namespace weft::detail::emulation
