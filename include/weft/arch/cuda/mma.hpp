// mma.sync, and the conversions between its operands and floats.
#pragma once

#include <cstdint>
#include <type_traits>

#include <weft/arch/cuda/mma_types.hpp>
#include <weft/arch/matrix_rules.hpp>
#include <weft/arch/types.hpp>
#include <weft/core/elements.hpp>

namespace weft::detail {

// d[0..3] += a * b for one tile of 16 x 8 x 32 bytes, where a holds T and b holds U. Sums of int8 wrap around. A float
// is taken as tf32: its low 13 bits are ignored. fp8 needs sm_89, and traps in code for an older GPU.
template <class T, class U = T>
WEFT_DEVICE void mma_sync(SumOf<T>* d, const Words<16>& a, const Words<8>& b) {
  check_mma<T, U>();
#if defined(__CUDA_ARCH__) && __CUDA_ARCH__ < 890
  constexpr bool absent = is_fp8<T>;
#else
  constexpr bool absent = false;
#endif
  using Types = MmaTypes<T, U>;
#define WEFT_MMA(sum)                                                                                      \
  asm volatile("mma.sync.aligned.m16n8%10 {%0, %1, %2, %3}, {%4, %5, %6, %7}, {%8, %9}, {%0, %1, %2, %3};" \
               : sum(d[0]), sum(d[1]), sum(d[2]), sum(d[3])                                                \
               : "r"(a[0]), "r"(a[1]), "r"(a[2]), "r"(a[3]), "r"(b[0]), "r"(b[1]), WEFT_SPLICED(Types::mma))
  if constexpr (absent) {
    __trap();
  } else if constexpr (is_int8<T>) {
    WEFT_MMA("+r");
  } else {
    WEFT_MMA("+f");
  }
#undef WEFT_MMA
}

// Rounds two floats to T and packs them into a word.
template <class T>
WEFT_DEVICE std::uint32_t round_pair(float low, float high) {
  std::uint32_t pair = 0;
  if constexpr (std::is_same_v<T, bf16>) {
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
  } else {
    return static_cast<float>(value);
  }
}

}  // namespace weft::detail
