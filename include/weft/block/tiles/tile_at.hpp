// A tile's place in a tensor.
#pragma once

#include <cstdint>

#include <weft/core/qualifiers.hpp>

namespace weft {

// Which tile of a matrix, counted in tiles, and which matrix of a batch.
struct TileAt {
  std::int64_t down = 0;
  std::int64_t across = 0;
  std::int64_t batch = 0;
};

template <class TensorType>
struct TileIn {
  TensorType tensor;
  TileAt at;
};

// A tile of a (row, column) tensor, as an operand of an Mma. Guard the tensor with pad() if tiles overhang it.
template <class TensorType>
WEFT_HOST_DEVICE constexpr TileIn<TensorType> tile_in(const TensorType& tensor, TileAt at = {}) {
  return {tensor, at};
}

}  // namespace weft
