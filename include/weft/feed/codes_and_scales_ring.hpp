// The direct feed of a quantised B's codes or scales.
//
// Converting codes leaves few instructions to spare, so this does less for each load than DirectFeed. It finds its
// strips once for each tile, and counts along them in 32 bits. Beyond a strip's end it does not zero the codes, but
// leaves what the slot last held. The scales are zero there, so no such code can overflow and meet A's zeros.
#pragma once

#include <cstdint>
#include <utility>

#include <weft/feed/codes_and_scales.hpp>
#include <weft/feed/feed.hpp>

namespace weft::detail {

template <class Loads, class B, Reuse Policy>
class CodesOrScalesRing {
 public:
  struct Arguments {
    decltype(Loads::template of<std::uint8_t>(std::declval<B>())) matrix;
    int steps;  // along a strip
  };

  static constexpr FeedTraits traits{.loads = true,
                                     .prefetches = true,
                                     .needs_fence = false,
                                     .max_peers = max_cluster_blocks,
                                     .needs = {.vector_bytes = 16},
                                     .traffic = {.global_loads = Loads::repeats * Loads::k_steps}};

  static Arguments arguments(const B& b, FeedOptions, Status&) {
    constexpr int most = 0x7FFFFFFF;
    const auto matrix = Loads::template of<std::uint8_t>(b);
    const std::int64_t padded_k = b.code_bytes / (packed_rows * code_bits<B> / 8);
    const std::int64_t steps = Loads::steps_per_load == 0 ? ceil_div(padded_k, Loads::step_k)
                                                          : matrix.inner / Loads::load_bytes * Loads::steps_per_load;
    return {matrix, static_cast<int>(min<std::int64_t>(steps, most))};
  }

  WEFT_DEVICE CodesOrScalesRing(const Arguments& arguments, std::uint32_t* /*stages*/, WarpPlace place)
      : arguments_(arguments), place_(place) {}

  WEFT_DEVICE void seek(const Work& work) {
    const auto matrix = narrowed(arguments_.matrix, work.member).template in_memory_order<0>();
    const int end = min(arguments_.steps, (work.first_k_block + work.k_blocks) * Loads::block_steps);
    WEFT_UNROLL
    for (int repeat = 0; repeat < Loads::repeats; ++repeat) {
      const auto start = strip_start<Loads>(matrix, work, place_, repeat);
      strips_[repeat] = matrix.data + (start.valid() ? start.offset() : 0);
      ends_[repeat] = start.valid() ? end : 0;
    }
    step_ = work.first_k_block * Loads::block_steps + place_.k * Loads::k_steps;
    ring_ = {};
  }

  WEFT_DEVICE void load(int slot, bool /*wanted*/) {
    for_each_fragment<Loads>([&](int repeat, int step) {
      if constexpr (Loads::ends_in_zeros) ring_[slot][repeat][step] = {};
      reload_global<Loads::lane_bytes, Policy>(ring_[slot][repeat][step], strips_[repeat],
                                               Loads::template offset<std::int64_t>(step_, step),
                                               step_ + step < ends_[repeat]);
    });
    step_ += Loads::block_steps;
  }

  WEFT_DEVICE void prefetch() {
    for_each_fragment<Loads>([&](int repeat, int step) {
      prefetch_global(strips_[repeat], Loads::template offset<std::int64_t>(step_, step), step_ + step < ends_[repeat]);
    });
    step_ += Loads::block_steps;
  }

  WEFT_DEVICE Held<Loads> fragments(int, int slot) const { return ring_[slot]; }

 private:
  const Arguments& arguments_;
  WarpPlace place_;
  Array<const std::uint8_t*, Loads::repeats> strips_{};  // where this lane starts
  Array<int, Loads::repeats> ends_{};
  int step_ = 0;
  Array<Held<Loads>, Loads::Tiled::ring> ring_{};
};

}  // namespace weft::detail
