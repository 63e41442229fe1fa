// The one gridwise GEMM. It only puts the parts together: two feeds, the block GEMM, an epilogue, a tile map, and the
// pipeline that drives them.
#pragma once

#include <cstdint>
#include <type_traits>
#include <utility>

#include <weft/block/shared_memory.hpp>
#include <weft/epilogue/k_sums/slot_layout.hpp>
#include <weft/feed/block_scaled_feed.hpp>
#include <weft/grid/block_context.hpp>
#include <weft/grid/config_checks.hpp>
#include <weft/grid/gemm_parts.hpp>
#include <weft/grid/gemm_plan.hpp>
#include <weft/grid/policies.hpp>
#include <weft/grid/variation.hpp>
#include <weft/operand/indexed.hpp>
#include <weft/schedule/split_k.hpp>

namespace weft::detail {

template <class MainLoop, class A, class B, bool Wefts>
constexpr int threads_of() {
  if constexpr (A::traits.filler == Filler::producers || B::traits.filler == Filler::producers) {
    static_assert(
        Wefts,
        "only Weft's pipeline has producer threads for a descriptor or a gather: set Config::main_loop to multistage");
    return MainLoop::threads_with_producers;
  } else {
    return MainLoop::threads;
  }
}

// `config` is resolved. A and B are (rows, K), and C's rows are those of the MMA's left operand. Form says how many
// products there are.
template <Config config, Variation variation, class GivenA, class GivenB, class GivenC, class Fusion, class Form,
          class Parts>
struct GridwiseGemm {
  using Value = typename GivenA::Value;
  static_assert(check_elements<Value, typename GivenB::Value, typename GivenC::Value>() &&
                check_config<config, Value, GivenB::packed>() && check_policies<Parts, Form::grouped>());

  using MainLoop = typename Parts::template Pipeline<config, Value>;
  static_assert(Pipeline<MainLoop>, "the policies' Pipeline lacks one of the constants of the concept Pipeline");
  // Only Weft's own pipelines know the steps that let a product or a store run on after the call that started it.
  static constexpr bool overlaps = std::is_same_v<MainLoop, Policies::Pipeline<config, Value>>;
  static_assert((MainLoop::barriers_per_stage > 0) == (config.main_loop == weft::MainLoop::warp_specialised),
                "the feeds follow Config::main_loop: set it to multistage for a pipeline that has no barriers, and to "
                "warp_specialised for one whose barriers TMA reports to");

  static constexpr bool any_layout = Fusion::traits.by_elements() && !replaces_feed<Parts> && !replaces_epilogue<Parts>;
  using Tiled = TiledAtom<config, AtomOf<config, GivenA, GivenB, any_layout>, variation.shares_tiles, overlaps,
                          variation.narrowing>;
  using A = InputOf<Tiled, typename Tiled::A, GivenA>;
  using B = InputOf<Tiled, typename Tiled::B, decltype(viewed_for<Fusion, Tiled>(std::declval<GivenB>(), 0))>;
  using C = OutputOf<Tiled, GivenC>;

  using SideA = FeedSide<Tiled, typename Tiled::A, A, config.a_staging, config.alignment>;
  using SideB = FeedSide<Tiled, typename Tiled::B, B, config.b_staging, config.alignment>;
  static_assert(check_feed<typename Parts::template Feed<SideA>, SideA>() &&
                check_feed<typename Parts::template Feed<SideB>, SideB>());
  using FeedA = WithEveryStep<WithBlockScales<typename Parts::template Feed<SideA>, SideA>>;
  using FeedB = WithEveryStep<WithBlockScales<typename Parts::template Feed<SideB>, SideB>>;

  using Product = BlockGemmOf<config, Tiled, A, B, overlaps>;
  using Gemm = std::conditional_t<ScalesColumns<Tiled, B>, GloballyScaled<Product, Tiled, B>, Product>;

