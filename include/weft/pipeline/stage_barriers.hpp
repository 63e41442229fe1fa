// The handshake between a producer, which fills stages by TMA, and the warps that multiply them.
#pragma once

#include <weft/arch/arch.hpp>
#include <weft/block/cluster.hpp>

namespace weft::detail {

// A stage is full when its bytes have landed. It is empty when every multiplying warp has left it, in every block that
// the producer's multicast writes to. Each side cycles through the stages with its own copy of this object.
template <int Stages>
class StageBarriers {
 public:
  WEFT_DEVICE StageBarriers(Barrier* barriers, const ClusterPlace& cluster)
      : full_(barriers),
        empty_(barriers + Stages),
        blocks_(cluster.k_slice_size),
        signals_(lane_index() < blocks_),
        signalled_rank_(cluster.k_slice_start + lane_index()) {}

  // One thread calls this. The hardware sets up one barrier at a time, so more threads would only be slower.
  WEFT_DEVICE void initialise(int multiplying_warps) const {
    WEFT_UNROLL
    for (int stage = 0; stage < Stages; ++stage) {
      barrier_init(full_ + stage, 1);
      barrier_init(empty_ + stage, multiplying_warps * blocks_);
    }
    fence_barrier_init();
  }

  // Then the whole block calls this.
  WEFT_DEVICE void wait_until_initialised() const {
    sync_block();
    if (blocks_ > 1) {
      cluster_arrive_relaxed();
      cluster_wait();
    }
  }

  WEFT_DEVICE int stage() const { return stage_; }

  WEFT_DEVICE void advance() {
    if (++stage_ == Stages) {
      stage_ = 0;
      parity_ ^= 1;
    }
  }

  // The producer's side, for one thread. On the first pass over the stages the opposite parity lets it through at once.
  WEFT_DEVICE Barrier* claim(int bytes) const {
    barrier_wait(empty_ + stage_, parity_ ^ 1);
    barrier_arrive_expecting(full_ + stage_, bytes);
    return full_ + stage_;
  }

  // A block must outlive its neighbours' last arrivals on its barriers.
  WEFT_DEVICE void wait_for_neighbours() {
    WEFT_NO_UNROLL
    for (int i = 0; blocks_ > 1 && i < Stages; ++i) {
      barrier_wait(empty_ + stage_, parity_ ^ 1);
      advance();
    }
  }

  // A multiplying warp's side.
  WEFT_DEVICE int wait_until_full() {
    const int stage = stage_;
    barrier_wait(full_ + stage, parity_);
    advance();
    return stage;
  }

  WEFT_DEVICE void release(int stage, bool wanted = true) const {
    if (both(wanted, signals_)) barrier_arrive_in(empty_ + stage, signalled_rank_);
  }

 private:
  Barrier* full_;
  Barrier* empty_;
  int blocks_;
  bool signals_;  // a warp has one lane for each block that it releases a stage in
  int signalled_rank_;
  int stage_ = 0;
  int parity_ = 0;
};

}  // namespace weft::detail
