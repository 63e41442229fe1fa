// How a B is quantised: an element is (code - zero point) * scale.
#pragma once

#include <cstdint>

#include <weft/core/qualifiers.hpp>

namespace weft {

// The integers are signed.
enum class Codes : std::uint8_t { int4, int8, e4m3 };

// Designated initialisers fix the order of these members, so new ones go at the end.
struct Quantisation {
  Codes codes = Codes::int4;
  int group_size = 128;  // the 32, 64 or 128 elements of a column that share a scale and a zero point; 0 for all of it
  bool zero_points = false;

  friend bool operator==(const Quantisation&, const Quantisation&) = default;
};

namespace detail {

WEFT_HOST_DEVICE constexpr int bits_of(Codes codes) { return codes == Codes::int4 ? 4 : 8; }

}  // namespace detail
}  // namespace weft
