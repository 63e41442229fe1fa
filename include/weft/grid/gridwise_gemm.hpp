// The one gridwise GEMM. It only puts the parts together: two feeds, the block GEMM, an epilogue, a tile map, and the
// pipeline that drives them.
#pragma once

#include <cstdint>
#include <type_traits>
#include <utility>

#include <weft/block/block_gemm.hpp>
#include <weft/block/shared_memory.hpp>
#include <weft/feed/block_scaled_feed.hpp>
#include <weft/grid/config_checks.hpp>
#include <weft/grid/policies.hpp>
#include <weft/grid/variation.hpp>
#include <weft/operand/indexed.hpp>
#include <weft/pipeline/synchronous_gemm.hpp>
#include <weft/schedule/split_k.hpp>

namespace weft::detail {

// A map with a cursor keeps its place between iterations.
template <class Map>
concept HasCursor = requires { typename Map::Cursor; };

template <class Map>
struct CursorOf {};
template <HasCursor Map>
struct CursorOf<Map> : Map::Cursor {};

// Whether all the lanes of a warp must ask the map together.
template <class Map>
concept ByWholeWarps = Map::by_whole_warps;

// What a pipeline knows about its block. A thread asks for each iteration once, and in order.
template <class Map, class Checks>
struct BlockContext {
  static constexpr bool by_whole_warps = ByWholeWarps<Map>;

  const Map& map;
  const Checks& checks;
  ClusterPlace cluster;
  int warp;
  Barrier* barriers;
  int early_k_blocks;  // of B, that may be fetched before the previous kernel has ended
  int stages;          // that this launch uses
  mutable CursorOf<Map> cursor{};

  WEFT_DEVICE Work work(std::int64_t iteration) const {
    if constexpr (requires { map.is_ready_at_start(); } && !Checks::any) {
      if (iteration == 0 && !map.is_ready_at_start()) wait_for_previous_kernel();
    } else if constexpr (!reads_no_memory<Map> || Checks::any) {
      if (iteration == 0) wait_for_previous_kernel();
    }
    const Work found = from_map(iteration);
    checks(found);
    return found;
  }

  WEFT_DEVICE bool may_have_second_work() const {
    if constexpr (reads_no_memory<Map>) return from_map(1).exists;
    return true;
  }

  WEFT_DEVICE Work from_map(std::int64_t iteration) const {
    if constexpr (HasCursor<Map>) {
      return reread(map).work(block_index(), iteration, cursor);
    } else {
      return reread(map).work(block_index(), iteration);
    }
  }
};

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

// The wide atom is for a direct operand that can be loaded 16 bytes at a time along K.
template <Config config, class A, class B>
inline constexpr bool takes_wide_atom =
    config.b_staging == Staging::direct && config.first_operand == FirstOperand::b && !B::packed && A::k_major &&
    B::k_major && config.alignment == 16 && config.tile.k % (config.warps.k * WideMmaSync<typename A::Value>::k) == 0;

template <Config config, class A, class B, bool Swapped = config.first_operand == FirstOperand::b>
using AtomOf = AtomFor<config.instruction, typename std::conditional_t<Swapped, B, A>::Value,
                       typename std::conditional_t<Swapped, A, B>::Value, takes_wide_atom<config, A, B>>;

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

  using Tiled =
      TiledAtom<config, AtomOf<config, GivenA, GivenB>, variation.shares_tiles, overlaps, variation.narrowing>;
  static constexpr bool narrows = Tiled::narrowing == Narrowing::tiles;
  using A = InputOf<Tiled, typename Tiled::A, GivenA>;
  using B = InputOf<Tiled, typename Tiled::B, decltype(viewed_for<Fusion, Tiled>(std::declval<GivenB>(), 0))>;
  using C = OutputOf<Tiled, GivenC>;

  using SideA = FeedSide<Tiled, typename Tiled::A, A, config.a_staging, config.alignment>;
  using SideB = FeedSide<Tiled, typename Tiled::B, B, config.b_staging, config.alignment>;
  static_assert(check_feed<typename Parts::template Feed<SideA>, SideA>() &&
                check_feed<typename Parts::template Feed<SideB>, SideB>());
  using FeedA = WithEveryStep<WithBlockScales<typename Parts::template Feed<SideA>, SideA>>;
  using FeedB = WithEveryStep<WithBlockScales<typename Parts::template Feed<SideB>, SideB>>;

  using Rhs = typename std::conditional_t<Tiled::swapped, A, B>::Value;
  using Product = std::conditional_t<overlaps, BlockGemm<Tiled, Rhs>, SynchronousGemm<Tiled, Rhs>>;
  using Gemm = std::conditional_t<ScalesColumns<Tiled, B>, GloballyScaled<Product, Tiled, B>, Product>;

  using OneMap = std::conditional_t<!Tiled::splits_k && !replaces_tile_map<Parts>, ForVendor<PersistentWalk<>>,
                                    typename Parts::TileMap>;
  static constexpr bool splits_k = variation.splits_k && KReduction<Tiled>::through_workspace &&
                                   std::is_same_v<typename Tiled::Atom::AccumulatorLayout, MatrixAccumulator>;
  using SplitMap = std::conditional_t<splits_k, SplitKMap<OneMap>, OneMap>;
  using Map = MapOf<Tiled, typename Form::template Map<SplitMap, config, overlaps>>;
  using Checks = IndexChecks<GivenA, GivenC, config.tile.m, Tiled::threads>;
  using Block = BlockContext<Map, Checks>;
  static_assert(TileMap<OneMap>, "the policies' TileMap lacks a part of the concept TileMap");

