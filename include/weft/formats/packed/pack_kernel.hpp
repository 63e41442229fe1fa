// The kernel that rewrites B in fragment order.
#pragma once

#include <cstdint>

#include <weft/formats/packed/layout.hpp>
#include <weft/thread/threadwise_copy.hpp>

namespace weft::detail {

// Each warp loads tiles as the atom wants its left operand, and stores them as they lie in its lanes.
template <class Operand>
struct PackKernel {
  static constexpr Target target = oldest_target;
  static constexpr int warps = 8;
  static constexpr int threads = warps * warp_size;
  static constexpr int resident_blocks = 1;
  static constexpr int shared_bytes = 0;

  struct Arguments {
    Operand from;
    PackedOperand<typename Operand::Value> to;  // a batch's matrices one below the other
    Divisor row_tiles;                          // of one matrix
    Divisor k_steps;
    int blocks;
  };

  // It never releases the next kernel early: that one may take B to be constant.
  WEFT_DEVICE static void run(const Arguments& arguments) {
    const std::int64_t tiles = arguments.to.row_tiles * arguments.to.k_steps;
    wait_for_previous_kernel();
    for (std::int64_t i = block_index() * warps + warp_index(); i < tiles;
         i += std::int64_t{arguments.blocks} * warps) {
      const auto [tile, step] = divide(i, arguments.k_steps);
      const auto [batch, own_tile] = divide(tile, arguments.row_tiles);
      const auto b = by_rows<0>(narrowed(arguments.from, {batch}));
      const auto fragments = b.with(PackedLayouts<typename Operand::Value>::lhs(b.descriptor));
      threadwise_copy(Window(fragments, own_tile, step, lane_index()),
                      Window(arguments.to.tiles(), tile, step, lane_index()), arguments.from.operation);
    }
  }
};

}  // namespace weft::detail
