// The one gridwise GEMM. It only puts the parts together: two feeds, the block GEMM, an epilogue, a tile map, and the
// pipeline that drives them.
#pragma once

#include <cstdint>
#include <type_traits>

#include <weft/block/block_gemm.hpp>
#include <weft/block/direct_feed.hpp>
#include <weft/block/shared_feed.hpp>
#include <weft/block/shared_memory.hpp>
#include <weft/epilogue/epilogue.hpp>
#include <weft/grid/die_local.hpp>
#include <weft/grid/stream_k.hpp>
#include <weft/pipeline/multistage.hpp>
#include <weft/pipeline/warp_specialised.hpp>

namespace weft {
namespace detail {

template <class Map>
using ForVendor = std::conditional_t<for_amd, DieLocal<Map>, Map>;

}  // namespace detail

// The parts that a user can replace: derive from this, and hide the members that should differ.
struct Policies {
  using TileMap = detail::ForVendor<StreamKWalk<BandedOrder>>;

  template <Config config>
  using Pipeline = std::conditional_t<config.main_loop == MainLoop::warp_specialised, detail::WarpSpecialised<config>,
                                      detail::Multistage<config>>;

  template <class TiledAtom, class C, class Function>
  using Epilogue = detail::Epilogue<TiledAtom, C, Function>;
};

namespace detail {

// What a pipeline knows about its block.
template <class Map>
struct BlockContext {
  const Map& map;
  ClusterPlace cluster;
  int warp;
  Barrier* barriers;
  int early_k_blocks;  // of B, that may be fetched before the previous kernel has ended

  WEFT_DEVICE Work work(std::int64_t turn) const { return reread(map).work(block_index(), turn); }
};

// The wide atom is for a direct operand that can be loaded 16 bytes at a time along K.
template <Config config, class A, class B, class T = typename A::Value>
using NvidiaAtomFor = std::conditional_t<
    config.instruction == Instruction::wgmma, Wgmma<T>,
    std::conditional_t<config.b_staging == Staging::direct && config.first_operand == FirstOperand::b && !B::packed &&
                           A::rows_are_lines && B::rows_are_lines && config.alignment == 16 &&
                           config.tile.k % (config.warps.k * WideMmaSync<T>::k) == 0,
                       WideMmaSync<T>, MmaSync<T>>>;

template <Config config, class A, class B>
using AtomFor =
    std::conditional_t<for_amd, Mfma<typename A::Value, config.instruction == Instruction::mfma_32x32 ? 32 : 16>,
                       NvidiaAtomFor<config, A, B>>;

// `config` is resolved. A and B are (rows, K), and C's rows are those of the first operand.
// SplitsK says whether its schedules may split K between blocks; the code for that is a third of the time to compile.
template <Config config, bool SplitsK, class A, class B, class C, class Function, class Parts>
struct GridwiseGemm {
  using Value = typename A::Value;
  static_assert(is_half<Value> && std::is_same_v<Value, typename B::Value>, "A and B must be both bf16 or both f16");
  static_assert(std::is_same_v<typename C::Value, Value> || std::is_same_v<typename C::Value, float>,
                "C must have the type of A and B, or be float");
  static_assert(is_amd(config.target) == for_amd, "the target is another vendor's than this file is compiled for");
  static_assert((config.instruction == Instruction::mfma_16x16 || config.instruction == Instruction::mfma_32x32) ==
                    for_amd,
                "AMD has only the MFMA instructions, and NVIDIA only the others");
  static_assert(!B::packed || config.tile.k % PackedLayouts::k == 0,
                "on AMD a packed B needs a multiple of 32 as the tile's K");
  static_assert(config.instruction != Instruction::wgmma || config.target == Target::sm90, "wgmma needs sm90");
  static_assert(config.alignment == 2 || config.alignment == 4 || config.alignment == 8 || config.alignment == 16,
                "the alignment is 2, 4, 8 or 16 bytes");
  static_assert(config.instruction != Instruction::wgmma || config.ring > 1 ||
                    (config.a_staging == Staging::shared && config.b_staging == Staging::shared),
                "wgmma keeps one slot of the ring busy, so the ring needs at least two");

