// The accumulator layout of NVIDIA's tensor cores. atoms.hpp says what a layout is.
#pragma once

#include <weft/core/descriptor.hpp>

namespace weft::detail {

using Two = Constant<2>;
using Four = Constant<4>;
using Eight = Constant<8>;

// What NVIDIA's atoms have in common. Of each 8 x 8 accumulators, a lane holds (row, pair of columns).
struct MatrixAccumulator {
  using AccumulatorLayout = MatrixAccumulator;  // atoms with the same one can hand on their accumulators
  static constexpr int rows = 16;
  static constexpr int least_width = 8;  // divides every Width

  template <int Width, Descriptor D>
  WEFT_HOST_DEVICE static constexpr auto accumulator(const D& d) {
    return matrices<Width / 8, 2>(d);
  }

 protected:
  // Two matrices down and Across across, of 8 rows by 4 lanes that hold Values each.
  template <int Across, int Values, Descriptor D>
  WEFT_HOST_DEVICE static constexpr auto matrices(const D& d) {
    // tile down, matrix down, row | tile across, matrix across, lane in the row, element
    const auto split =
        transform(d, unmerge(Rest{}, Two{}, Eight{}), unmerge(Rest{}, Constant<Across>{}, Four{}, Constant<Values>{}));
    return transform(reorder<0, 3, 2, 5, 4, 1, 6>(split), pass_through<2>(), merge<2>(), merge<3>());
  }
};

}  // namespace weft::detail
