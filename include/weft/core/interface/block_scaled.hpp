// The view of an fp8 matrix that has a scale for each 128 elements along K.
#pragma once

#include <weft/core/release.hpp>

namespace weft {

inline constexpr int scale_block_k = 128;

template <class View, class Scales, int Width>
struct BlockScaled {
  View matrix{};
  Scales scales{};
};

// An A or a B whose elements are multiplied by float scales. Those of A are m x ceil(k / 128). Those of B are
// ceil(k / 128) x ceil(n / Width), so that Width columns share one. The scales of a batch are a batch, and those of a
// gathered A belong to the rows of the matrix that it is gathered from.
template <int Width = 1, class View, class Scales>
BlockScaled<View, Scales, Width> block_scaled(const View& matrix, const Scales& scales) {
  static_assert(Width > 0 && scale_block_k % Width == 0, "a block is 1, 2, 4, 8, 16, 32, 64 or 128 columns wide");
  return {matrix, scales};
}

}  // namespace weft
