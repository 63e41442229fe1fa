// The atoms of exact float on NVIDIA, whose lanes multiply by themselves. atoms.hpp says what an atom is.
//
// Nothing passes between lanes, so a lane holds the operands of all its accumulators, and other lanes hold the same.
#pragma once

#include <weft/arch/arch.hpp>
#include <weft/arch/matrix_accumulator.hpp>

namespace weft::detail {

// The one for any tile, feed and epilogue.
struct Fma : MatrixAccumulator {
  using Value = float;
  static constexpr int k = 4;
  static constexpr bool made_of_matrices = false;
  static constexpr bool in_usual_k_order = true;
  static constexpr bool asynchronous = false;

  template <Descriptor D>
  WEFT_HOST_DEVICE static constexpr auto lhs(const D& d) {
    // tile down, matrix down, row | K step, copy, K
    const auto split = transform(d, unmerge(Rest{}, Two{}, Eight{}), unmerge(Rest{}, Four{}));
    return transform(reorder<0, 3, 2, 4, 1, 5>(copied<4>(split)), pass_through<2>(), merge<2>(), merge<2>());
  }

  template <int Width, Descriptor D>
  WEFT_HOST_DEVICE static constexpr auto rhs(const D& d) {
    // tile down, matrix down, pair, row in the pair | K step, copy, K
    const auto split = transform(d, unmerge(Rest{}, Constant<Width / 8>{}, Four{}, Two{}), unmerge(Rest{}, Four{}));
    return transform(reorder<0, 4, 5, 2, 1, 3, 6>(copied<8>(split)), pass_through<2>(), merge<2>(), merge<3>());
  }

  template <int Values>
  WEFT_DEVICE static void multiply(Array<float, Values>& d, const Words<32>& lhs, const Words<8 * Values>& rhs) {
    WEFT_UNROLL
    for (int step = 0; step < k; ++step) {
      WEFT_UNROLL
      for (int i = 0; i < Values; ++i) {
        d[i] = multiply_add(bit_cast<float>(lhs[i / 2 % 2 * k + step]),
                            bit_cast<float>(rhs[(i / 4 * 2 + i % 2) * k + step]), d[i]);
      }
    }
  }

 private:
  template <int Copies, Descriptor D>
  WEFT_HOST_DEVICE static constexpr auto copied(const D& d) {
    return transform(d, pass_through<D::rank - 1>(),
                     embed(tuple(Constant<Copies>{}, Four{}), tuple(Constant<0>{}, Constant<1>{})));
  }
};

// The fast one, for operands that are contiguous along their rows. A lane has squares of 4 x 4 accumulators.
//
// A register file has two banks, and a fused multiply-add runs at full rate only if it reuses one operand of the
// previous one, and finds the other two in different banks. ptxas arranges that only if each load has a single K.
//
// Shared memory serves half a warp at once if lanes 1 or 2 apart read the same vector. So the bits of a lane's number
// choose a column and a row in turn.
struct OuterProduct {
  using AccumulatorLayout = OuterProduct;
  using Value = float;
  static constexpr int rows = 32;
  static constexpr int least_width = 16;
  static constexpr int k = 1;
  static constexpr bool made_of_matrices = false;
  static constexpr bool in_usual_k_order = true;
  static constexpr bool asynchronous = false;

  template <int Width, Descriptor D>
  WEFT_HOST_DEVICE static constexpr auto accumulator(const D& d) {
    // tile down, two parts of a lane, row | tile across, square, two parts of a lane, column
    const auto split = transform(d, unmerge(Rest{}, Four{}, Two{}, Four{}),
                                 unmerge(Rest{}, Constant<Width / least_width>{}, Two{}, Two{}, Four{}));
    return transform(reorder<0, 4, 1, 6, 2, 7, 5, 3, 8>(split), pass_through<2>(), merge<4>(), merge<3>());
  }

  template <Descriptor D>
  WEFT_HOST_DEVICE static constexpr auto lhs(const D& d) {
    const auto split = transform(d, unmerge(Rest{}, Four{}, Two{}, Four{}), pass_through());
    const auto copies = transform(split, pass_through(), copied<4>(), copied<2>(), pass_through<2>());
    return transform(reorder<0, 6, 1, 2, 3, 4, 5>(copies), pass_through<2>(), merge<4>(), pass_through());
  }

  template <int Width, Descriptor D>
  WEFT_HOST_DEVICE static constexpr auto rhs(const D& d) {
    const auto split =
        transform(d, unmerge(Rest{}, Constant<Width / least_width>{}, Two{}, Two{}, Four{}), pass_through());
    const auto copies = transform(split, pass_through<2>(), copied<2, 4>(), copied<2>(), pass_through<2>());
    return transform(reorder<0, 7, 3, 2, 5, 4, 1, 6>(copies), pass_through<2>(), merge<4>(), merge<2>());
  }

  template <int Values>
  WEFT_DEVICE static void multiply(Array<float, Values>& d, const Words<16>& lhs, const Words<Values>& rhs) {
    WEFT_UNROLL
    for (int n = 0; n < Values; ++n) {
      // It winds to and fro along the rows, so that each product has an operand of the one before.
      constexpr int columns = Values / 4;
      const int row = n / columns;
      const int column = row % 2 == 0 ? n % columns : columns - 1 - n % columns;
      float& sum = d[column / 4 * 16 + row * 4 + column % 4];
      sum = multiply_add(bit_cast<float>(lhs[row]), bit_cast<float>(rhs[column]), sum);
    }
  }

 private:
  // A dimension, and after it one of copies.
  template <int Length, int Copies = 2>
  WEFT_HOST_DEVICE static constexpr auto copied() {
    return embed(tuple(Constant<Length>{}, Constant<Copies>{}), tuple(Constant<1>{}, Constant<0>{}));
  }
};

}  // namespace weft::detail
