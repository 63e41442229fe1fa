// Where a warp's pieces of the accumulator lie in C.
#pragma once

#include <cstdint>

#include <weft/core/integers.hpp>

namespace weft::detail {

// Positions count in pieces of Atom::rows x Width: down the first operand's rows, and across the second's.
template <class Tiled, int Width>
struct PieceCorner {
  std::int64_t top;
  std::int64_t left;

  WEFT_DEVICE std::int64_t down(int piece) const { return top + split(piece).quotient * Tiled::first_warps; }
  WEFT_DEVICE std::int64_t across(int piece) const { return left + split(piece).remainder; }

  WEFT_DEVICE static Division<int> split(int piece) {
    return Tiled::repeats == 1 ? Division<int>{0, piece} : divide(piece, Constant<Tiled::width / Width>{});
  }
};

}  // namespace weft::detail
