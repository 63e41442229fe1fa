// The feed that skips shared memory: each lane loads its own fragments into a ring of registers.
#pragma once

#include <cstdint>
#include <utility>

#include <weft/feed/feed.hpp>
#include <weft/thread/threadwise_copy.hpp>

namespace weft::detail {

template <class Side>
class DirectFeed {
  using Tiled = typename Side::Tiled;
  using Share = typename Side::Share;
  using Operand = typename Side::Operand;
  using Value = typename Side::Value;
  // A lane's fragment is one vector only if K is contiguous.
  static constexpr bool buffered = reads_by_buffers<Operand, Side::alignment> && Operand::k_major;
  using Source =
      Window<decltype(std::declval<Operand>().template fragments<Side::alignment, Share>(start_at<buffered>(0, 0)))>;
  static_assert(Share::is_lhs || !Tiled::Atom::asynchronous, "wgmma takes only its left operand from registers");

 public:
  using Arguments = Operand;
  static constexpr FeedTraits traits{
      .loads = true,
      .prefetches = true,
      .needs_fence = false,
      .max_peers = max_cluster_blocks,
      .needs = {.vector_bytes = vector_bytes<Source>, .buffer_outer = buffered ? Operand::outer_of(Share::rows) : 0},
      .traffic = {.global_loads = Share::repeats * Tiled::k_steps * Source::size / Source::vector_width}};

  static Arguments arguments(const Operand& operand, FeedOptions, Status&) { return operand; }

  WEFT_DEVICE DirectFeed(const Arguments& arguments, Value*, Peers, WarpPlace place)
      : operand_(arguments), place_(place) {}

  WEFT_DEVICE void seek(const Work& work) {
    const std::int64_t tile = Side::tile(work);
    const auto& member = narrowed(operand_, work.member);
    newest_ = Source(member.template fragments<Side::alignment, Share>(start_at<buffered>(tile * Share::rows, 0)),
                     (buffered ? 0 : tile) * (Share::repeats * Share::warps) + Share::first_tile(place_),
                     std::int64_t{work.first_k_block} * block_steps + place_.k * Tiled::k_steps, lane_index());
    oldest_ = newest_;
  }

  WEFT_DEVICE void load(int slot, bool wanted) {
    for_each_fragment<Share>([&](int repeat, int step) {
      ring_[slot][repeat][step] = load_if<Side::reuse>(wanted, fragment_at(newest_, repeat, step));
    });
    newest_.step(0, block_steps, 0);
  }

  // As load, but only as far as the L2.
  WEFT_DEVICE void prefetch() {
    WEFT_NO_UNROLL
    for (int step = 0; step < Tiled::k_steps; ++step) {
      WEFT_UNROLL
      for (int repeat = 0; repeat < Share::repeats; ++repeat) prefetch_window(fragment_at(newest_, repeat, step));
    }
    newest_.step(0, block_steps, 0);
  }

  // The element-wise operation runs here and not in load, where it would wait for the data.
  WEFT_DEVICE auto fragments(int, int slot) {
    if constexpr (!is_unchanged<Operand>) {
      for_each_fragment<Share>([&](int repeat, int step) {
        auto& fragment = ring_[slot][repeat][step];
        apply(operand_.operation, fragment_at(oldest_, repeat, step), fragment);
        WEFT_UNROLL
        for (int w = 0; w < fragment.words.size; ++w) pin_register(fragment.words[w]);
      });
      oldest_.step(0, block_steps, 0);
    }
    return [&held = ring_[slot]](int repeat, int step) -> const auto& { return held[repeat][step].words; };
  }

 private:
  static constexpr int block_steps = Tiled::k_warps * Tiled::k_steps;

  WEFT_DEVICE static Source fragment_at(const Source& k_block, int repeat, int step) {
    return k_block.stepped(repeat * Share::warps, step, 0);
  }

  const Operand& operand_;
  WarpPlace place_;
  Source newest_;
  Source oldest_;
  Array<Array<Array<FragmentOf<Source>, Tiled::k_steps>, Share::repeats>, Tiled::ring> ring_{};
};

}  // namespace weft::detail
