// RMSNorm, folded into the products before and after it.
//
// Its factor for a row commutes with the next product. So the epilogue before it leaves the sums of the squares and
// multiplies by the norm's weights, and the one after it applies the factor.
#pragma once

#include <cstdint>

#include <weft/block/tiles/register_tile_arithmetic.hpp>
#include <weft/fusions/partial_sums.hpp>

namespace weft {
namespace detail {

struct KeepSquares {
  WEFT_DEVICE auto operator()(auto x, auto /*at*/, auto sums) const {
    const auto numbers = x.template convert<float>();
    sums.reduce(numbers * numbers);
    return x;
  }
};

struct RmsScale {
  float per_column;
  float epsilon;

  WEFT_HOST_DEVICE float operator()(float x, float squares) const {
    return x * fast_rsqrt(multiply_add(squares, per_column, epsilon));
  }
};

}  // namespace detail

// Passes x on, and leaves the sums of its rows' squares in partial_sums, or in a batch of them.
template <class Sums>
auto keep_squares(const Sums& sums) {
  return on_tiles(detail::KeepSquares{}, output(sums));
}

// x / sqrt(squares / columns + epsilon). The squares are partial_sums, or any tensor with a value for each row.
template <class Sums>
auto rms_scales(const Sums& squares, std::int64_t columns, float epsilon) {
  return fuse(detail::RmsScale{1 / static_cast<float>(columns), epsilon}, squares);
}

}  // namespace weft
