// MFMA, the hint that spreads other work among it, and the conversions of its operands.
#pragma once

#include <hip/hip_runtime.h>

#include <cstdint>
#include <type_traits>

#include <weft/arch/types.hpp>
#include <weft/core/elements.hpp>

namespace weft::detail {

template <class T, int Size>
using Vector __attribute__((ext_vector_type(Size))) = T;

// d += a * b for one Size x Size tile, where Size is 16 or 32. A lane gives 4 halves or 1 float of each operand, and
// holds Size * Size / 64 sums. ../mfma_atom.hpp says which.
template <class T, int Size, int Count>
WEFT_DEVICE void mfma(float* d, const Array<std::uint32_t, Count>& a, const Array<std::uint32_t, Count>& b) {
  using Operand = std::conditional_t<std::is_same_v<T, float>, float,
                                     Vector<std::conditional_t<std::is_same_v<T, f16>, _Float16, short>, 4>>;
  constexpr int count = Size * Size / warp_size;
  const auto x = bit_cast<Operand>(a);
  const auto y = bit_cast<Operand>(b);
  Vector<float, count> sums;
  WEFT_UNROLL
  for (int i = 0; i < count; ++i) sums[i] = d[i];
  if constexpr (std::is_same_v<T, bf16>) {
    if constexpr (Size == 16) sums = __builtin_amdgcn_mfma_f32_16x16x16bf16_1k(x, y, sums, 0, 0, 0);
    if constexpr (Size == 32) sums = __builtin_amdgcn_mfma_f32_32x32x8bf16_1k(x, y, sums, 0, 0, 0);
  } else if constexpr (std::is_same_v<T, f16>) {
    if constexpr (Size == 16) sums = __builtin_amdgcn_mfma_f32_16x16x16f16(x, y, sums, 0, 0, 0);
    if constexpr (Size == 32) sums = __builtin_amdgcn_mfma_f32_32x32x8f16(x, y, sums, 0, 0, 0);
  } else {
    if constexpr (Size == 16) sums = __builtin_amdgcn_mfma_f32_16x16x4f32(x, y, sums, 0, 0, 0);
    if constexpr (Size == 32) sums = __builtin_amdgcn_mfma_f32_32x32x2f32(x, y, sums, 0, 0, 0);
  }
  WEFT_UNROLL
  for (int i = 0; i < count; ++i) d[i] = sums[i];
}

// Ends a stretch of code with so many of each, and asks the compiler to spread the loads and stores evenly among the
// MFMAs. A wave issues in order, so only then do they hide under the matrix unit's work. Nothing moves across the end.
template <int Mfmas, int GlobalLoads, int SharedStores>
WEFT_DEVICE void interleave_with_mfmas() {
  constexpr int mfmas = 0x8, global_loads = 0x20, shared_stores = 0x200;
  constexpr int each = Mfmas > GlobalLoads + SharedStores ? Mfmas / (GlobalLoads + SharedStores) : 1;
  WEFT_UNROLL
  for (int i = 0; i < GlobalLoads + SharedStores; ++i) {
    __builtin_amdgcn_sched_group_barrier(mfmas, each, 0);
    if (i < GlobalLoads) {
      __builtin_amdgcn_sched_group_barrier(global_loads, 1, 0);
    } else {
      __builtin_amdgcn_sched_group_barrier(shared_stores, 1, 0);
    }
  }
  __builtin_amdgcn_sched_barrier(0);
}

template <class T>
WEFT_DEVICE std::uint32_t round_pair(float low, float high) {
  if constexpr (std::is_same_v<T, f16>) {
    return bit_cast<std::uint32_t>(Vector<_Float16, 2>{static_cast<_Float16>(low), static_cast<_Float16>(high)});
  } else {
    return std::uint32_t{T(high).bits} << 16 | T(low).bits;
  }
}

template <class T>
WEFT_DEVICE float widen(T value) {
  if constexpr (std::is_same_v<T, f16>) {
    return bit_cast<_Float16>(value);
  } else {
    return static_cast<float>(value);
  }
}

}  // namespace weft::detail
