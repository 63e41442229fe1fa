// Moves the values of a subtile between its columns. The whole warp makes each call.
#pragma once

#include <weft/epilogue/fusion/subtile_layout.hpp>
#include <weft/thread/shuffle.hpp>

namespace weft::detail {

// Each element's place gets that of the column whose number differs in the bit Distance.
template <int Distance, class T, class Layout>
WEFT_DEVICE RegisterTile<T, Layout> swap_columns(const RegisterTile<T, Layout>& tile) {
  constexpr int lane_bit = Layout::lane_bit({0, Distance});
  constexpr int value_bit = Layout::value_bit({0, Distance});
  RegisterTile<T, Layout> result;
  WEFT_UNROLL
  for (int i = 0; i < Layout::values; ++i) {
    result[0][i] = lane_bit != 0 ? shuffle_xor(tile[0][i], lane_bit) : tile[0][i ^ value_bit];
  }
  return result;
}

// The bits of a lane's number and of a value's that move it within a block of columns.
struct BlockBits {
  int lane = 0;
  int value = 0;
};

template <class Layout>
WEFT_HOST_DEVICE constexpr BlockBits bits_within(int columns) {
  BlockBits bits;
  for (int distance = 1; distance < columns; distance *= 2) {
    bits.lane |= Layout::lane_bit({0, distance});
    bits.value |= Layout::value_bit({0, distance});
  }
  return bits;
}

// Each element's place gets the combination of the Columns of its row among which it lies.
template <int Columns, class T, class Layout, class Operation>
WEFT_DEVICE RegisterTile<T, Layout> combine_blocks(RegisterTile<T, Layout> tile, const Operation& operation) {
  constexpr BlockBits bits = bits_within<Layout>(Columns);
  auto& values = tile[0];
  WEFT_UNROLL
  for (int i = 0; i < Layout::values; ++i) {
    if ((i & bits.value) != 0) values[i & ~bits.value] = operation(values[i & ~bits.value], values[i]);
  }
  WEFT_UNROLL
  for (int i = 0; i < Layout::values; ++i) {
    WEFT_UNROLL
    for (int bit = 1; bit < warp_size; bit *= 2) {
      if ((i & bits.value) == 0 && (bits.lane & bit) != 0)
        values[i] = operation(values[i], shuffle_xor(values[i], bit));
    }
    values[i] = values[i & ~bits.value];
  }
  return tile;
}

// The two subtiles lie side by side. Afterwards the first has their even columns, and the second their odd ones: each
// bit of the column in turn, from the highest, changes places with the bit that tells the two apart.
template <class Layout, int Distance = Layout::columns / 2, class T>
WEFT_DEVICE void deinterleave(Array<T, Layout::values>& first, Array<T, Layout::values>& second) {
  constexpr int lane_bit = Layout::lane_bit({0, Distance});
  constexpr int value_bit = Layout::value_bit({0, Distance});
  WEFT_UNROLL
  for (int i = 0; i < Layout::values; ++i) {
    if constexpr (lane_bit != 0) {
      transpose_with_lane<lane_bit>(first[i], second[i]);
    } else if ((i & value_bit) == 0) {
      const T moved = first[i | value_bit];
      first[i | value_bit] = second[i];
      second[i] = moved;
    }
  }
  if constexpr (Distance > 1) deinterleave<Layout, Distance / 2>(first, second);
}

}  // namespace weft::detail
