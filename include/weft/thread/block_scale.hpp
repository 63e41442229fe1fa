// The scale of a block of numbers that become fp8.
#pragma once

#include <cstdint>

#include <weft/arch/math.hpp>
#include <weft/core/bits.hpp>

namespace weft {

enum class ScaleRounding : std::uint8_t { none, up_to_power_of_two };

namespace detail {

// Rounded as a division is, which on a GPU would have a slow path with a call.
WEFT_DEVICE float quotient(float dividend, float divisor, float reciprocal) {
  const float estimate = rounded_product(dividend, reciprocal);
  return multiply_add(multiply_add(-estimate, divisor, dividend), reciprocal, estimate);
}

// It brings the block's largest magnitude to T's.
template <class T>
WEFT_DEVICE float block_scale(float largest, ScaleRounding rounding) {
  constexpr float least = 1e-4F;                          // so that a block of zeros has a scale too
  constexpr auto most = static_cast<float>(T(0x1p100F));  // The conversion saturates.
  constexpr std::uint32_t fraction = 0x7FFFFF;
  const float exact = quotient(__builtin_fmaxf(largest, least), most, 1 / most);
  // An infinity has made it NaN, which rounding would turn into 0.
  if (rounding == ScaleRounding::none || __builtin_isnan(exact)) return exact;
  return bit_cast<float>((bit_cast<std::uint32_t>(exact) + fraction) & ~fraction);
}

}  // namespace detail
}  // namespace weft
