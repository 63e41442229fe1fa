// The feed of a quantised B: a transform on the feeds of its codes and its scales.
#pragma once

#include <cstdint>
#include <type_traits>

#include <weft/feed/codes_and_scales_ring.hpp>
#include <weft/feed/codes_and_scales_stages.hpp>
#include <weft/feed/global_scales.hpp>
#include <weft/feed/normalisers.hpp>
#include <weft/feed/quantised_block.hpp>

namespace weft::detail {

template <class Side>
class DequantisingFeed {
  using Tiled = typename Side::Tiled;
  using B = typename Side::Operand;
  using Value = typename B::Value;
  using Layout = typename B::Layout;
  static_assert(Tiled::B::is_lhs && Tiled::Atom::rows == packed_rows,
                "a quantised B must be the first_operand, and on AMD needs mfma_16x16");
  static_assert(Tiled::tile_k % (Tiled::k_warps * Layout::chunk_k) == 0,
                "each warp needs a multiple of 64 of the tile's K for int4, and 32 for 8 bits; on AMD, twice that");

  // For wgmma, a ring holds whole K blocks that have been converted. Without one, each step is converted by itself.
  static constexpr bool lags = Tiled::Atom::asynchronous && !Tiled::scales_accumulators && !Tiled::promoted;
  static constexpr bool by_step = lags && Tiled::ring == 1;
  static_assert(!lags || by_step || Tiled::ring % 2 == 0,
                "wgmma reads one converted K block while the next is made, so a quantised B needs an even ring");
  static constexpr bool by_block = Tiled::Atom::asynchronous && !by_step;

  using Codes = CodeLoads<Tiled, B>;
  using Scales = ScaleLoads<Tiled, B>;
  using Globals = GlobalScaleLoads<Tiled, B>;

  // The scales go the way of the codes, unless they do not divide into boxes that TMA can place.
  static constexpr int box_alignment = 128;
  static constexpr int runs = runs_in<B, Side::rows>;
  static constexpr bool stages_codes = Side::staging == Staging::shared;
  static constexpr bool stages_scales =
      stages_codes && Scales::tile_bytes > 0 && (runs == 1 || Scales::tile_bytes / runs % box_alignment == 0);

  static constexpr int stage_bytes =
      (stages_codes ? Codes::tile_bytes : 0) + (stages_scales ? round_up(Scales::tile_bytes, box_alignment) : 0);

  template <bool Staged, class Loads, Reuse RingPolicy>
  using Feed = WithEveryStep<
      std::conditional_t<Staged, CodesOrScalesStages<Loads, B, stage_bytes>, CodesOrScalesRing<Loads, B, RingPolicy>>>;
  using CodeFeed = Feed<stages_codes, Codes, Side::reuse>;
  using ScaleFeed = Feed<stages_scales, Scales, Reuse::expected>;
  using GlobalFeed =
      std::conditional_t<Layout::has_global_scales, CodesOrScalesRing<Globals, B, Reuse::expected>,
                         std::conditional_t<RoundsWeights<Tiled, B>, NormaliserFeed<Tiled, B>, NoGlobalScales>>;
  static constexpr Filler filler = CodeFeed::traits.filler;

 public:
  struct Arguments {
    typename CodeFeed::Arguments codes;
    typename ScaleFeed::Arguments scales;
    typename GlobalFeed::Arguments globals;
  };

  // wgmma waits for the loads of whatever its operand is made from, but scales that are applied later are not among
  // that.
  static constexpr FeedTraits traits{
      .stage_bytes = stage_bytes,
      .filler = filler,
      .loads = CodeFeed::traits.loads || ScaleFeed::traits.loads || GlobalFeed::traits.loads,
      .prefetches = CodeFeed::traits.prefetches,
      .needs_fence = stages_codes && (!Tiled::Atom::asynchronous || Tiled::scales_accumulators),
      .max_peers = stages_codes ? 1 : max_cluster_blocks,
      .needs = CodeFeed::traits.needs,
      .traffic = CodeFeed::traits.traffic + ScaleFeed::traits.traffic + GlobalFeed::traits.traffic};

