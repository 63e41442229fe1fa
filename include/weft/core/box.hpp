// The part of a matrix that one copy of TMA moves.
#pragma once

#include <weft/core/release.hpp>

namespace weft::detail {

// Where a box starts, in elements. `inner` is the contiguous dimension.
struct BoxCorner {
  int inner;
  int outer;
  int batch = 0;
};

}  // namespace weft::detail
