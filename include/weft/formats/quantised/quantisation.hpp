// How a B is quantised: an element is (code - zero point) * scale.
#pragma once

#include <cstdint>

#include <weft/core/integers.hpp>

namespace weft {

// The integers are signed. e2m1 is the float of 4 bits: 0, 0.5, 1, 1.5, 2, 3, 4 or 6, and a sign.
enum class Codes : std::uint8_t { int4, int8, e4m3, e2m1 };

// Designated initialisers fix the order of these members, so new ones go at the end.
struct Quantisation {
  Codes codes = Codes::int4;
  int group_size = 128;  // the elements of a column that share a scale and a zero point; 0 for all of it
  bool zero_points = false;
  bool reordered = false;  // A group's rows need not be neighbours, as under GPTQ's desc_act.

  friend bool operator==(const Quantisation&, const Quantisation&) = default;
};

namespace detail {

WEFT_HOST_DEVICE constexpr int bits_of(Codes codes) { return codes == Codes::int4 || codes == Codes::e2m1 ? 4 : 8; }

WEFT_HOST_DEVICE constexpr bool is_integer(Codes codes) { return codes == Codes::int4 || codes == Codes::int8; }

constexpr std::int64_t groups_of(const Quantisation& quantisation, std::int64_t k) {
  return quantisation.group_size == 0 ? min<std::int64_t>(k, 1) : ceil_div(k, quantisation.group_size);
}

}  // namespace detail
}  // namespace weft
