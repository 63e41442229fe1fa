// What a C of fp8 needs: the largest magnitude, from which a later call's scale is chosen, or scales of its own.
#pragma once

#include <cstdint>

#include <weft/block/tiles/register_tile_arithmetic.hpp>
#include <weft/fusions/output.hpp>
#include <weft/fusions/reduction.hpp>

namespace weft {

enum class ScaleRounding : std::uint8_t { none, up_to_power_of_two };

namespace detail {

struct LargestMagnitude {
  WEFT_DEVICE auto operator()(auto x, auto /*at*/, auto largest) const {
    largest.reduce(abs(x.template convert<float>()));
    return x;
  }
};

// Rounded as a division is, which on a GPU would have a slow path with a call.
WEFT_DEVICE float quotient(float dividend, float divisor, float reciprocal) {
  const float estimate = rounded_product(dividend, reciprocal);
  return multiply_add(multiply_add(-estimate, divisor, dividend), reciprocal, estimate);
}

template <int Block>
struct QuantiseBlocks {
  ScaleRounding rounding;

  template <class At>
  WEFT_DEVICE auto operator()(auto given, At at, auto scales) const {
    static_assert(is_fp8<typename At::Element>, "block_scales needs a C of fp8");
    constexpr float least = 1e-4F;  // so that a block of zeros has a scale too
    constexpr auto most = static_cast<float>(typename At::Element(0x1p100F));  // The conversion saturates.
    const auto x = given.template convert<float>();
    const auto scale = at.template reduce_blocks<Block>(abs(x), Max{}, 0).map([&](float largest) {
      constexpr std::uint32_t fraction = 0x7FFFFF;
      const float exact = quotient(Max{}(largest, least), most, 1 / most);
      return rounding == ScaleRounding::none ? exact
                                             : bit_cast<float>((bit_cast<std::uint32_t>(exact) + fraction) & ~fraction);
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
