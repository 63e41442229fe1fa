// How an operand reaches the MMA: what a feed declares and has, and what a pipeline may ask of any feed.
#pragma once

#include <concepts>
#include <cstdint>

#include <weft/block/cluster.hpp>
#include <weft/block/mma/mma_tiling.hpp>
#include <weft/core/interface/status.hpp>
#include <weft/operand/operand.hpp>

namespace weft {

// How a feed's stages are filled, and so which steps it has.
enum class Filler : std::uint8_t {
  none,
  threads,  // fill(stage) starts the next K block, and land(stage, slot) stores what had to wait in registers
  ring,     // land(stage, slot) stores what load brought
  tma,      // warm_up() once, and then incoming_bytes() and fill(stage, barrier) for each K block
  // As tma, unless by_threads() says that this launch needs all the producer's threads. Each of those then calls
  // copy(stage, thread) for each K block. Either way, they call prepare(thread) after seek.
  producers,
};

struct FeedTraits {
  int stage_bytes = 0;
  Filler filler = Filler::none;
  bool loads = false;       // load(slot, wanted) starts the next K block on its way to a ring of registers
  bool prefetches = false;  // prefetch() sends the L2 for the next K block
  // Threads read its stages, and those loads may still be queued when the product has been started.
  bool needs_fence = true;
  int max_peers = 1;  // blocks of a cluster that can share a tile of it; a power of two
  Needs needs{};      // the host refuses an operand that does not meet them
  detail::Traffic traffic{};
};

// What the host tells a feed about a launch.
struct FeedOptions {
  int peers = 1;
  detail::Reuse reuse = detail::Reuse::expected;
  int rows = 0;  // of a tile that has been narrowed
};

// What a feed is made for. The operand is A, or B transposed, so it is (rows, K) either way.
template <class TiledAtom, class OperandShare, class OperandType, Staging How, int Alignment>
struct FeedSide {
  using Tiled = TiledAtom;
  using Share = OperandShare;
  using Operand = OperandType;
  using Value = typename Operand::Value;
  static constexpr bool is_a = Share::is_a;
  static constexpr int rows = Share::rows;  // of a tile
  static constexpr int k = Tiled::tile_k;
  static constexpr int threads = Tiled::threads;  // that multiply
  static constexpr Staging staging = How;
  static constexpr int alignment = Alignment;
  // Whether other warps of the multiprocessor will load the same elements of a direct operand.
  static constexpr detail::Reuse reuse = !is_a && Tiled::A::warps == 1 ? detail::Reuse::none : detail::Reuse::expected;

  // The work's tile along the operand's rows.
  WEFT_HOST_DEVICE static constexpr std::int64_t tile(const Work& work) { return is_a ? work.m : work.n; }
};

// A feed advances along K, from where seek puts it. It holds K blocks in stages of shared memory, in the slots of a
// register ring, or first in one and then in the other. It has exactly the steps that its traits declare.
template <class F, class Side>
concept FeedPolicy =
    requires(F feed, const typename Side::Operand& operand, Status& status, const typename F::Arguments& arguments,
             typename Side::Value* stages, const Work& work) {
      { F::traits } -> std::convertible_to<FeedTraits>;
      { F::arguments(operand, FeedOptions{}, status) } -> std::same_as<typename F::Arguments>;
      F(arguments, stages, Peers{}, WarpPlace{});
      feed.seek(work);
      &F::fragments;  // (stage, slot) gives the oldest K block as an operand of an Mma, once for each
    } &&
    (F::traits.stage_bytes > 0) == (F::traits.filler != Filler::none) &&
    (F::traits.filler == Filler::threads) == requires(F feed) { feed.fill(0); } &&
    (F::traits.filler == Filler::threads || F::traits.filler == Filler::ring) == requires(F feed) {
      feed.land(0, 0);
    } && (F::traits.filler == Filler::producers) == requires(F feed) {
      feed.by_threads();
      feed.prepare(0);
      feed.copy(0, 0);
    } && (F::traits.filler == Filler::tma || F::traits.filler == Filler::producers) == requires(F feed, Barrier* full) {
      feed.warm_up();
      feed.incoming_bytes();
      feed.fill(0, full);
    } && F::traits.loads == requires(F feed) { feed.load(0, true); } && F::traits.prefetches == requires(F feed) {
      feed.prefetch();
    };

// A feed as a pipeline gets it: it takes every step, and ignores those that do not concern it.
template <class F>
concept OperandFeed = requires(F feed, const Work& work, int stage, int slot, Barrier* full) {
  { F::traits } -> std::convertible_to<FeedTraits>;
  feed.seek(work);
  feed.fill(stage, full);  // starts the next K block on its way to a stage; TMA reports to `full`
  feed.load(slot, true);   // starts the next K block on its way to a slot, if it is wanted
  feed.land(stage, slot);  // follows each fill by threads, and stores what had to pass through registers
};

namespace detail {

WEFT_DEVICE void seek(OperandFeed auto& a, OperandFeed auto& b, const Work& work) {
  a.seek(work);
  b.seek(work);
}

template <class F>
class WithEveryStep : public F {
  static constexpr Filler filler = F::traits.filler;
  static constexpr bool has_tma = filler == Filler::tma || filler == Filler::producers;

 public:
  static constexpr int stage_bytes = F::traits.stage_bytes;

  using F::F;

  WEFT_DEVICE bool by_threads() const {
    if constexpr (filler == Filler::producers) {
      return F::by_threads();
    } else {
      return false;
    }
  }
  WEFT_DEVICE void prepare([[maybe_unused]] int thread) {
    if constexpr (filler == Filler::producers) F::prepare(thread);
  }
  WEFT_DEVICE void copy([[maybe_unused]] int stage, [[maybe_unused]] int thread) {
    if constexpr (filler == Filler::producers) {
      if (F::by_threads()) F::copy(stage, thread);
    }
  }
  WEFT_DEVICE void warm_up() const {
    if constexpr (has_tma) {
      if (!by_threads()) F::warm_up();
    }
  }
  WEFT_DEVICE int incoming_bytes() const {
    if constexpr (has_tma) {
      return by_threads() ? 0 : F::incoming_bytes();
    } else {
      return 0;
    }
  }
  WEFT_DEVICE void fill([[maybe_unused]] int stage, [[maybe_unused]] Barrier* full) {
    if constexpr (has_tma) {
      if (!by_threads()) F::fill(stage, full);
    }
    if constexpr (filler == Filler::threads) F::fill(stage);
  }
  WEFT_DEVICE void land([[maybe_unused]] int stage, [[maybe_unused]] int slot) {
    if constexpr (filler == Filler::threads || filler == Filler::ring) F::land(stage, slot);
  }
  WEFT_DEVICE void load([[maybe_unused]] int slot, [[maybe_unused]] bool wanted) {
    if constexpr (F::traits.loads) F::load(slot, wanted);
  }
};

}  // namespace detail
}  // namespace weft