  using GivenOutput = typename Parts::template Epilogue<Tiled, C, Fusion>;
  static_assert(check_epilogue<GivenOutput, Tiled, C, Fusion>());
  using Output = std::conditional_t<GivenOutput::traits.overlaps, GivenOutput, WithoutOverlap<GivenOutput>>;

  enum RegionName : std::uint8_t { a_stages, b_stages, partials, c_tile, barriers };

  WEFT_HOST_DEVICE static constexpr auto plan_for(int count) {
    return make_plan(
        Region<Value>{count * FeedA::stage_bytes / bytes_of<Value>, shared_alignment, MainLoop::stage_phases},
        Region<typename B::Value>{count * FeedB::stage_bytes / bytes_of<Value>, shared_alignment,
                                  MainLoop::stage_phases},
        Region<std::byte>{Output::traits.partials}, Region<std::byte>{Output::traits.staging},
        Region<Barrier>{count * MainLoop::barriers_per_stage});
  }

  static constexpr int budget =
      (portable_shared_capacity(config.target) + shared_bytes_reserved) / config.resident_blocks -
      shared_bytes_reserved;

  WEFT_HOST_DEVICE static constexpr int stages_that_fit() {
    int count = MainLoop::max_stages;
    while (count > MainLoop::min_stages && plan_for(count).bytes > budget) --count;
    return count;
  }

  static constexpr int stages = config.stages > 0 ? config.stages : stages_that_fit();
  static_assert(stages >= MainLoop::min_stages && stages <= 32,
                "a main loop takes 2 to 32 stages, and the multistage one at least 3 under wgmma");

  // Where tiles can be narrowed, both operands' stages share one region of all the shared memory that is left, with the
  // left operand's first. So a narrower tile gets more stages, which keeps as many bytes on their way from memory.
  static constexpr int most_narrowed_stages = 8;  // more only take longer to set up
  using LhsFeed = std::conditional_t<Tiled::swapped, FeedB, FeedA>;
  using RhsFeed = std::conditional_t<Tiled::swapped, FeedA, FeedB>;
  static constexpr int most_stages =
      narrows ? min(budget / (LhsFeed::stage_bytes + RhsFeed::stage_bytes / 2), most_narrowed_stages) : stages;

  WEFT_HOST_DEVICE static constexpr auto plan_in_use() {
    if constexpr (narrows) {
      const Region<Barrier> all_barriers{most_stages * MainLoop::barriers_per_stage};
      const int left = budget - Output::traits.staging.count - all_barriers.count * bytes_of<Barrier>;
      return make_plan(Region<Value>{left / shared_alignment * shared_alignment / bytes_of<Value>, shared_alignment,
                                     MainLoop::stage_phases},
                       Region<typename B::Value>{}, Region<std::byte>{Output::traits.partials},
                       Region<std::byte>{Output::traits.staging}, all_barriers);
    } else {
      return plan_for(stages);
    }
  }

  static int stages_for([[maybe_unused]] int width) {
    if constexpr (narrows) {
      constexpr int bytes = plan_in_use().regions[a_stages].bytes;
      return min(bytes / (LhsFeed::stage_bytes + RhsFeed::stage_size_for(width) * bytes_of<Value>), most_stages);
    } else {
      return stages;
    }
  }

  static_assert(RunsWith<MainLoop, most_stages, FeedA, FeedB, Gemm, Output, Block>,
                "the policies' Pipeline needs a static run<Stages>(a, b, gemm, epilogue, block)");

  static constexpr Target target = config.target;
  static constexpr bool fp8 = is_fp8<Value>;
  static constexpr int threads = threads_of<MainLoop, FeedA, FeedB, overlaps>();
  static constexpr int resident_blocks = config.resident_blocks;
  static constexpr int shared_bytes = plan_in_use().bytes;
  // NOLINTNEXTLINE(bugprone-sizeof-expression): sizeof instantiates the class, which holds the real assertion
  static_assert(sizeof(FitsSharedMemory<shared_bytes, shared_capacity(target)>) > 0);

  struct Arguments {
    typename FeedA::Arguments a;
    typename FeedB::Arguments b;
    typename Output::Arguments c;
    Map map;
    ClusterLayout cluster;
    int early_k_blocks;
    int stages;
    Checks checks;
  };

  WEFT_DEVICE static void run(const Arguments& arguments) {
    constexpr auto plan = plan_in_use();
    std::byte* shared = held_shared_memory();
    const Block block{arguments.map,
                      arguments.checks,
                      arguments.cluster.place(block_index()),
                      warp_index(),
                      region_in<barriers>(shared, plan).data(),
                      arguments.early_k_blocks,
                      narrows ? arguments.stages : stages};
    const WarpPlace place = Tiled::place(block.warp);
    Value* stages_of_a = region_in<a_stages>(shared, plan).data();
    typename B::Value* stages_of_b = region_in<b_stages>(shared, plan).data();
    if constexpr (narrows) {
      const int lhs_bytes = block.stages * LhsFeed::stage_bytes;
      stages_of_a = reinterpret_cast<Value*>(shared + (Tiled::swapped ? lhs_bytes : 0));
      stages_of_b = reinterpret_cast<typename B::Value*>(shared + (Tiled::swapped ? 0 : lhs_bytes));
    }
    FeedA a(arguments.a, stages_of_a, block.cluster.sharing_a, place);
    FeedB b(arguments.b, stages_of_b, block.cluster.sharing_b, place);
    Gemm gemm(block.warp);
    Output epilogue(arguments.c, {region_in<partials>(shared, plan).data(), region_in<c_tile>(shared, plan).data(),
                                  block.cluster, block.warp});
    if constexpr (!overlaps) wait_for_previous_kernel();
    MainLoop::template run<most_stages>(a, b, gemm, epilogue, block);
  }
};

}  // namespace weft::detail
