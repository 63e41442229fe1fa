// The gridwise GEMM's shared memory: how many stages fit, and where each region lies.
#pragma once

#include <cstddef>
#include <cstdint>
#include <type_traits>

#include <weft/block/shared_memory.hpp>
#include <weft/block/tiled_atom.hpp>

namespace weft::detail {

// Where tiles can be narrowed, both operands' stages share A's region, which takes all the shared memory that is left.
// The left operand's come first. So a narrower tile gets more stages, and keeps as many bytes on their way from memory.
template <Config config, class Tiled, class MainLoop, class FeedA, class FeedB, class Gemm, class Output, class A,
          class B>
struct GemmPlan {
  enum RegionName : std::uint8_t { a_stages, b_stages, partials, c_tile, barriers, block_gemm_scratch };

  using LhsFeed = std::conditional_t<Tiled::swapped, FeedB, FeedA>;
  using RhsFeed = std::conditional_t<Tiled::swapped, FeedA, FeedB>;
  static constexpr bool pools_stages = Tiled::narrowing == Narrowing::tiles;
  static constexpr int budget =
      (capabilities_of(config.target).shared_bytes + shared_bytes_reserved) / config.resident_blocks -
      shared_bytes_reserved;

  WEFT_HOST_DEVICE static constexpr auto plan_for(int a_bytes, int b_bytes, int count) {
    return make_plan(Region<A>{a_bytes / bytes_of<A>, shared_alignment, MainLoop::stage_phases},
                     Region<B>{b_bytes / bytes_of<B>, shared_alignment, MainLoop::stage_phases},
                     Region<std::byte>{Output::traits.partials}, Region<std::byte>{Output::traits.staging},
                     Region<Barrier>{count * MainLoop::barriers_per_stage},
                     Region<std::byte>{Gemm::shared_bytes, shared_alignment});
  }

  WEFT_HOST_DEVICE static constexpr auto plan_for(int count) {
    return plan_for(count * FeedA::stage_bytes, count * FeedB::stage_bytes, count);
  }

  WEFT_HOST_DEVICE static constexpr int stages_that_fit() {
    int count = MainLoop::max_stages;
    while (count > MainLoop::min_stages && plan_for(count).bytes > budget) --count;
    return count;
  }

  // Of the config's own tile.
  static constexpr int stages = config.stages > 0 ? config.stages : stages_that_fit();
  static_assert(stages >= MainLoop::min_stages && stages <= 32,
                "a main loop takes 2 to 32 stages, and the multistage one at least 3 under wgmma");

  static constexpr int most_narrowed_stages = 8;  // more only take longer to set up
  static constexpr int most_stages =
      pools_stages ? min(budget / (LhsFeed::stage_bytes + RhsFeed::stage_bytes / 2), most_narrowed_stages) : stages;

  WEFT_HOST_DEVICE static constexpr auto plan() {
    if constexpr (pools_stages) {
      const int left =
          budget - Output::traits.staging.count - most_stages * MainLoop::barriers_per_stage * bytes_of<Barrier>;
      return plan_for(left / shared_alignment * shared_alignment, 0, most_stages);
    } else {
      return plan_for(stages);
    }
  }

  static int stages_for([[maybe_unused]] int width) {
    if constexpr (pools_stages) {
      constexpr int bytes = plan().regions[a_stages].bytes;
      return min(bytes / (LhsFeed::stage_bytes + RhsFeed::stage_size_for(width) * bytes_of<A>), most_stages);
    } else {
      return stages;
    }
  }
};

}  // namespace weft::detail
