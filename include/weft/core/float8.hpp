// The 8-bit floating-point element types. Conversions round to nearest, ties to even, and saturate.
//
//   Type       Largest  Least  NaN                A float's infinity becomes
//   e4m3           448  2^-9   0x7F, 0xFF         the largest, as in NVIDIA's conversion
//   e5m2         57344  2^-16  as in IEEE 754     the largest, though the format has infinities
//   e4m3_fnuz      240  2^-10  0x80, so no -0     NaN, as in AMD's conversion
//   e5m2_fnuz    57344  2^-17  0x80, so no -0     NaN
#pragma once

#include <cstdint>

#include <weft/core/bits.hpp>
#include <weft/core/qualifiers.hpp>

namespace weft {
namespace detail {

template <int ExponentBits, bool Fnuz>
struct Float8 {
  std::uint8_t bits;

  Float8() = default;
  WEFT_HOST_DEVICE constexpr explicit Float8(float value) : bits(narrow(bit_cast<std::uint32_t>(value))) {}

  WEFT_HOST_DEVICE constexpr operator float() const {
    const std::uint32_t sign = (bits & 0x80U) << 24;
    const std::uint32_t magnitude = bits & 0x7FU;
    if (ExponentBits == 5 && magnitude == largest + 1) return bit_cast<float>(sign | infinity);
    if (Fnuz ? bits == nan : magnitude > largest) return bit_cast<float>(0x7FFFFFFFU);
    if (magnitude >> fraction_bits != 0) return bit_cast<float>(sign | ((magnitude << dropped_bits) + bias_gap));
    return bit_cast<float>(sign | bit_cast<std::uint32_t>(static_cast<float>(magnitude) * least));
  }

 private:
  static constexpr std::uint32_t fraction_bits = 7 - ExponentBits;
  static constexpr std::uint32_t bias = (1U << (ExponentBits - 1)) - (Fnuz ? 0 : 1);
  static constexpr std::uint32_t largest = Fnuz ? 0x7F : ExponentBits == 4 ? 0x7E : 0x7B;
  static constexpr std::uint8_t nan = Fnuz ? 0x80 : 0x7F;
  static constexpr float least = 1.0F / (1U << (bias + fraction_bits - 1));

  // Of a float's bits.
  static constexpr std::uint32_t dropped_bits = 23 - fraction_bits;
  static constexpr std::uint32_t bias_gap = (127 - bias) << 23;
  static constexpr std::uint32_t infinity = 0x7F800000;

  WEFT_HOST_DEVICE static constexpr std::uint8_t narrow(std::uint32_t single) {
    const std::uint32_t magnitude = single & 0x7FFFFFFF;
    if (Fnuz ? magnitude >= infinity : magnitude > infinity) return nan;
    const std::uint32_t exponent = magnitude >> 23;
    std::uint32_t code = 0;
    if (exponent > 127 - bias) {
      code = shift_rounding(magnitude - bias_gap, dropped_bits);
    } else if (exponent >= 127 - bias - fraction_bits) {
      code = shift_rounding((magnitude & 0x7FFFFF) | 0x800000, dropped_bits + 128 - bias - exponent);
    }
    if (Fnuz && code == 0) return 0;
    return static_cast<std::uint8_t>(((single >> 24) & 0x80) | (code > largest ? largest : code));
  }
};

template <class T>
inline constexpr bool is_fp8 = false;
template <int ExponentBits, bool Fnuz>
inline constexpr bool is_fp8<Float8<ExponentBits, Fnuz>> = true;

template <class T>
inline constexpr bool is_fnuz = false;
template <int ExponentBits>
inline constexpr bool is_fnuz<Float8<ExponentBits, true>> = true;

}  // namespace detail

// The Open Compute Project's formats, which NVIDIA's GPUs and gfx950 multiply.
using e4m3 = detail::Float8<4, false>;
using e5m2 = detail::Float8<5, false>;

// gfx942's formats.
using e4m3_fnuz = detail::Float8<4, true>;
using e5m2_fnuz = detail::Float8<5, true>;

// MXFP4's scales: 2^(bits - 127), or NaN for 255. It has no sign and no zero, and a float is rounded up to it.
struct e8m0 {  // NOLINT(readability-identifier-naming)
  std::uint8_t bits;

  e8m0() = default;
  WEFT_HOST_DEVICE constexpr explicit e8m0(float value) : bits(narrow(detail::bit_cast<std::uint32_t>(value))) {}

  // In a float, the highest bit of the fraction makes both 2^-127 and NaN.
  WEFT_HOST_DEVICE constexpr operator float() const {
    const bool at_an_end = static_cast<std::uint8_t>(bits + 1) < 2;
    return detail::bit_cast<float>(std::uint32_t{bits} << 23 | (at_an_end ? least : 0));
  }

 private:
  static constexpr std::uint32_t least = 0x400000;

  WEFT_HOST_DEVICE static constexpr std::uint8_t narrow(std::uint32_t single) {
    const std::uint32_t magnitude = single & 0x7FFFFFFF;
    const std::uint32_t exponent = magnitude <= least ? 0 : (magnitude + 0x7FFFFF) >> 23;
    return static_cast<std::uint8_t>(magnitude > 0x7F800000 ? 255 : exponent > 254 ? 254 : exponent);
  }
};

}  // namespace weft
