// The feed of a block-scaled operand: any feed of its matrix, and its scales.
//
// The multiplying lanes load the scales themselves, so those need no padding or alignment, and may lie either way. A
// load takes longer than a K block, so one brings the scales of several, while those of the last load are used.
#pragma once

#include <cstdint>
#include <type_traits>
#include <utility>

#include <weft/feed/feed.hpp>
#include <weft/operand/block_scaled.hpp>
#include <weft/thread/shuffle.hpp>

namespace weft::detail {

// The row of the left or the right operand that an accumulator belongs to.
template <class Tiled, bool OfLhs>
WEFT_HOST_DEVICE constexpr int accumulator_row(int lane, int accumulator) {
  constexpr auto tile = Tiled::Atom::template accumulator<Tiled::width>(
      strided<int>(tuple(Constant<Tiled::Atom::rows>{}, Constant<Tiled::width>{}),
                   tuple(Constant<(OfLhs ? 1 : 0)>{}, Constant<(OfLhs ? 0 : 1)>{})));
  return tile.offset({0, 0, lane, accumulator});
}

// How a warp holds the scales of one atom's rows. `lanes` neighbours divide those of a K block, and the warp's other
// lanes have those of the K blocks that follow.
template <class Side>
struct AtomScales {
  using Tiled = typename Side::Tiled;
  using Share = typename Side::Share;
  using Atom = typename Share::Atom;
  static constexpr int rows = Share::tile_rows;

  // So many neighbouring rows have one scale. It is held once if a lane's place does not decide which that is for an
  // accumulator, and otherwise for each row.
  static constexpr int alike = gcd(gcd(Side::Operand::block_width, rows), row_run<typename Side::Operand>);
  static constexpr int apart = alike % (Share::is_lhs ? Atom::rows : Atom::least_width) == 0 ? alike : 1;

  // The fewer lanes a K block takes, the more K blocks one load brings. They must span the rows over which the lanes of
  // one accumulator spread, because a shuffle reads the same register of every lane. Up to 8 lanes hold one scale each,
  // and more are taken only to keep a lane's share to two.
  static constexpr int lanes = [] {
    const int reach = apart > 1 ? 0 : accumulator_row<Tiled, Share::is_lhs>(warp_size - 1, 0);
    int count = 1;
    while (count < warp_size && (count <= reach || (count < 8 ? count : 2 * count) < rows / apart)) count *= 2;
    return count;
  }();
  static constexpr int k_blocks = warp_size / lanes;
  static constexpr int count = ceil_div(rows / apart, lanes);

  Array<float, count> held;

  WEFT_DEVICE static int row_held(int i) { return (i * lanes + lane_index() % lanes) * apart; }
  WEFT_DEVICE static int k_block_held() { return lane_index() / lanes; }

  // Gives a function from a lane's accumulator to its scale, in one of the K blocks.
  WEFT_DEVICE auto for_accumulators(int k_block) const {
    const int first_lane = k_block * lanes + (apart > 1 ? 0 : accumulator_row<Tiled, Share::is_lhs>(lane_index(), 0));
    Array<float, rows / apart> scales{};  // as lane 0 numbers them
    WEFT_UNROLL
    for (int i = 0; i < Tiled::atom_accumulators; ++i) {
      const int row = accumulator_row<Tiled, Share::is_lhs>(0, i);
      if (accumulator_row<Tiled, !Share::is_lhs>(0, i) != 0 || row % apart != 0) continue;
      scales[row / apart] = shuffle(held[row / apart / lanes], first_lane + row / apart % lanes);
    }
    return [scales](int i) { return scales[accumulator_row<Tiled, Share::is_lhs>(0, i) / apart]; };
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

  static auto scales_in(const Operand& operand) { return in_order_of<1>(operand, operand.scales); }

  static constexpr FeedTraits with_scales(FeedTraits matrix) {
    matrix.loads = true;
    return matrix;
  }

 public:
  struct Arguments {
    typename MatrixFeed::Arguments matrix;
    decltype(scales_in(std::declval<Operand>())) scales;
    std::int64_t blocks;
    std::int64_t block_stride;
  };

  static constexpr FeedTraits traits = with_scales(MatrixFeed::traits);

  static Arguments arguments(const Operand& operand, FeedOptions options, Status& status) {
    return {MatrixFeed::arguments(operand, options, status), scales_in(operand), operand.first_scales.blocks,
            operand.first_scales.block_stride};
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
        rows_[repeat][i] = start.valid() ? scales.data + start.offset() : nullptr;
      }
    }
    k_block_ = work.first_k_block;
    position_ = OfAtom::k_blocks - 1;
    started_ = false;
  }

