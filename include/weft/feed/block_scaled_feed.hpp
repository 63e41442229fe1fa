// The feed of a block-scaled operand: any feed of its matrix, and a ring of its scales.
//
// The multiplying lanes load the scales themselves, so those need no padding or alignment, and may lie either way. A
// scale is first used when its run of K has been multiplied, which hides the load.
#pragma once

#include <cstdint>
#include <type_traits>
#include <utility>

#include <weft/feed/feed.hpp>
#include <weft/operand/block_scaled.hpp>
#include <weft/operand/gated_operand.hpp>
#include <weft/thread/shuffle.hpp>

namespace weft::detail {

// How a warp holds the scales of one atom's rows, for one block along K.
template <class Side>
struct AtomScales {
  using Share = typename Side::Share;
  using Atom = typename Share::Atom;
  static constexpr int rows = Share::tile_rows;

  // So many neighbouring rows have one scale. If a lane's place does not decide which that is for an accumulator, every
  // lane holds all of the atom's scales. Otherwise the lanes divide the rows, and pass the scales on.
  static constexpr int alike = gcd(gcd(Side::Operand::block_width, rows), gate_run<typename Side::Operand>);
  static constexpr bool by_all_lanes = alike % (Share::is_lhs ? Atom::rows : Atom::least_width) == 0;
  static constexpr int count = by_all_lanes ? rows / alike : ceil_div(rows, warp_size);

  Array<float, count> held;

  WEFT_DEVICE static int row_held(int i) { return by_all_lanes ? i * alike : i * warp_size + lane_index(); }

  // Gives a function from a lane's accumulator to its scale.
  WEFT_DEVICE auto for_accumulators() const {
    Array<float, rows> by_row{};  // as lane 0 numbers them
    WEFT_UNROLL
    for (int i = 0; i < Side::Tiled::atom_accumulators; ++i) {
      if (row_of<!Share::is_lhs>(0, i) != 0) continue;
      const int row = row_of<Share::is_lhs>(0, i);
      if constexpr (by_all_lanes) {
        by_row[row] = held[row / alike];
      } else {
        by_row[row] = shuffle(held[row / warp_size], row % warp_size + row_of<Share::is_lhs>(lane_index(), 0));
      }
    }
    return [by_row](int i) { return by_row[row_of<Share::is_lhs>(0, i)]; };
  }

 private:
  // The row of the left or the right operand that an accumulator belongs to.
  template <bool OfLhs>
  WEFT_HOST_DEVICE static constexpr int row_of(int lane, int accumulator) {
    constexpr int width = Side::Tiled::width;
    constexpr auto tile = Atom::template accumulator<width>(
        strided<int>(tuple(Constant<Atom::rows>{}, Constant<width>{}),
                     tuple(Constant<(OfLhs ? 1 : 0)>{}, Constant<(OfLhs ? 0 : 1)>{})));
    return tile.offset({0, 0, lane, accumulator});
  }
};

template <class MatrixFeed, class Side>
class BlockScaledFeed : public MatrixFeed {
  using Tiled = typename Side::Tiled;
  using Share = typename Side::Share;
  using Operand = typename Side::Operand;
  using OfAtom = AtomScales<Side>;

  // A step is a block, or as much of one as a warp has in a K block.
  static constexpr int step_k = gcd(Tiled::tile_k / Tiled::k_warps, scale_block_k);
  static constexpr int steps = Tiled::tile_k / Tiled::k_warps / step_k;
  using Held = Array<Array<OfAtom, steps>, Share::repeats>;

  static auto scales_in(const Operand& operand) {
    if constexpr (gate_run<Operand> > 0) {
      return GatedOperand<decltype(operand.scales), gate_run<Operand>>{operand.scales, operand.half};
    } else {
      return operand.scales;
    }
  }

  static constexpr FeedTraits with_scales(FeedTraits matrix) {
    matrix.loads = true;
    matrix.traffic.global_loads += Share::repeats * steps * OfAtom::count;
    return matrix;
  }