  static Arguments arguments(const B& b, FeedOptions options, Status& status) {
    return {CodeFeed::arguments(b, options, status), ScaleFeed::arguments(b, {}, status),
            GlobalFeed::arguments(b, {}, status)};
  }

  WEFT_DEVICE DequantisingFeed(const Arguments& arguments, Value* stages, Peers, WarpPlace place)
      : codes_(arguments.codes, reinterpret_cast<std::uint32_t*>(stages), place),
        scales_(arguments.scales,
                reinterpret_cast<std::uint32_t*>(stages) + (stages_scales ? Codes::tile_bytes / 4 : 0), place),
        // A warp whose share of a K block lies beyond K needs them too, so all load as the first along K does.
        globals_(arguments.globals, nullptr, {place.lhs, place.rhs, 0}) {}

  WEFT_DEVICE void seek(const Work& work) {
    codes_.seek(work);
    scales_.seek(work);
    globals_.seek(work);
  }

  // It has the steps that either of its feeds has.
  WEFT_DEVICE void warm_up() const
    requires(filler == Filler::tma)
  {
    codes_.warm_up();
    scales_.warm_up();
  }
  WEFT_DEVICE int incoming_bytes() const
    requires(filler == Filler::tma)
  {
    return codes_.incoming_bytes() + scales_.incoming_bytes();
  }
  WEFT_DEVICE void fill(int stage)
    requires(filler == Filler::threads)
  {
    fill_both(stage, nullptr);
  }
  WEFT_DEVICE void fill(int stage, Barrier* full)
    requires(filler == Filler::tma)
  {
    fill_both(stage, full);
  }
  WEFT_DEVICE void load(int slot, bool wanted)
    requires(traits.loads)
  {
    globals_.load(slot, wanted);
    scales_.load(slot, wanted);
    codes_.load(slot, wanted);
  }
  // The threads that call it are those that load the codes.
  WEFT_DEVICE void prefetch()
    requires(traits.prefetches)
  {
    codes_.prefetch();
    if constexpr (stages_scales == stages_codes) scales_.prefetch();
  }
  WEFT_DEVICE void land(int stage, int slot)
    requires(filler == Filler::threads || filler == Filler::ring)
  {
    codes_.land(stage, slot);
    scales_.land(stage, slot);
  }

  // A K block is converted while wgmma runs on the previous one. Otherwise the MMA asks for each fragment just before
  // it uses it.
  WEFT_DEVICE auto fragments(int stage, int slot) {
    const Block block{codes_.fragments(stage, slot), scales_.fragments(stage, slot), globals_.fragments(stage, slot)};
    if constexpr (by_block) {
      for_each_fragment<Tiled>([&](int repeat, int step) {
        Words<16>& fragment = converted_[slot][repeat][step] = block(repeat, step);
        WEFT_UNROLL
        for (int w = 0; w < fragment.size; ++w) pin_register(fragment[w]);
      });
      return ConvertedBlock{block, converted_[slot]};
    } else if constexpr (by_step) {
      return BlockByStep{block};
    } else {
      return block;
    }
  }

 private:
  using Fragments = Array<Array<Words<16>, Tiled::k_steps>, Tiled::repeats>;

  using Block = QuantisedBlock<Tiled, B>;

  struct BlockByStep : Block {
    static constexpr bool made_by_step = true;
  };

  struct ConvertedBlock : Block {
    const Fragments& converted;

    WEFT_DEVICE const Words<16>& operator()(int repeat, int step) const { return converted[repeat][step]; }
  };

  WEFT_DEVICE void fill_both(int stage, Barrier* full) {
    codes_.fill(stage, full);
    scales_.fill(stage, full);
  }

  CodeFeed codes_;
  ScaleFeed scales_;
  GlobalFeed globals_;
  Array<Fragments, by_block ? Tiled::ring : 0> converted_{};
};

}  // namespace weft::detail
