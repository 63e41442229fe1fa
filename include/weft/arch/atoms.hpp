// Matrix atoms: one warp's rows x Width x K product, and which lane holds which element of it.
//
// Both operands are seen as (rows, K), and the accumulator as (first operand's rows, second operand's rows). A layout
// is a function that turns any such descriptor into (tile down, tile across, lane, value). Feeds, pack and the
// epilogues are derived from these, and know no lane layout of their own.
#pragma once

#include <type_traits>

#include <weft/arch/arch.hpp>
#include <weft/arch/mfma_atom.hpp>
#include <weft/core/descriptor.hpp>

namespace weft::detail {

using Two = Constant<2>;
using Four = Constant<4>;
using Eight = Constant<8>;

// NVIDIA's layouts, which are made of the 8 x 8 matrices of ldmatrix: a lane is (row, pair of columns).
struct MatrixLayouts {
  static constexpr int rows = 16;
  static constexpr int least_width = 8;  // divides every Width
  static constexpr int k = 16;
  static constexpr bool made_of_matrices = true;
  static constexpr bool in_usual_k_order = true;  // so it gives the same bits as the vendor's other such atoms

  template <int Width, Descriptor D>
  WEFT_HOST_DEVICE static constexpr auto accumulator(const D& d) {
    // tile down, matrix down, row | tile across, matrix across, pair, element
    const auto split =
        transform(d, unmerge(Rest{}, Two{}, Eight{}), unmerge(Rest{}, Constant<Width / 8>{}, Four{}, Two{}));
    return transform(reorder<0, 3, 2, 5, 4, 1, 6>(split), pass_through<2>(), merge<2>(), merge<3>());
  }

  template <Descriptor D>
  WEFT_HOST_DEVICE static constexpr auto first(const D& d) {
    return accumulator<k>(d);
  }

  template <int Width, Descriptor D>
  WEFT_HOST_DEVICE static constexpr auto second(const D& d) {
    const auto split =
        transform(d, unmerge(Rest{}, Constant<Width / 8>{}, Eight{}), unmerge(Rest{}, Two{}, Four{}, Two{}));
    return transform(reorder<0, 3, 2, 5, 1, 4, 6>(split), pass_through<2>(), merge<2>(), merge<3>());
  }

  template <Descriptor D>
  WEFT_HOST_DEVICE static constexpr auto undo_first(const D& tiles) {
    const auto split = transform(tiles, pass_through<2>(), unmerge(Eight{}, Four{}), unmerge(Two{}, Two{}, Two{}));
    return transform(reorder<0, 5, 2, 1, 4, 3, 6>(split), merge<3>(), merge<4>());
  }
};

// A packed B is this atom's first operand.
using PackedLayouts = std::conditional_t<for_amd, MfmaLayouts<16, 2>, MatrixLayouts>;

template <class T>
struct MmaSync : MatrixLayouts {
  static constexpr bool asynchronous = false;

  template <int Values>
  WEFT_DEVICE static void multiply(Array<float, Values>& d, const Words<16>& first, const Words<2 * Values>& second) {
    WEFT_UNROLL
    for (int j = 0; j < Values / 4; ++j) mma_sync<T>(&d[4 * j], first, {second[2 * j], second[2 * j + 1]});
  }
};

// Two mma.sync in which a lane holds 8 consecutive K, so that it can load an unpacked operand 16 bytes at a time.
// That permutes K, but alike in both operands. The second operand's rows are permuted too, so that the two rows that
// a quarter of a warp reads from swizzled shared memory lie in different banks.
template <class T>
struct WideMmaSync {
  static constexpr int rows = 16;
  static constexpr int least_width = 8;
  static constexpr int k = 32;
  static constexpr bool made_of_matrices = false;
  static constexpr bool in_usual_k_order = false;
  static constexpr bool asynchronous = false;

  template <int Width, Descriptor D>
  WEFT_HOST_DEVICE static constexpr auto accumulator(const D& d) {
    const auto split =
        transform(d, unmerge(Rest{}, Two{}, Eight{}), unmerge(Rest{}, Constant<Width / 8>{}, Two{}, Four{}));
    return transform(reorder<0, 3, 2, 6, 4, 1, 5>(split), pass_through<2>(), merge<2>(), merge<3>());
  }

  template <Descriptor D>
  WEFT_HOST_DEVICE static constexpr auto first(const D& d) {
    const auto split = transform(d, unmerge(Rest{}, Two{}, Eight{}), unmerge(Rest{}, Four{}, Eight{}));
    return transform(reorder<0, 3, 2, 4, 1, 5>(split), pass_through<2>(), merge<2>(), merge<2>());
  }

  template <int Width, Descriptor D>
  WEFT_HOST_DEVICE static constexpr auto second(const D& d) {
    const auto split =
        transform(d, unmerge(Rest{}, Constant<Width / 8>{}, Two{}, Four{}), unmerge(Rest{}, Four{}, Eight{}));
    return transform(reorder<0, 4, 3, 2, 5, 1, 6>(split), pass_through<2>(), merge<3>(), merge<2>());
  }

  template <int Values>
  WEFT_DEVICE static void multiply(Array<float, Values>& d, const Words<32>& first, const Words<4 * Values>& second) {
    WEFT_UNROLL
    for (int w = 0; w < 4; w += 2) {
      WEFT_UNROLL
      for (int j = 0; j < Values / 4; ++j) {
        mma_sync<T>(&d[4 * j], {first[w], first[4 + w], first[w + 1], first[5 + w]},
                    {second[4 * j + w], second[4 * j + w + 1]});
      }
    }
  }
};

// A quarter of a wgmma. The four warps of a warpgroup must hold four consecutive tiles of the first operand.
template <class T>
struct Wgmma : MatrixLayouts {
  static constexpr bool asynchronous = true;

  template <int Values, class Second>
  WEFT_DEVICE static void multiply(Array<float, Values>& d, const Words<16>& first, Second second, bool accumulate) {
    wgmma<T, T, Second::transposed>(d, first, second.bits(), accumulate);
  }

  template <int Values, class First, class Second>
    requires requires(First first) { first.bits(); }
  WEFT_DEVICE static void multiply(Array<float, Values>& d, First first, Second second, bool accumulate) {
    wgmma<T, T, First::transposed, Second::transposed>(d, first.bits(), second.bits(), accumulate);
  }
};

}  // namespace weft::detail