  using Tiled = TiledAtom<config, AtomFor<config, A, B>, SplitsK>;

  template <Staging staging, class Share, class Operand, Reuse Policy>
  using Feed = std::conditional_t<staging == Staging::shared, SharedFeed<Tiled, Share, Operand, config.alignment>,
                                  DirectFeed<Tiled, Share, Operand, config.alignment, Policy>>;
  using FeedA = Feed<config.a_staging, typename Tiled::A, A, Reuse::expected>;
  using FeedB = Feed<config.b_staging, typename Tiled::B, B, config.warps.m == 1 ? Reuse::none : Reuse::expected>;
  using Map = std::conditional_t<!SplitsK && std::is_same_v<typename Parts::TileMap, Policies::TileMap>,
                                 ForVendor<PersistentWalk<>>, typename Parts::TileMap>;
  using MainLoop = typename Parts::template Pipeline<config>;
  using Output = typename Parts::template Epilogue<Tiled, C, Function>;
  static_assert(OperandFeed<FeedA> && OperandFeed<FeedB> && TileMap<Map> && Pipeline<MainLoop>);

  enum RegionName : std::uint8_t { a_stages, b_stages, sums, c_tile, barriers };

  WEFT_HOST_DEVICE static constexpr auto plan_for(int count) {
    return make_plan(
        Region<Value>{count * FeedA::stage_bytes / bytes_of<Value>, shared_alignment, MainLoop::stage_phases},
        Region<Value>{count * FeedB::stage_bytes / bytes_of<Value>, shared_alignment, MainLoop::stage_phases},
        Output::sums_region(), Output::tile_region(), Region<Barrier>{count * MainLoop::barriers_per_stage});
  }

  WEFT_HOST_DEVICE static constexpr int stages_that_fit() {
    const int budget = (portable_shared_capacity(config.target) + shared_bytes_reserved) / config.resident_blocks -
                       shared_bytes_reserved;
    int count = MainLoop::max_stages;
    while (count > MainLoop::min_stages && plan_for(count).bytes > budget) --count;
    return count;
  }

  static constexpr int stages = config.stages > 0 ? config.stages : stages_that_fit();
  static_assert(stages >= MainLoop::min_stages && stages <= 32,
                "a main loop takes 2 to 32 stages, and the multistage one at least 3 under wgmma");

  static constexpr Target target = config.target;
  static constexpr int threads = MainLoop::threads;
  static constexpr int resident_blocks = config.resident_blocks;
  static constexpr int shared_bytes = plan_for(stages).bytes;
  // NOLINTNEXTLINE(bugprone-sizeof-expression): sizeof instantiates the class, which holds the real assertion
  static_assert(sizeof(FitsSharedMemory<shared_bytes, shared_capacity(target)>) > 0);

  struct Arguments {
    typename FeedA::Arguments a;
    typename FeedB::Arguments b;
    typename Output::Arguments c;
    Map map;
    ClusterLayout cluster;
    int early_k_blocks;
  };

  WEFT_DEVICE static void run(const Arguments& arguments) {
    constexpr auto plan = plan_for(stages);
    std::byte* shared = held_shared_memory();
    const BlockContext<Map> block{arguments.map, arguments.cluster.place(block_index()), warp_index(),
                                  region_in<barriers>(shared, plan).data(), arguments.early_k_blocks};
    const WarpPlace place = Tiled::place(block.warp);
    FeedA a(arguments.a, region_in<a_stages>(shared, plan).data(), block.cluster.sharing_a, place);
    FeedB b(arguments.b, region_in<b_stages>(shared, plan).data(), block.cluster.sharing_b, place);
    BlockGemm<Tiled> gemm;
    Output epilogue(arguments.c, region_in<sums>(shared, plan).data(), region_in<c_tile>(shared, plan).data(),
                    block.cluster, block.warp);
    MainLoop::template run<stages>(a, b, gemm, epilogue, block);
  }
};

}  // namespace detail
}  // namespace weft
