// The handshake between the warps that fill a ring of stages and those that use them.
#pragma once

#include <weft/arch/arch.hpp>
#include <weft/block/cluster.hpp>

namespace weft {

// True in one lane of the warp, always the same. The whole warp calls it.
WEFT_DEVICE bool elect_lane() {
  if constexpr (detail::pass_has.tma) {
    return detail::elect_one();
  } else {
    return lane_index() == 0;
  }
}

// A stage is full when its producers have arrived and its bytes have landed. It is empty when every consumer warp has
// left it, in every block that the producer's multicast writes to. Each thread cycles through the stages with its own
// copy of this object.
template <int Stages>
class StageBarriers {
 public:
  static constexpr int barriers = 2 * Stages;

  // The blocks that fill one another's stages have the ranks from `first_rank` on. Only the first `used` stages are
  // ever filled.
  WEFT_DEVICE StageBarriers(Barrier* memory, int blocks, int first_rank, int used = Stages)
      : full_(memory),
        empty_(memory + Stages),
        used_(used),
        blocks_(blocks),
        signals_(lane_index() < blocks_),
        signalled_rank_(first_rank + lane_index()) {}

  WEFT_DEVICE StageBarriers(Barrier* memory, const ClusterPlace& cluster, int used = Stages)
      : StageBarriers(memory, cluster.k_slice_size, cluster.k_slice_start, used) {}

  // One thread calls this. The hardware sets up one barrier at a time, so more threads would only be slower. It
  // sets up the unused ones too: after each branch, ptxas would make a fence.
  WEFT_DEVICE void initialise(int consumer_warps, int producer_warps = 1) const {
    WEFT_UNROLL
    for (int stage = 0; stage < Stages; ++stage) {
      detail::barrier_init(full_ + stage, producer_warps);
      detail::barrier_init(empty_ + stage, consumer_warps * blocks_);
    }
    if constexpr (detail::pass_has.tma) detail::fence_barrier_init();
  }

  // Then the whole block calls this.
  WEFT_DEVICE void wait_until_initialised() const {
    sync_block();
    if constexpr (detail::pass_has.clusters) {
      if (blocks_ > 1) {
        detail::cluster_arrive_relaxed();
        detail::cluster_wait();
      }
    }
  }

  WEFT_DEVICE int stage() const { return stage_; }

  WEFT_DEVICE void advance() {
    if (++stage_ == used_) {
      stage_ = 0;
      parity_ ^= 1;
    }
  }

  // The producer's side. This gives the barrier that TMA reports to. On the first pass over the stages the opposite
  // parity lets it through at once.
  WEFT_DEVICE Barrier* wait_until_empty() const {
    detail::barrier_wait(empty_ + stage_, parity_ ^ 1);
    return full_ + stage_;
  }

  // One lane of each producer warp calls this. The stage is full once TMA has also brought so many bytes.
  WEFT_DEVICE void commit([[maybe_unused]] int bytes) const {
    if constexpr (detail::pass_has.tma) {
      detail::barrier_arrive_expecting(full_ + stage_, bytes);
    } else {
      detail::barrier_arrive(full_ + stage_);
    }
  }

  // The producer's last call: a block must outlive its neighbours' last arrivals on its barriers.
  WEFT_DEVICE void wait_for_neighbours() {
    WEFT_NO_UNROLL
    for (int i = 0; blocks_ > 1 && i < used_; ++i) {
      wait_until_empty();
      advance();
    }
  }

  // A consumer warp's side. This gives the stage, and goes on to the next.
  WEFT_DEVICE int wait_until_full() {
    const int stage = stage_;
    detail::barrier_wait(full_ + stage, parity_);
    advance();
    return stage;
  }

  // All of the warp's lanes have finished with the stage.
  WEFT_DEVICE void release(int stage, bool wanted = true) const {
    if (!detail::both(wanted, signals_)) return;
    if constexpr (detail::pass_has.multicast) {
      detail::barrier_arrive_in(empty_ + stage, signalled_rank_);
    } else {
      detail::barrier_arrive(empty_ + stage);
    }
  }

 private:
  Barrier* full_;
  Barrier* empty_;
  int used_;
  int blocks_;
  bool signals_;  // a warp has one lane for each block that it releases a stage in
  int signalled_rank_;
  int stage_ = 0;
  int parity_ = 0;
};

}  // namespace weft
