// Where a warp's subtiles of the accumulator lie in C.
#pragma once

#include <cstdint>

#include <weft/core/integers.hpp>

namespace weft::detail {

// Positions count in subtiles of Atom::rows x Width: down the rows of the MMA's left operand, and across the right
// one's.
template <class Tiled, int Width>
struct SubtileCorner {
  std::int64_t top;
  std::int64_t left;

  WEFT_DEVICE std::int64_t down(int subtile) const { return top + split(subtile).quotient * Tiled::lhs_warps; }
  WEFT_DEVICE std::int64_t across(int subtile) const { return left + split(subtile).remainder; }

  WEFT_DEVICE static Division<int> split(int subtile) {
    return Tiled::repeats == 1 ? Division<int>{0, subtile} : divide(subtile, Constant<Tiled::width / Width>{});
  }
};

}  // namespace weft::detail