 public:
  struct Arguments {
    typename MatrixFeed::Arguments matrix;
    decltype(scales_in(std::declval<Operand>())) scales;
    const float* first;
    std::int64_t blocks;
    std::int64_t block_stride;
  };

  static constexpr FeedTraits traits = with_scales(MatrixFeed::traits);

  static Arguments arguments(const Operand& operand, FeedOptions options, Status& status) {
    return {MatrixFeed::arguments(operand, options, status), scales_in(operand), operand.first_scales.data,
            operand.first_scales.blocks, operand.first_scales.block_stride};
  }

  WEFT_DEVICE BlockScaledFeed(const Arguments& arguments, typename Side::Value* stages, Peers peers, WarpPlace place)
      : MatrixFeed(arguments.matrix, stages, peers, place), arguments_(arguments), place_(place) {}

  WEFT_DEVICE void seek(const Work& work) {
    MatrixFeed::seek(work);
    const auto scales = narrowed(arguments_.scales, work.member).template in_memory_order<0>();
    WEFT_UNROLL
    for (int repeat = 0; repeat < Share::repeats; ++repeat) {
      const std::int64_t first =
          Side::tile(work) * Share::rows + (Share::first_tile(place_) + repeat * Share::warps) * OfAtom::rows;
      WEFT_UNROLL
      for (int i = 0; i < OfAtom::count; ++i) {
        const Coordinate start(scales.descriptor, {first + OfAtom::row_held(i), 0});
        rows_[repeat][i] = start.valid() ? scales.data + start.offset() : arguments_.first;
        // A row beyond the matrix reaches nothing that C has, so any scale will do for it. That of a bad index does.
        has_row_[repeat][i] = !IsIndexed<Operand> || start.valid();
      }
    }
    step_ = (work.first_k_block * Tiled::k_warps + place_.k) * steps;
  }

  WEFT_DEVICE void load(int slot, bool wanted) {
    if constexpr (MatrixFeed::traits.loads) MatrixFeed::load(slot, wanted);
    WEFT_UNROLL
    for (int step = 0; step < steps; ++step) {
      const int block = divide(step_ + step, Constant<scale_block_k / step_k>{}).quotient;
      const bool valid = both(wanted, block < arguments_.blocks);
      WEFT_UNROLL
      for (int repeat = 0; repeat < Share::repeats; ++repeat) {
        WEFT_UNROLL
        for (int i = 0; i < OfAtom::count; ++i) {
          const bool loaded = IsIndexed<Operand> ? both(valid, has_row_[repeat][i]) : valid;
          ring_[slot][repeat][step].held[i] =
              bit_cast<float>(load_global<4>(rows_[repeat][i], block * arguments_.block_stride, loaded)[0]);
        }
      }
    }
    step_ += Tiled::k_warps * steps;
  }

  WEFT_DEVICE auto fragments(int stage, int slot) {
    using Matrix = decltype(MatrixFeed::fragments(stage, slot));
    return Unscaled<Matrix>{MatrixFeed::fragments(stage, slot), ring_[slot]};
  }

 private:
  template <class Matrix>
  struct Unscaled : Matrix {
    static constexpr bool lacks_scales = true;
    static constexpr int run = step_k / Tiled::Atom::k;

    const Held& held;

    WEFT_DEVICE auto scales(int repeat, int step) const { return held[repeat][step / run].for_accumulators(); }
  };

  const Arguments& arguments_;
  WarpPlace place_;
  Array<Array<const float*, OfAtom::count>, Share::repeats> rows_{};
  Array<Array<bool, OfAtom::count>, Share::repeats> has_row_{};
  int step_ = 0;
  Array<Held, Tiled::ring> ring_{};
};

template <class MatrixFeed, class Side>
using WithBlockScales =
    std::conditional_t<IsBlockScaled<typename Side::Operand>, BlockScaledFeed<MatrixFeed, Side>, MatrixFeed>;

}  // namespace weft::detail
