// mma.sync, and the conversions between its 16-bit operands and its float accumulators.
#pragma once

#include <cstdint>
#include <type_traits>

#include <weft/arch/types.hpp>
#include <weft/core/elements.hpp>

namespace weft::detail {

// d[0..3] += a * b for one m16n8k16 tile.
template <class T>
WEFT_DEVICE void mma_sync(float* d, const Words<16>& a, const Words<8>& b) {
#define WEFT_MMA(type)                                                                \
  asm volatile("mma.sync.aligned.m16n8k16.row.col.f32." type "." type                 \
               ".f32 {%0, %1, %2, %3}, {%4, %5, %6, %7}, {%8, %9}, {%0, %1, %2, %3};" \
               : "+f"(d[0]), "+f"(d[1]), "+f"(d[2]), "+f"(d[3])                       \
               : "r"(a[0]), "r"(a[1]), "r"(a[2]), "r"(a[3]), "r"(b[0]), "r"(b[1]))
  if constexpr (std::is_same_v<T, bf16>) {
    WEFT_MMA("bf16");
  } else {
    WEFT_MMA("f16");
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
