// What a C of fp8 needs: the largest magnitude, from which a later call's scale is chosen, or scales of its own.
#pragma once

#include <type_traits>

#include <weft/block/tiles/register_tile_arithmetic.hpp>
#include <weft/fusions/output.hpp>
#include <weft/fusions/reduction.hpp>
#include <weft/thread/block_scale.hpp>

namespace weft {

namespace detail {

struct LargestMagnitude {
  WEFT_DEVICE auto operator()(auto x, auto /*at*/, auto largest) const {
    largest.reduce(abs(x.template convert<float>()));
    return x;
  }
};

template <int Block>
struct QuantiseBlocks {
  ScaleRounding rounding;

  template <class At>
  WEFT_DEVICE auto operator()(auto given, At at, auto scales) const {
    static_assert(is_fp8<typename At::Element>, "block_scales needs a C of fp8");
    const auto x = given.template convert<float>();
    const auto scale = at.template reduce_blocks<Block>(abs(x), Max{}, 0).map([&](float largest) {
      return block_scale<typename At::Element>(largest, rounding);
    });
    scales.store(scale);
    return x * scale.map([](float value) { return fast_reciprocal(value); });
  }
};

}  // namespace detail

// Passes x on, and writes the largest |x|, which ignores NaN. Follow it with tensor_scale for a C of fp8.
template <class T>
auto largest_magnitude(T* result) {
  return on_tiles(detail::LargestMagnitude{}, reduction(result, Max{}, 0));
}

// Divides each Block columns of a row by a scale that brings their largest magnitude to that of C's type. The scales go
// to a float matrix, or a batch of them, with a column for each block.
template <int Block = 128, class View>
auto block_scales(const View& scales, ScaleRounding rounding = ScaleRounding::none) {
  const auto written = output(per_block<Block>(scales));
  static_assert(std::is_same_v<typename decltype(written)::Value, float>, "the scales of block_scales are float");
  return on_tiles<Block>(detail::QuantiseBlocks<Block>{rounding}, written);
}

}  // namespace weft
