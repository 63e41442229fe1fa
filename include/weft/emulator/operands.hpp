// The values of the matrix instructions' operands. Every type but double is multiplied as floats.
#pragma once

#include <cstdint>
#include <type_traits>

#include <weft/core/array.hpp>
#include <weft/core/elements.hpp>
#include <weft/emulator/attributes.hpp>

namespace weft::detail::emulation {

using Four [[gnu::vector_size(16), gnu::may_alias]] = float;
using FourIntegers [[gnu::vector_size(16), gnu::may_alias]] = std::int32_t;
using FourWords [[gnu::vector_size(16), gnu::may_alias]] = std::uint32_t;
using FourHalves [[gnu::vector_size(8)]] = std::uint16_t;

template <class T>
inline constexpr Array<float, 256> values_of_bytes = [] {
  Array<float, 256> values{};
  for (int i = 0; i < 256; ++i) values[i] = bit_cast<T>(static_cast<std::uint8_t>(i));
  return values;
}();

template <class T>
WEFT_MODEL_HOT void widen_halves(float* to, const void* from, int count) {
  for (int i = 0; i < count; i += 4) {
    FourHalves narrow;
    __builtin_memcpy(&narrow, static_cast<const std::uint16_t*>(from) + i, sizeof narrow);
    FourWords bits = __builtin_convertvector(narrow, FourWords) << 16;
    if constexpr (std::is_same_v<T, f16>) {
      const FourWords magnitude = (bits & 0x7FFF0000) >> 3;
      const FourWords normal = magnitude + ((127 - 15) << 23);
      const auto subnormal = reinterpret_cast<FourWords>(reinterpret_cast<Four>(normal + (1 << 23)) - 0x1p-14F);
      const FourWords finite = magnitude < 1 << 23 ? subnormal : normal;
      bits = (bits & 0x80000000) | (magnitude >= 31 << 23 ? magnitude | 0x7F800000 : finite);
    }
    __builtin_memcpy(to + i, &bits, sizeof bits);
  }
}

// For a 16-bit type, `count` is a multiple of 4.
template <class T>
WEFT_MODEL_HOT void widen(float* to, const void* from, int count) {
  if constexpr (is_half<T>) {
    widen_halves<T>(to, from, count);
  } else if constexpr (sizeof(T) == 1) {
    for (int i = 0; i < count; ++i) to[i] = values_of_bytes<T>.items[static_cast<const std::uint8_t*>(from)[i]];
  } else {
    __builtin_memcpy(to, from, sizeof(float) * static_cast<unsigned>(count));
  }
}

// `accumulators` holds the bits of integers. One instruction's products of int8 add up to at most 2^20, so floats hold
// them.
WEFT_MODEL_HOT void add_wrapping(Four& accumulators, const Four& products) {
  reinterpret_cast<FourWords&>(accumulators) +=
      reinterpret_cast<FourWords>(__builtin_convertvector(products, FourIntegers));
}

}  // namespace weft::detail::emulation
