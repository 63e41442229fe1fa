// From codes to bf16 or f16, two at a time. Conversion instructions are slow, so a code is masked into a number's bits.
#pragma once

#include <cstdint>
#include <type_traits>

#include <weft/arch/pairs.hpp>
#include <weft/formats/quantised/quantisation.hpp>
#include <weft/thread/fragment.hpp>

namespace weft::detail {

// Pair i of a word of e2m1 codes, as bf16s that are 2^-126 times as large. The two pairs in a byte share the work of
// moving their signs away from their magnitudes.
WEFT_DEVICE std::uint32_t tiny_bf16_pair(std::uint32_t word, int i) {
  const std::uint32_t both =
      i < 2 ? select_bits(0x88008800, word << 8, word << 2) : select_bits(0x88008800, word, word >> 6);
  return both << (i % 2 == 0 ? 4 : 0) & 0x81C081C0;
}

// Two neighbouring scales of a byte, from the low or the high half of a word, as a pair of bf16.
template <class Scale>
WEFT_DEVICE std::uint32_t byte_scales_as_bf16(std::uint32_t word, bool high) {
  if constexpr (std::is_same_v<Scale, e8m0>) {
    // The least is subnormal. The greatest is NaN, which its infinity gives when that is multiplied by 0.
    const std::uint32_t powers = larger_halves(permute_bytes(word, 0, high ? 0x4342 : 0x4140) << 7, 0x00400040);
    return multiply_add_pairs<bf16>(powers, 0, powers);
  } else {
    const auto values =
        values_of<float>(Fragment<f16, 2>{{pair_from_e4m3(static_cast<std::uint16_t>(word >> (high ? 16 : 0)))}});
    return round_pair<bf16>(values[0], values[1]);
  }
}

// For the codes that share a scale and a zero point. It gives (code - zero point) * scale, with each step rounded to T.
// For integers the first step is exact.
template <class T, Quantisation quantisation>
class Dequantiser {
  static constexpr int bits = bits_of(quantisation.codes);

 public:
  static constexpr int pairs_in_word = 16 / bits;

  // Without its scale, it gives so many times less than (code - zero point).
  static constexpr float factor = quantisation.codes == Codes::int4 && std::is_same_v<T, bf16> ? 4 : 1;

  // Both are pairs of equal halves.
  WEFT_DEVICE Dequantiser(std::uint32_t scale, std::uint32_t zero_point)
      : scale_(factor == 1 ? scale : multiply_pairs<T>(scale, pair<static_cast<int>(factor)>)),
        zero_point_(zero_point) {}

  // Pair i of a word is the i-th code of each of its halves.
  template <bool Scaled>
  WEFT_DEVICE std::uint32_t convert(std::uint32_t word, int i) const {
    return Scaled ? multiply_pairs<T>(less_zero_point(word, i), scale_) : less_zero_point(word, i);
  }

 private:
  static constexpr int fraction_bits = std::is_same_v<T, bf16> ? 7 : 10;
  static constexpr bool fits_fraction = is_integer(quantisation.codes) && bits <= fraction_bits;

  static constexpr std::uint32_t twice = 0x10001;
  template <int Value>
  static constexpr std::uint32_t pair = T(static_cast<float>(Value)).bits * twice;
  static constexpr std::uint32_t signs = 0x8000 * twice;  // also -0, whose addition changes no bit
  static constexpr std::uint32_t one = pair<1>;
  static constexpr std::uint32_t minus_one = pair<-1>;
  // From `whole` to twice that, a number's fraction counts in ones. Flipping a code's sign bit adds half its range.
  static constexpr std::uint32_t whole = pair<1 << fraction_bits>;

  // What takes away the zero point, and an excess that masking has added to a code.
  template <int Excess>
  WEFT_DEVICE std::uint32_t offset() const {
    constexpr std::uint32_t minus_excess = (T(Excess / factor).bits * twice) ^ signs;
    constexpr std::uint32_t step = T(-1 / factor).bits * twice;
    return quantisation.zero_points ? multiply_add_pairs<T>(zero_point_, step, minus_excess) : minus_excess;
  }

  // Shifts and masks share a slow pipe, so a byte's upper code is masked where it lies. In bf16 that reaches the
  // exponent's last bit, and only the subnormals and the numbers that follow them count evenly across it.
  WEFT_DEVICE std::uint32_t less_zero_point_of_nibble(std::uint32_t bytes, bool upper) const {
    constexpr int base = 1 << fraction_bits;
    constexpr std::uint32_t scaled_whole = T(base / factor).bits * twice;
    if (!upper)
      return multiply_add_pairs<T>(mask_and_flip(bytes, 0xF * twice, scaled_whole | 0x8 * twice), one,
                                   offset<base + 8>());
    if constexpr (std::is_same_v<T, bf16>) {
      return multiply_add_pairs<T>(mask_and_flip(bytes, 0xF0 * twice, 0x80 * twice), T(0x1p127F).bits * twice,
                                   offset<8>());
    } else {
      return multiply_add_pairs<T>(mask_and_flip(bytes, 0xF0 * twice, whole | 0x80 * twice), T(0x1p-4F).bits * twice,
                                   offset<base / 16 + 8>());
    }
  }

