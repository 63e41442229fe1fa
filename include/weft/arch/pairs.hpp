// Arithmetic on a word that holds two bf16 or two f16.
#pragma once

#include <cstdint>
#include <type_traits>

#include <weft/arch/arch.hpp>
#include <weft/core/elements.hpp>
#include <weft/core/integers.hpp>

namespace weft::detail {

// The same word, whose bits the compiler does not trace. Unlike a pin, equal uses are still worked out once.
WEFT_DEVICE std::uint32_t opaque(std::uint32_t word) {
#if defined(__HIP_DEVICE_COMPILE__)
  asm("" : "+v"(word));
#endif
  return word;
}

// Byte i of the result is the one that hexadecimal digit i of the selector names: 0 to 3 of `low`, or 4 to 7 of `high`.
WEFT_DEVICE std::uint32_t permute_bytes(std::uint32_t low, std::uint32_t high, std::uint32_t selector) {
#if defined(__CUDA_ARCH__)
  return __byte_perm(low, high, selector);
#elif defined(__HIP_DEVICE_COMPILE__)
  std::uint32_t in_bytes = 0;
  for (int i = 0; i < 4; ++i) in_bytes |= (selector >> 4 * i & 7) << 8 * i;
  return __builtin_amdgcn_perm(high, low, in_bytes);
#else
  const std::uint64_t bytes = std::uint64_t{high} << 32 | low;
  std::uint32_t result = 0;
  for (int i = 0; i < 4; ++i)
    result |= static_cast<std::uint32_t>(bytes >> 8 * (selector >> 4 * i & 7) & 0xFF) << 8 * i;
  return result;
#endif
}

// Two floats that are exact in bf16, as a pair of those.
WEFT_DEVICE std::uint32_t upper_halves(float low, float high) {
  return permute_bytes(bit_cast<std::uint32_t>(low), bit_cast<std::uint32_t>(high), 0x7632);
}

// round_pair<bf16> for the results of arithmetic on bf16s. Before gfx950, AMD rounds in software. A NaN then needs no
// test, since it has no bits to round away.
WEFT_DEVICE std::uint32_t round_short_pair(float low, float high) {
  if constexpr (!for_amd || pass_target == Target::gfx950) return round_pair<bf16>(low, high);
  const auto rounded = [](float value) {
    const auto bits = bit_cast<std::uint32_t>(value);
    return bit_cast<float>(bits + 0x7FFF + (bits >> 16 & 1));
  };
  return upper_halves(rounded(low), rounded(high));
}

// a * b + c in each half. It is rounded once if the result is exact in float.
template <class T>
WEFT_DEVICE std::uint32_t multiply_add_pairs(std::uint32_t a, std::uint32_t b, std::uint32_t c) {
#if defined(__CUDA_ARCH__)
  std::uint32_t result = 0;
  if constexpr (std::is_same_v<T, bf16>) {
    asm("fma.rn.bf16x2 %0, %1, %2, %3;" : "=r"(result) : "r"(a), "r"(b), "r"(c));
  } else {
    asm("fma.rn.f16x2 %0, %1, %2, %3;" : "=r"(result) : "r"(a), "r"(b), "r"(c));
  }
  return result;
#else
  const auto half = [=](int shift) {
    const auto of = [=](std::uint32_t pair) { return widen(bit_cast<T>(static_cast<std::uint16_t>(pair >> shift))); };
    return multiply_add(of(a), of(b), of(c));
  };
  return std::is_same_v<T, bf16> ? round_short_pair(half(0), half(16)) : round_pair<T>(half(0), half(16));
#endif
}

// Adding -0 changes no bit.
template <class T>
WEFT_DEVICE std::uint32_t multiply_pairs(std::uint32_t a, std::uint32_t b) {
  return multiply_add_pairs<T>(a, b, 0x80008000);
}

// Two e4m3s as a pair of f16, which holds them exactly.
WEFT_DEVICE std::uint32_t pair_from_e4m3(std::uint16_t bytes) {
#if defined(__CUDA_ARCH__) && __CUDA_ARCH__ >= 890
  std::uint32_t pair = 0;
  asm("cvt.rn.f16x2.e4m3x2 %0, %1;" : "=r"(pair) : "h"(bytes));
  return pair;
#else
  const auto of = [](int bits) { return widen(bit_cast<e4m3>(static_cast<std::uint8_t>(bits))); };
  return round_pair<f16>(of(bytes), of(bytes >> 8));
#endif
}

// The larger in each half, as unsigned integers.
WEFT_DEVICE std::uint32_t larger_halves(std::uint32_t a, std::uint32_t b) {
#if defined(__CUDA_ARCH__)
  return __vmaxu2(a, b);
#else
  return max(a & 0xFFFF, b & 0xFFFF) | max(a >> 16, b >> 16) << 16;
#endif
}

// Rounds two pairs of f16 to four bytes.
WEFT_DEVICE std::uint32_t pairs_to_e4m3(std::uint32_t low, std::uint32_t high) {
#if defined(__CUDA_ARCH__) && __CUDA_ARCH__ >= 890
  std::uint32_t result = 0;
  asm("{ .reg .b16 l, h;"
      "cvt.rn.satfinite.e4m3x2.f16x2 l, %1;"
      "cvt.rn.satfinite.e4m3x2.f16x2 h, %2;"
      "mov.b32 %0, {l, h}; }"
      : "=r"(result)
      : "r"(low), "r"(high));
  return result;
#else
  const auto of = [](std::uint32_t bits) { return widen(bit_cast<f16>(static_cast<std::uint16_t>(bits))); };
  return round_pair<e4m3>(of(low), of(low >> 16)) | round_pair<e4m3>(of(high), of(high >> 16)) << 16;
#endif
}

// (word & mask) ^ flip. Given two constants, nvcc would make that two instructions.
WEFT_DEVICE std::uint32_t mask_and_flip(std::uint32_t word, std::uint32_t mask, std::uint32_t flip) {
#if defined(__CUDA_ARCH__)
  std::uint32_t result = 0;
  asm("lop3.b32 %0, %1, %2, %3, (0xF0 & 0xCC) ^ 0xAA;" : "=r"(result) : "r"(word), "r"(mask), "r"(flip));
  return result;
#else
  return (word & mask) ^ flip;
#endif
}

// The bits of `chosen` that the mask has, and the others of `other`.
WEFT_DEVICE std::uint32_t select_bits(std::uint32_t mask, std::uint32_t chosen, std::uint32_t other) {
#if defined(__CUDA_ARCH__)
  std::uint32_t result = 0;
  asm("lop3.b32 %0, %1, %2, %3, (0xF0 & 0xCC) | (0xAA & ~0xCC);" : "=r"(result) : "r"(chosen), "r"(mask), "r"(other));
  return result;
#else
  return (chosen & mask) | (other & ~mask);
#endif
}

// The low or the high half of a pair, in both halves. NVIDIA's arithmetic takes such an operand for free.
WEFT_DEVICE std::uint32_t spread_half(std::uint32_t pair, bool high) {
#if defined(__CUDA_ARCH__)
  std::uint32_t result = 0;
  if (high) {
    asm("{ .reg .b16 l, h; mov.b32 {l, h}, %1; mov.b32 %0, {h, h}; }" : "=r"(result) : "r"(pair));
  } else {
    asm("{ .reg .b16 l, h; mov.b32 {l, h}, %1; mov.b32 %0, {l, l}; }" : "=r"(result) : "r"(pair));
  }
  return result;
#else
  return (high ? pair >> 16 : pair & 0xFFFF) * 0x10001;
#endif
}

}  // namespace weft::detail
