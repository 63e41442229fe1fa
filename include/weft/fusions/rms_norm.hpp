// RMSNorm, folded into the products before and after it.
//
// Its factor for a row commutes with the next product. So the epilogue before it leaves the sums of the squares and
// multiplies by the norm's weights, and the one after it applies the factor.
#pragma once

#include <type_traits>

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

// x / sqrt(mean square + epsilon). The squares are the partial_sums of keep_squares, or any tensor that has each row's
// mean square.
template <class Squares>
auto rms_scales(const Squares& squares, float epsilon) {
  const auto tensor = detail::extra_of(squares);
  float per_column = 1;
  if constexpr (std::is_same_v<decltype(tensor), const detail::PartialSums>) {
    per_column /= static_cast<float>(tensor.columns.summed);
  }
  return fuse(detail::RmsScale{per_column, epsilon}, squares);
}

}  // namespace weft
