// A float as the sum of three bf16s, its parts.
#pragma once

#include <cstdint>

#include <weft/arch/pairs.hpp>

namespace weft::detail {

// Splits floats, and notes whether it has met one that parts cannot stand for.
class FloatSplitter {
 public:
  static constexpr int parts = 3;

  // The parts of two floats, as pairs of bf16, from the largest.
  WEFT_DEVICE Array<std::uint32_t, parts> operator()(std::uint32_t low, std::uint32_t high) {
    Array<std::uint32_t, parts> pairs;
    WEFT_UNROLL
    for (int part = 0; part < parts - 1; ++part) {
      pairs[part] = round_pair<bf16>(bit_cast<float>(low), bit_cast<float>(high));
      low = bit_cast<std::uint32_t>(bit_cast<float>(low) - bit_cast<float>(pairs[part] << 16));
      high = bit_cast<std::uint32_t>(bit_cast<float>(high) - bit_cast<float>(pairs[part] & 0xFFFF0000));
    }
    pairs[parts - 1] = upper_halves(bit_cast<float>(low), bit_cast<float>(high));
    rests_ |= low | high;
    squares_ = multiply_add_pairs<bf16>(pairs[0], pairs[0], squares_);
    return pairs;
  }

  // Parts lack the last bits of a float below 2^-110. From about 2^60 on, a product of two small parts could overflow
  // with the wrong sign. Infinities and NaN count as large.
  WEFT_DEVICE bool failed() const {
    constexpr std::uint32_t too_large = bf16(0x1p120F).bits;
    return (rests_ & 0xFFFF) != 0 || max(squares_ & 0xFFFF, squares_ >> 16) >= too_large;
  }

 private:
  std::uint32_t rests_ = 0;    // the bits of what two parts have left
  std::uint32_t squares_ = 0;  // a pair of sums
};

}  // namespace weft::detail
