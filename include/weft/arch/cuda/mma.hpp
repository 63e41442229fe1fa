// mma.sync, and the conversions between its operands and floats.
#pragma once

#include <cstdint>
#include <type_traits>

#include <weft/arch/matrix_rules.hpp>
#include <weft/arch/types.hpp>
#include <weft/core/elements.hpp>

namespace weft::detail {

// d[0..3] += a * b for one tile of 16 x 8 x 32 bytes, where a holds T and b holds U. Sums of int8 wrap around. A float
// is taken as tf32: its low 13 bits are ignored. fp8 needs sm_89, and traps in code for an older GPU.
template <class T, class U = T>
WEFT_DEVICE void mma_sync(AccumulatorOf<T>* d, const Words<16>& a, const Words<8>& b) {
  check_mma<T, U>();
#if defined(__CUDA_ARCH__) && __CUDA_ARCH__ < 890
  [[maybe_unused]] constexpr bool has_fp8 = false;
#else
  [[maybe_unused]] constexpr bool has_fp8 = true;
#endif
#define WEFT_MMA(constraint, k, sum, operands)                                          \
  asm volatile("mma.sync.aligned.m16n8" k ".row.col." sum "." operands "." sum          \
               " {%0, %1, %2, %3}, {%4, %5, %6, %7}, {%8, %9}, {%0, %1, %2, %3};"       \
               : constraint(d[0]), constraint(d[1]), constraint(d[2]), constraint(d[3]) \
               : "r"(a[0]), "r"(a[1]), "r"(a[2]), "r"(a[3]), "r"(b[0]), "r"(b[1]))
  if constexpr (std::is_same_v<T, bf16>) {
    WEFT_MMA("+f", "k16", "f32", "bf16.bf16");
  } else if constexpr (std::is_same_v<T, f16>) {
    WEFT_MMA("+f", "k16", "f32", "f16.f16");
  } else if constexpr (std::is_same_v<T, float>) {
    WEFT_MMA("+f", "k8", "f32", "tf32.tf32");
  } else if constexpr (is_int8<T>) {
    WEFT_MMA("+r", "k32", "s32", "s8.s8");
  } else if constexpr (!has_fp8) {
    __trap();
  } else if constexpr (std::is_same_v<T, e4m3>) {
    if constexpr (std::is_same_v<U, e4m3>) WEFT_MMA("+f", "k32", "f32", "e4m3.e4m3");
    if constexpr (std::is_same_v<U, e5m2>) WEFT_MMA("+f", "k32", "f32", "e4m3.e5m2");
  } else {
    if constexpr (std::is_same_v<U, e4m3>) WEFT_MMA("+f", "k32", "f32", "e5m2.e4m3");
    if constexpr (std::is_same_v<U, e5m2>) WEFT_MMA("+f", "k32", "f32", "e5m2.e5m2");
  }
#undef WEFT_MMA
}

// The same for 16 x 8 x 8 doubles, which lie in the lanes as floats do. Before Hopper that is four instructions.
WEFT_DEVICE void mma_sync_of_doubles(double* d, const Array<double, 4>& a, const Array<double, 2>& b) {
#if __CUDA_ARCH__ >= 900
  asm volatile(
      "mma.sync.aligned.m16n8k8.row.col.f64.f64.f64.f64 {%0, %1, %2, %3}, {%4, %5, %6, %7}, {%8, %9}, {%0, %1, %2, %3};"
      : "+d"(d[0]), "+d"(d[1]), "+d"(d[2]), "+d"(d[3])
      : "d"(a[0]), "d"(a[1]), "d"(a[2]), "d"(a[3]), "d"(b[0]), "d"(b[1]));
#else
  WEFT_UNROLL
  for (int i = 0; i < 4; ++i) {
    asm volatile("mma.sync.aligned.m8n8k4.row.col.f64.f64.f64.f64 {%0, %1}, {%2}, {%3}, {%0, %1};"
                 : "+d"(d[i % 2 * 2]), "+d"(d[i % 2 * 2 + 1])
                 : "d"(a[i]), "d"(b[i / 2]));
  }
#endif
}

#if __CUDA_ARCH__ >= 890
template <class T>
inline constexpr bool converts_fp8 = is_fp8<T> && !is_fnuz<T>;
#else
template <class T>
inline constexpr bool converts_fp8 = false;
#endif

// Rounds two floats to T, of 8 or 16 bits, and packs them into the low bits of a word.
template <class T>
WEFT_DEVICE std::uint32_t round_pair(float low, float high) {
  std::uint32_t pair = 0;
  if constexpr (converts_fp8<T>) {
    std::uint16_t bytes = 0;
    if constexpr (std::is_same_v<T, e4m3>) {
      asm("cvt.rn.satfinite.e4m3x2.f32 %0, %1, %2;" : "=h"(bytes) : "f"(high), "f"(low));
    } else {
      asm("cvt.rn.satfinite.e5m2x2.f32 %0, %1, %2;" : "=h"(bytes) : "f"(high), "f"(low));
    }
    pair = bytes;
  } else if constexpr (is_fp8<T>) {
    pair = std::uint32_t{T(high).bits} << 8 | T(low).bits;
  } else if constexpr (std::is_same_v<T, bf16>) {
    asm("cvt.rn.bf16x2.f32 %0, %1, %2;" : "=r"(pair) : "f"(high), "f"(low));
  } else {
    asm("cvt.rn.f16x2.f32 %0, %1, %2;" : "=r"(pair) : "f"(high), "f"(low));
  }
  return pair;
}

template <class T>
WEFT_DEVICE float widen(T value) {
  if constexpr (std::is_same_v<T, f16>) {
    float wide = 0;
    asm("cvt.f32.f16 %0, %1;" : "=f"(wide) : "h"(value.bits));
    return wide;
  } else if constexpr (converts_fp8<T>) {
    std::uint32_t pair = 0;
    if constexpr (std::is_same_v<T, e4m3>) {
      asm("cvt.rn.f16x2.e4m3x2 %0, %1;" : "=r"(pair) : "h"(std::uint16_t{value.bits}));
    } else {
      asm("cvt.rn.f16x2.e5m2x2 %0, %1;" : "=r"(pair) : "h"(std::uint16_t{value.bits}));
    }
    return widen(bit_cast<f16>(static_cast<std::uint16_t>(pair)));
  } else {
    return static_cast<float>(value);
  }
}

}  // namespace weft::detail
