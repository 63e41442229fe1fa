// What a pipeline may ask of an operand, whichever way it travels.
#pragma once

#include <concepts>
#include <cstdint>

#include <weft/arch/types.hpp>
#include <weft/schedule/work.hpp>

namespace weft {

// A feed advances along K. It holds K blocks in stages of shared memory, in the slots of a register ring, or first in
// one and then in the other. It ignores the calls that do not concern it.
template <class F>
concept OperandFeed = requires(F feed, const Work& work, int stage, int slot, detail::Barrier* full) {
  { F::stage_bytes } -> std::convertible_to<int>;
  feed.seek(work);
  feed.fill(stage, full);       // starts the next K block on its way to a stage; TMA reports to `full`
  feed.load(slot, true);        // starts the next K block on its way to a slot, if it is wanted
  feed.land(stage, slot);       // follows each fill by threads, and stores what had to pass through registers
  feed.fragments(stage, slot);  // the oldest K block, for the block GEMM; once for each
};

namespace detail {

// The tile's index along an operand's rows: along M for A, and along N for B.
template <class Share>
WEFT_HOST_DEVICE constexpr std::int64_t tile_of(const Work& work) {
  return Share::is_a ? work.m : work.n;
}

}  // namespace detail
}  // namespace weft
