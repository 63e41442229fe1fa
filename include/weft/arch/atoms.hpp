// Matrix atoms: one warp's rows x Width x K product, and which lane holds which element of it.
//
// Both operands are seen as (rows, K), and the accumulator as (lhs's rows, rhs's rows), where lhs and rhs are the MMA's
// left and right operand. A layout is a function that turns any such descriptor into (tile down, tile across, lane,
// value). Feeds, pack and the epilogues are derived from these, and know no lane layout of their own.
#pragma once

#include <type_traits>

#include <weft/arch/arch.hpp>
#include <weft/arch/fma_atoms.hpp>
#include <weft/arch/mfma_atom.hpp>
#include <weft/core/descriptor.hpp>

namespace weft::detail {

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

// Double. Over two steps a lane holds 32 bytes of consecutive K, which permutes K, but alike in both operands. The two
// rows that a quarter of a warp reads from swizzled shared memory then lie in different banks.
struct DoubleMma : MatrixAccumulator {
  using Value = double;
  static constexpr int k = 8;
  static constexpr int least_k = 2 * k;
  static constexpr bool made_of_matrices = false;
  static constexpr bool in_usual_k_order = true;
  static constexpr bool asynchronous = false;

  template <Descriptor D>
  WEFT_HOST_DEVICE static constexpr auto lhs(const D& d) {
    return rhs<rows>(d);
  }

  template <int Width, Descriptor D>
  WEFT_HOST_DEVICE static constexpr auto rhs(const D& d) {
    // tile down, matrix down, row | two steps, lane in the row, step, element
    const auto split =
        transform(d, unmerge(Rest{}, Constant<Width / 8>{}, Eight{}), unmerge(Rest{}, Four{}, Two{}, Two{}));
    return transform(reorder<0, 3, 5, 2, 4, 1, 6>(split), pass_through(), merge<2>(), merge<2>(), merge<2>());
  }

  template <int Values>
  WEFT_DEVICE static void multiply(Array<double, Values>& d, const Words<32>& lhs, const Words<4 * Values>& rhs) {
    const auto left = bit_cast<Array<double, 4>>(lhs);
    const auto right = bit_cast<Array<double, Values / 2>>(rhs);
    WEFT_UNROLL
    for (int j = 0; j < Values / 4; ++j) {
      mma_sync_of_doubles(&d[4 * j], {left[0], left[2], left[1], left[3]}, {right[2 * j], right[2 * j + 1]});
    }
  }
};

// How the feeds and the epilogue see Instruction::split_float: threads read the floats. SplitFloatGemm multiplies them.
struct SplitFloat : MatrixLayouts<bytes_of<float>> {
  using Value = float;
  static constexpr bool in_usual_k_order = false;
  static constexpr bool asynchronous = false;
};

// T is the left operand's type and U the right one's.
template <Instruction instruction, class T, class U, bool Wide>
auto choose_atom() {
  if constexpr (for_amd) {
    return Mfma<T, instruction == Instruction::mfma_32x32 ? 32 : 16, U, Wide ? 32 : 16>{};
  } else if constexpr (std::is_same_v<T, double>) {
    return DoubleMma{};
  } else if constexpr (instruction == Instruction::fma) {
    return Fma{};
  } else if constexpr (instruction == Instruction::split_float) {
    return SplitFloat{};
  } else if constexpr (instruction == Instruction::wgmma) {
    return Wgmma<T, U>{};
  } else {
    return std::conditional_t<Wide, WideMmaSync<T, U>, MmaSync<T, U>>{};
  }
}

template <Instruction instruction, class T, class U, bool Wide = false>
using AtomFor = decltype(choose_atom<instruction, T, U, Wide>());

}  // namespace weft::detail