  // A producer seeks too, so the first scales are loaded here.
  WEFT_DEVICE void load([[maybe_unused]] int slot, [[maybe_unused]] bool wanted) {
    if constexpr (MatrixFeed::traits.loads) MatrixFeed::load(slot, wanted);
    if (!started_) load_next();
    started_ = true;
  }

  WEFT_DEVICE auto fragments(int stage, int slot) {
    started_ = true;  // This is already so. Repeating it lets the compiler drop load's test from the main loop.
    advanced_ = false;
    using Matrix = decltype(MatrixFeed::fragments(stage, slot));
    return Unscaled<Matrix>{MatrixFeed::fragments(stage, slot), *this};
  }

 private:
  template <class Matrix>
  struct Unscaled : Matrix {
    static constexpr bool lacks_scales = true;
    static constexpr int run = step_k / Tiled::Atom::k;

    BlockScaledFeed& feed;

    WEFT_DEVICE auto scales(int repeat, int step) const { return feed.scales(repeat, step / run); }
  };

  // It goes on to this K block's scales when they are first asked for, which is while its product runs. So nothing
  // comes between a warpgroup's wgmmas: with another's among them, all would finish together and fold together.
  WEFT_DEVICE auto scales(int repeat, int step) {
    const bool advances = !advanced_;
    advanced_ = true;
    if (advances) position_ = (position_ + 1) & (OfAtom::k_blocks - 1);
    // ptxas would move a plain copy out of this branch, where it would wait for the load in the very next K block.
    if (advances && position_ == 0) current_ = shuffle(next_, lane_index());
    const auto result = current_[repeat][step].for_accumulators(position_);
    // A warp that waits for one load waits for the newest too, so if there is time both operands take theirs first.
    if (advances && position_ == (OfAtom::k_blocks > 2 ? 1 : 0)) load_next();
    return result;
  }

  WEFT_DEVICE void load_next() {
    const int first = ((k_block_ + OfAtom::k_block_held()) * Tiled::k_warps + place_.k) * steps;
    WEFT_UNROLL
    for (int step = 0; step < steps; ++step) {
      const int block = divide(first + step, Constant<scale_block_k / step_k>{}).quotient;
      WEFT_UNROLL
      for (int repeat = 0; repeat < Share::repeats; ++repeat) {
        WEFT_UNROLL
        for (int i = 0; i < OfAtom::count; ++i) {
          const float* row = rows_[repeat][i];
          next_[repeat][step].held[i] = bit_cast<float>(
              load_global<4>(row, block * arguments_.block_stride, both(row != nullptr, block < arguments_.blocks))[0]);
        }
      }
    }
    k_block_ += OfAtom::k_blocks;
  }

  const Arguments& arguments_;
  WarpPlace place_;
  Array<Array<const float*, OfAtom::count>, Share::repeats> rows_{};  // null beyond the matrix, and for a bad index
  int k_block_ = 0;                                                   // the first that has not been loaded
  int position_ = 0;                                                  // among the K blocks in current_
  bool started_ = false;
  bool advanced_ = false;
  Held current_{};
  Held next_{};
};

template <class MatrixFeed, class Side>
using WithBlockScales =
    std::conditional_t<IsBlockScaled<typename Side::Operand>, BlockScaledFeed<MatrixFeed, Side>, MatrixFeed>;

}  // namespace weft::detail