  using OneMap = std::conditional_t<!Tiled::shares_tiles && !replaces_tile_map<Parts>, ForVendor<PersistentWalk<>>,
                                    typename Parts::TileMap>;
  static constexpr bool splits_k = variation.splits_k && KReduction<Tiled>::through_workspace &&
                                   SquareOf<typename Tiled::Atom::AccumulatorLayout>::possible;
  using SplitMap = std::conditional_t<splits_k, SplitKMap<OneMap>, OneMap>;
  using Map = MapOf<Tiled, typename Form::template Map<SplitMap, config, overlaps>>;
  using Checks = IndexChecks<GivenA, GivenC, config.tile.m, Tiled::threads>;
  using Block = BlockContext<Map, Checks>;
  static_assert(TileMap<OneMap>, "the policies' TileMap lacks a part of the concept TileMap");

  using GivenOutput = typename Parts::template Epilogue<Tiled, C, Fusion>;
  static_assert(check_epilogue<GivenOutput, Tiled, C, Fusion>());
  using Output = std::conditional_t<GivenOutput::traits.overlaps, GivenOutput, WithoutOverlap<GivenOutput>>;

  using Memory = GemmPlan<config, Tiled, MainLoop, FeedA, FeedB, Gemm, Output, Value, typename B::Value>;
  static_assert(RunsWith<MainLoop, Memory::most_stages, FeedA, FeedB, Gemm, Output, Block>,
                "the policies' Pipeline needs a static run<Stages>(a, b, gemm, epilogue, block)");

  static constexpr Target target = config.target;
  static constexpr bool exclusive = variation.exclusive;
  static constexpr bool fp8 = is_fp8<Value>;
  static constexpr int threads = threads_of<MainLoop, FeedA, FeedB, overlaps>();
  static constexpr int resident_blocks = config.resident_blocks;
  static constexpr int shared_bytes = Memory::plan().bytes;
  // NOLINTNEXTLINE(bugprone-sizeof-expression): sizeof instantiates the class, which holds the real assertion
  static_assert(sizeof(FitsSharedMemory<shared_bytes, capabilities_of(target).most_shared_bytes>) > 0);

  static bool has_one_iteration(const Schedule& given) {
    const Schedule schedule = with_slices_as_tiles(given);
    return !Form::grouped && !replaces_tile_map<Parts> && !schedule.stream_k &&
           PersistentWalk<>::cluster_tile_count(schedule) <= schedule.resident_clusters;
  }

  struct Arguments {
    typename FeedA::Arguments a;
    typename FeedB::Arguments b;
    typename Output::Arguments c;
    Map map;
    ClusterLayout cluster;
    Handover handover;
    int stages;
    bool one_iteration;
    Checks checks;
  };

  WEFT_DEVICE static void run(const Arguments& arguments) {
    constexpr auto plan = Memory::plan();
    std::byte* shared = held_shared_memory();
    const Block block{arguments.map,
                      arguments.checks,
                      arguments.cluster.place(block_index()),
                      warp_index(),
                      region_in<Memory::barriers>(shared, plan).data(),
                      arguments.handover,
                      Memory::pools_stages ? arguments.stages : Memory::stages,
                      arguments.one_iteration};
    const WarpPlace place = Tiled::place(block.warp);
    Value* stages_of_a = region_in<Memory::a_stages>(shared, plan).data();
    typename B::Value* stages_of_b = region_in<Memory::b_stages>(shared, plan).data();
    if constexpr (Memory::pools_stages) {
      const int lhs_bytes = block.stages * Memory::LhsFeed::stage_bytes;
      stages_of_a = reinterpret_cast<Value*>(shared + (Tiled::swapped ? lhs_bytes : 0));
      stages_of_b = reinterpret_cast<typename B::Value*>(shared + (Tiled::swapped ? 0 : lhs_bytes));
    }
    FeedA a(arguments.a, stages_of_a, block.cluster.sharing_a, place);
    FeedB b(arguments.b, stages_of_b, block.cluster.sharing_b, place);
    Gemm gemm(block.warp, region_in<Memory::block_gemm_scratch>(shared, plan).data());
    Output epilogue(arguments.c, {region_in<Memory::partials>(shared, plan).data(),
                                  region_in<Memory::c_tile>(shared, plan).data(), block.cluster, block.warp});
    if constexpr (!overlaps) wait_for_previous_kernel();
    MainLoop::template run<Memory::most_stages>(a, b, gemm, epilogue, block);
  }
};

}  // namespace weft::detail
