// A ring of stages in shared memory, which producer warps fill and consumer warps use, both in order.
#pragma once

#include <weft/block/stage_barriers.hpp>
#include <weft/block/tiles/tile_at.hpp>

namespace weft {

// What a producer gets to fill a stage with.
template <int Warps, int Blocks>
class StageLoader {
 public:
  static constexpr int threads = Warps * warp_size;
  static constexpr int blocks = Blocks;

  WEFT_DEVICE StageLoader(Barrier* full, int warp) : full_(full), warp_(warp) {}

  // Starts a tile of a TileSource or a Feed on its way into a member of the stage.
  template <class Tile, class Source>
  WEFT_DEVICE void operator()(Tile& tile, const Source& source, TileAt at) {
    bytes_ += source.start(tile, at, *this);
  }

  // Among the producers, for whatever they store in the stage themselves.
  WEFT_DEVICE int thread() const { return warp_ * warp_size + lane_index(); }

  WEFT_DEVICE int warp() const { return warp_; }
  WEFT_DEVICE Barrier* barrier() const { return full_; }
  WEFT_DEVICE int bytes_by_tma() const { return warp_ == 0 ? bytes_ : 0; }

 private:
  Barrier* full_;
  int warp_;
  int bytes_ = 0;
};

// Declare one in a kernel's Shared, and give it to Roles::specialise. A Stage is a SharedTile, or a struct of them and
// of anything else. If the sources multicast, Blocks is the size of the cluster, whose blocks then fill as many stages
// each.
template <class Stage, int Stages, int Blocks = 1>
class StageRing {
  static_assert(Stages >= 1, "a StageRing has at least one stage");
  static_assert(Blocks >= 1 && Blocks <= detail::max_cluster_blocks, "a cluster has 1 to 8 blocks");
  using Barriers = StageBarriers<Stages>;

 public:
  // Without multicast, each block loads all of its tiles itself.
  static constexpr int blocks = detail::pass_has.multicast ? Blocks : 1;

  template <int Warps>
  class Producer {
   public:
    WEFT_DEVICE Producer(StageRing& ring, int warp) : stages_(ring.stages_), barriers_(ring.barriers()), warp_(warp) {}
    Producer(const Producer&) = delete;
    Producer& operator=(const Producer&) = delete;
    WEFT_DEVICE ~Producer() { barriers_.wait_for_neighbours(); }

    // Waits until the next stage is empty, and calls function(stage, load), where `load` is a StageLoader. The
    // consumers get the stage once all that was loaded or stored has landed. Every producer thread makes each call.
    template <class Function>
    WEFT_DEVICE void fill(const Function& function) {
      StageLoader<Warps, Blocks> load(barriers_.wait_until_empty(), Warps == 1 ? 0 : warp_);
      function(stages_[barriers_.stage()], load);
      if constexpr (!detail::pass_has.tma) detail::barrier_expect_copies(load.barrier());
      sync_warp();
      if (elect_lane()) barriers_.commit(load.bytes_by_tma());
      barriers_.advance();
    }

   private:
    Stage* stages_;
    Barriers barriers_;
    int warp_;
  };

  // A stage that a consumer warp is using. It goes back to the producer when this is released, destroyed or assigned
  // to, so wait first for the products that read it.
  class InUse {
   public:
    WEFT_DEVICE InUse(const Stage* stages, const Barriers& barriers, int stage, bool held)
        : stages_(stages), barriers_(barriers), stage_(stage), held_(held) {}
    WEFT_DEVICE InUse(InUse&& other) noexcept : InUse(other.stages_, other.barriers_, other.stage_, other.held_) {
      other.held_ = false;
    }
    WEFT_DEVICE InUse& operator=(InUse&& other) noexcept {
      release();
      stages_ = other.stages_;
      barriers_ = other.barriers_;
      stage_ = other.stage_;
      held_ = other.held_;
      other.held_ = false;
      return *this;
    }
    WEFT_DEVICE ~InUse() { release(); }

    WEFT_DEVICE const Stage& operator*() const { return stages_[stage_]; }
    WEFT_DEVICE const Stage* operator->() const { return stages_ + stage_; }

    WEFT_DEVICE void release() {
      if (held_) sync_warp();
      barriers_.release(stage_, held_);
      held_ = false;
    }

   private:
    const Stage* stages_;
    Barriers barriers_;
    int stage_;
    bool held_;
  };

  class Consumer {
   public:
    WEFT_DEVICE explicit Consumer(StageRing& ring) : stages_(ring.stages_), barriers_(ring.barriers()) {}
    Consumer(const Consumer&) = delete;
    Consumer& operator=(const Consumer&) = delete;

    // Waits until the next stage is full. Every consumer warp takes every stage.
    [[nodiscard]] WEFT_DEVICE InUse next() {
      const int stage = barriers_.wait_until_full();
      return {stages_, barriers_, stage, true};
    }

    // Holds no stage, until one is assigned to it.
    [[nodiscard]] WEFT_DEVICE InUse none() const { return {stages_, barriers_, 0, false}; }

   private:
    const Stage* stages_;
    Barriers barriers_;
  };

  WEFT_DEVICE Barriers barriers() {
    if constexpr (detail::pass_has.multicast) {
      // A ring that is not shared arrives at its own block's barriers, wherever that is in a cluster.
      return {barriers_, Blocks, Blocks == 1 ? detail::cluster_rank() : 0};
    } else {
      return {barriers_, 1, 0};
    }
  }

 private:
  Stage stages_[Stages];
  Barrier barriers_[Barriers::barriers];
};

}  // namespace weft
