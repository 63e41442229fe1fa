// What the element types' conversions are made of.
#pragma once

#include <cstdint>

#include <weft/core/qualifiers.hpp>

namespace weft::detail {

template <class To, class From>
WEFT_HOST_DEVICE constexpr To bit_cast(From from) {
  return __builtin_bit_cast(To, from);
}

// To nearest, ties to even.
WEFT_HOST_DEVICE constexpr std::uint32_t shift_rounding(std::uint32_t bits, std::uint32_t shift) {
  return (bits + (1U << (shift - 1)) - 1 + ((bits >> shift) & 1)) >> shift;
}

}  // namespace weft::detail
