// Matrix atoms: one warp's rows x Width x K product, and which lane holds which element of it.
//
// Both operands are seen as (rows, K), and the accumulator as (lhs's rows, rhs's rows), where lhs and rhs are the MMA's
// left and right operand. A layout is a function that turns any such descriptor into (tile down, tile across, lane,
// value). Feeds, pack and the epilogues are derived from these, and know no lane layout of their own.
#pragma once

#include <type_traits>

#include <weft/arch/arch.hpp>
#include <weft/arch/mfma_atom.hpp>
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

// The tensor cores' operands are made of the matrices of ldmatrix: 8 rows of 16 bytes, a word to a lane.
template <int ElementBytes>
struct MatrixLayouts : MatrixAccumulator {
  using InWord = Constant<4 / ElementBytes>;
  static constexpr int k = 32 / ElementBytes;
  static constexpr bool made_of_matrices = true;
  static constexpr bool in_usual_k_order = true;  // so it gives the same bits as the vendor's other such atoms

  template <Descriptor D>
  WEFT_HOST_DEVICE static constexpr auto lhs(const D& d) {
    return matrices<2, InWord::value>(d);
  }

  template <int Width, Descriptor D>
  WEFT_HOST_DEVICE static constexpr auto rhs(const D& d) {
    const auto split =
        transform(d, unmerge(Rest{}, Constant<Width / 8>{}, Eight{}), unmerge(Rest{}, Two{}, Four{}, InWord{}));
    return transform(reorder<0, 3, 2, 5, 1, 4, 6>(split), pass_through<2>(), merge<2>(), merge<3>());
  }

  template <Descriptor D>
  WEFT_HOST_DEVICE static constexpr auto undo_lhs(const D& tiles) {
    const auto split = transform(tiles, pass_through<2>(), unmerge(Eight{}, Four{}), unmerge(Two{}, Two{}, InWord{}));
    return transform(reorder<0, 5, 2, 1, 4, 3, 6>(split), merge<3>(), merge<4>());
  }
};

// A packed B is this atom's left operand.
template <class T>
using PackedLayouts = std::conditional_t<for_amd, MfmaLayouts<16, bytes_of<T>>, MatrixLayouts<bytes_of<T>>>;

// The columns of B in a packed tile.
inline constexpr int packed_rows = 16;

// T is the left operand's type and U the right one's. The tensor cores take float as tf32.
template <class T, class U = T>
struct MmaSync : MatrixLayouts<bytes_of<T>> {
  using Value = T;
  static constexpr bool asynchronous = false;

  template <int Values>
  WEFT_DEVICE static void multiply(Array<AccumulatorOf<T>, Values>& d, const Words<16>& lhs,
                                   const Words<2 * Values>& rhs) {
    WEFT_UNROLL
    for (int j = 0; j < Values / 4; ++j) mma_sync<T, U>(&d[4 * j], lhs, {rhs[2 * j], rhs[2 * j + 1]});
  }
};

// Two mma.sync in which a lane holds 16 bytes of consecutive K, so that it can load an unpacked operand that wide. That
// permutes K, but alike in both operands. The right operand's rows are permuted too, so that the two rows that a
// quarter of a warp reads from swizzled shared memory lie in different banks.
template <class T, class U = T>
struct WideMmaSync {
  using AccumulatorLayout = WideMmaSync;
  using Value = T;
  using InVector = Constant<16 / bytes_of<T>>;
  static constexpr int rows = 16;
  static constexpr int least_width = 8;
  static constexpr int k = 4 * InVector::value;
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
  WEFT_HOST_DEVICE static constexpr auto lhs(const D& d) {
    const auto split = transform(d, unmerge(Rest{}, Two{}, Eight{}), unmerge(Rest{}, Four{}, InVector{}));
    return transform(reorder<0, 3, 2, 4, 1, 5>(split), pass_through<2>(), merge<2>(), merge<2>());
  }

  template <int Width, Descriptor D>
  WEFT_HOST_DEVICE static constexpr auto rhs(const D& d) {
    const auto split =
        transform(d, unmerge(Rest{}, Constant<Width / 8>{}, Two{}, Four{}), unmerge(Rest{}, Four{}, InVector{}));
    return transform(reorder<0, 4, 3, 2, 5, 1, 6>(split), pass_through<2>(), merge<3>(), merge<2>());
  }

  template <int Values>
  WEFT_DEVICE static void multiply(Array<AccumulatorOf<T>, Values>& d, const Words<32>& lhs,
                                   const Words<4 * Values>& rhs) {
    WEFT_UNROLL
    for (int w = 0; w < 4; w += 2) {
      WEFT_UNROLL
      for (int j = 0; j < Values / 4; ++j) {
        mma_sync<T, U>(&d[4 * j], {lhs[w], lhs[4 + w], lhs[w + 1], lhs[5 + w]}, {rhs[4 * j + w], rhs[4 * j + w + 1]});
      }
    }
  }
};

// A quarter of a wgmma. The four warps of a warpgroup must hold four consecutive tiles of the left operand.
template <class T, class U = T>
struct Wgmma : MatrixLayouts<bytes_of<T>> {
  using Value = T;
  using Synchronous = MmaSync<T, U>;  // has the same layouts, and takes the operands that wgmma cannot
  static constexpr bool asynchronous = true;
  // For fp8 it keeps fewer bits than mma.sync.
  static constexpr bool in_usual_k_order = !is_fp8<T>;

  template <int Values, class Rhs>
  WEFT_DEVICE static void multiply(Array<AccumulatorOf<T>, Values>& d, const Words<16>& lhs, Rhs rhs, bool accumulate) {
    wgmma<T, U, Rhs::transposed>(d, lhs, rhs.bits(), accumulate);
  }

  template <int Values, class Lhs, class Rhs>
    requires requires(Lhs lhs) { lhs.bits(); }
  WEFT_DEVICE static void multiply(Array<AccumulatorOf<T>, Values>& d, Lhs lhs, Rhs rhs, bool accumulate) {
    wgmma<T, U, Lhs::transposed, Rhs::transposed>(d, lhs.bits(), rhs.bits(), accumulate);
  }
};

// Exact float, on the ordinary cores. Nothing passes between lanes, so a lane holds all of K for each row and column in
// which it has an accumulator, and other lanes hold the same.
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

// T is the left operand's type and U the right one's.
template <Instruction instruction, class T, class U, bool Wide = false>
using AtomFor = std::conditional_t<
    for_amd, Mfma<T, instruction == Instruction::mfma_32x32 ? 32 : 16, U>,
    std::conditional_t<instruction == Instruction::fma, Fma,
                       std::conditional_t<instruction == Instruction::wgmma, Wgmma<T, U>,
                                          std::conditional_t<Wide, WideMmaSync<T, U>, MmaSync<T, U>>>>>;

}  // namespace weft::detail