  WEFT_DEVICE std::uint32_t less_zero_point(std::uint32_t word, int i) const {
    if constexpr (quantisation.codes == Codes::int4) {
      return less_zero_point_of_nibble(word >> i / 2 * 8, i % 2 == 1);
    } else if constexpr (fits_fraction) {
      constexpr int excess = (1 << fraction_bits) + (1 << (bits - 1));
      return multiply_add_pairs<T>(mask_and_flip(word >> i * bits, ((1 << bits) - 1) * twice, pair<excess>), one,
                                   offset<excess>());
    } else if constexpr (quantisation.codes == Codes::int8) {
      // The sign bit lands in the exponent, and makes 256 of 128. So this is (128 + the other bits) - (128 or 256).
      const std::uint32_t code = multiply_add_pairs<T>(mask_and_flip(word >> i * bits, 0x80 * twice, whole), minus_one,
                                                       mask_and_flip(word >> i * bits, 0x7F * twice, whole));
      return quantisation.zero_points ? multiply_add_pairs<T>(code, one, offset<0>()) : code;
    } else if constexpr (quantisation.codes == Codes::e2m1 && std::is_same_v<T, bf16>) {
      return multiply_add_pairs<T>(tiny_bf16_pair(word, i), bf16(0x1p126F).bits * twice, offset<0>());
    } else {
      // With the fractions lined up, the exponent lacks only the difference of the biases. That holds for subnormals
      // too.
      constexpr int exponent_bits = bits / 2;
      constexpr int bias = (1 << (exponent_bits - 1)) - 1;
      constexpr std::uint32_t two_to_the_difference = (2 * (one / twice) - (bias << fraction_bits)) * twice;
      constexpr std::uint32_t magnitudes = (0x8000 - (0x10000 >> bits)) * twice;
      const std::uint32_t high = word << (pairs_in_word - 1 - i) * bits;
      const std::uint32_t magnitude = (high & magnitudes) >> (15 - fraction_bits - exponent_bits);
      return multiply_add_pairs<T>(mask_and_flip(high, signs, magnitude), two_to_the_difference, offset<0>());
    }
  }

  std::uint32_t scale_;
  std::uint32_t zero_point_;
};

// The same for integer codes and bf16 on AMD, which has no arithmetic on pairs of those. It converts a byte to float in
// one instruction, so this works in float, and rounds only what is not exact.
template <Quantisation quantisation>
class FloatDequantiser {
  static constexpr bool has_zero_points = quantisation.zero_points;
  static constexpr int bits = bits_of(quantisation.codes);

 public:
  static constexpr int pairs_in_word = 16 / bits;
  static constexpr float factor = 1.0F / (1 << (8 - bits));  // A code is converted from the top of a signed byte.

  WEFT_DEVICE FloatDequantiser(std::uint32_t scale, std::uint32_t zero_point)
      : scale_(bit_cast<float>(scale << 16) * factor), zero_point_(bit_cast<float>(zero_point << 16) / factor) {}

  template <bool Scaled>
  WEFT_DEVICE std::uint32_t convert(std::uint32_t word, int i) const {
    const std::uint32_t bytes = bits == 4 ? opaque(word << (i % 2 == 0 ? 4 : 0) & 0xF0F0F0F0) : word;
    const auto code = [&](int half) {
      const auto value = static_cast<float>(static_cast<std::int8_t>(bytes >> 8 * (2 * half + i * bits / 8)));
      return has_zero_points ? value - zero_point_ : value;
    };
    return Scaled ? round_short_pair(code(0) * scale_, code(1) * scale_) : upper_halves(code(0), code(1));
  }

 private:
  float scale_;
  float zero_point_;
};

// Whether every scale is also a T. Any other is multiplied in float, so that it is not rounded before the product is.
template <class T, class Scale>
inline constexpr bool holds_every =
    std::is_same_v<T, Scale> || std::is_same_v<Scale, e4m3> || (std::is_same_v<T, bf16> && std::is_same_v<Scale, e8m0>);

template <class T>
WEFT_DEVICE std::uint32_t scaled_in_float(std::uint32_t pair, float scale) {
  const Array<float, 2> values = values_of<float>(Fragment<T, 2>{{pair}});
  return round_pair<T>(values[0] * scale, values[1] * scale);
}

}  // namespace weft::detail
