// The parts of the gridwise GEMM that a user can replace, and the checks that none of theirs is passed over.
#pragma once

#include <type_traits>

#include <weft/epilogue/epilogue.hpp>
#include <weft/epilogue/relaid_epilogue.hpp>
#include <weft/feed/dequantising_feed.hpp>
#include <weft/feed/exchanging_feed.hpp>
#include <weft/feed/outer_product_feed.hpp>
#include <weft/feed/shared_feed.hpp>
#include <weft/pipeline/multistage.hpp>
#include <weft/pipeline/warp_specialised.hpp>
#include <weft/schedule/die_local.hpp>
#include <weft/schedule/stream_k.hpp>

namespace weft {
namespace detail {

template <class Map>
using ForVendor = std::conditional_t<for_amd, DieLocal<Map>, Map>;

template <class Side>
using StagedFeed = std::conditional_t<std::is_same_v<typename Side::Tiled::Atom, OuterProduct>, OuterProductFeed<Side>,
                                      SharedFeed<Side>>;

// A type of its own, so that policies which name the same map still count as having replaced it.
struct DefaultTileMap : ForVendor<StreamKWalk<BandedOrder>> {
  explicit DefaultTileMap(const Schedule& schedule) : ForVendor<StreamKWalk<BandedOrder>>(schedule) {}
};

template <>
inline constexpr bool reads_no_memory<DefaultTileMap> = true;

}  // namespace detail

// Derive from this, and hide the members that should differ.
struct Policies {
  using TileMap = detail::DefaultTileMap;

  template <Config config, class Element>
  using Pipeline = std::conditional_t<config.main_loop == MainLoop::warp_specialised,
                                      detail::WarpSpecialised<config, Element>, detail::Multistage<config>>;

  template <class Side>
  using Feed =
      std::conditional_t<(detail::code_bits<typename Side::Operand> > 0), detail::DequantisingFeed<Side>,
                         std::conditional_t<Side::staging == Staging::shared, detail::StagedFeed<Side>,
                                            std::conditional_t<detail::can_exchange<Side>, detail::ExchangingFeed<Side>,
                                                               detail::DirectFeed<Side>>>>;

  template <class TiledAtom, class C, class Fusion>
  using Epilogue =
      std::conditional_t<detail::holds_neighbours<TiledAtom>(Fusion::traits), detail::Epilogue<TiledAtom, C, Fusion>,
                         detail::RelaidEpilogue<TiledAtom, C, Fusion>>;
};

namespace detail {

template <template <Config, class> class>
struct PipelineName {};
template <template <class> class>
struct FeedName {};
template <template <class, class, class> class>
struct EpilogueName {};

template <class Parts>
inline constexpr bool replaces_tile_map = !std::is_same_v<typename Parts::TileMap, Policies::TileMap>;
template <class Parts>
inline constexpr bool replaces_pipeline =
    !std::is_same_v<PipelineName<Parts::template Pipeline>, PipelineName<Policies::Pipeline>>;
template <class Parts>
inline constexpr bool replaces_feed = !std::is_same_v<FeedName<Parts::template Feed>, FeedName<Policies::Feed>>;
template <class Parts>
inline constexpr bool replaces_epilogue =
    !std::is_same_v<EpilogueName<Parts::template Epilogue>, EpilogueName<Policies::Epilogue>>;

// C++ cannot list a class's members, but it can ask for names. One that two bases both have is ambiguous, whatever it
// names, and these are what a part is likely to be called by mistake.
// NOLINTBEGIN(bugprone-macro-parentheses,readability-identifier-naming)
#define WEFT_DECLARE_NAME(name) int name;
#define WEFT_OR_IS_AMBIGUOUS(name) || !requires { &Both::name; }
#define WEFT_DEFINE_NAME_PROBE(probe, names)                        \
  struct probe##_probe {                                            \
    names(WEFT_DECLARE_NAME)                                        \
  };                                                                \
  template <class Parts, class Both = Joined<Parts, probe##_probe>> \
  inline constexpr bool probe = false names(WEFT_OR_IS_AMBIGUOUS);

template <class First, class Second>
struct Joined : First, Second {};

// clang-format off
#define WEFT_TILE_MAP_NAMES(name) name(Tilemap) name(tileMap) name(tilemap) name(tile_map) name(Tile_Map) name(Tile_map) \
  name(TileMaps) name(TileMapping) name(TileMapper) name(TilesMap) name(TitleMap) name(TileMpa) name(Map) name(Order)  \
  name(TileOrder) name(TileWalk) name(Walk) name(Scheduler) name(TileScheduler) name(BlockToCTileMap)
#define WEFT_PIPELINE_NAMES(name) name(PipeLine) name(pipeline) name(Pipelines) name(Pipline) name(Pipeine) \
  name(Piepline) name(Pipelin) name(MainLoop) name(Mainloop) name(main_loop)
#define WEFT_FEED_NAMES(name) name(feed) name(Feeds) name(FeedA) name(FeedB) name(AFeed) name(BFeed) name(OperandFeed)
#define WEFT_EPILOGUE_NAMES(name) name(EpiLogue) name(epilogue) name(Epilogues) name(Epilog) name(Epiloge) \
  name(Epilouge) name(Epliogue)
// clang-format on

WEFT_DEFINE_NAME_PROBE(misnames_tile_map, WEFT_TILE_MAP_NAMES)
WEFT_DEFINE_NAME_PROBE(misnames_pipeline, WEFT_PIPELINE_NAMES)
WEFT_DEFINE_NAME_PROBE(misnames_feed, WEFT_FEED_NAMES)
WEFT_DEFINE_NAME_PROBE(misnames_epilogue, WEFT_EPILOGUE_NAMES)

#undef WEFT_EPILOGUE_NAMES
#undef WEFT_FEED_NAMES
#undef WEFT_PIPELINE_NAMES
#undef WEFT_TILE_MAP_NAMES
#undef WEFT_DEFINE_NAME_PROBE
#undef WEFT_OR_IS_AMBIGUOUS
#undef WEFT_DECLARE_NAME
// NOLINTEND(bugprone-macro-parentheses,readability-identifier-naming)

template <class F, class Side>
constexpr bool check_feed() {
  static_assert(
      FeedPolicy<F, Side>,
      "the policies' Feed lacks a part of the concept FeedPolicy, or its traits declare other steps than it has");
  static_assert(
      F::traits.filler == Filler::none ||
          (F::traits.filler == Filler::tma || F::traits.filler == Filler::producers) == Side::Tiled::has_tma,
      "the feed's filler does not suit Config::main_loop: TMA needs warp_specialised, and threads multistage");
  static_assert(F::traits.stage_bytes % 16 == 0, "a feed's stage_bytes is a multiple of 16");
  return true;
}

template <class E, class Tiled, class C, class Fusion>
constexpr bool check_epilogue() {
  static_assert(EpiloguePolicy<E, Tiled, C, Fusion>,
                "the policies' Epilogue lacks a part of the concept EpiloguePolicy, or its traits declare other steps "
                "than it has");
  static_assert(Tiled::k_warps == 1 || E::traits.splits_warps,
                "the policies' Epilogue does not add up the warps along K: set Config::warps.k to 1");
  static_assert(E::traits.subtile.m > 0 || is_functor<Fusion>,
                "the policies' Epilogue takes only a functor, and would ignore this call's tensors, chain or gate");
  return true;
}

template <class Parts, bool Grouped>
constexpr bool check_policies() {
  if constexpr (!std::is_same_v<Parts, Policies>) {
    // A final class cannot be probed.
    using Probed = std::conditional_t<std::is_final_v<Parts>, Policies, Parts>;
    constexpr bool replaces_any =
        replaces_tile_map<Parts> || replaces_pipeline<Parts> || replaces_feed<Parts> || replaces_epilogue<Parts>;
    constexpr bool misnames_any = (misnames_tile_map<Probed> && !replaces_tile_map<Parts>) ||
                                  (misnames_pipeline<Probed> && !replaces_pipeline<Parts>) ||
                                  (misnames_feed<Probed> && !replaces_feed<Parts>) ||
                                  (misnames_epilogue<Probed> && !replaces_epilogue<Parts>);
    static_assert(replaces_any && !misnames_any,
                  "a member of these policies would be ignored, or they replace nothing: the members are TileMap, "
                  "Pipeline, Feed and Epilogue");
    static_assert(!Grouped || !replaces_tile_map<Parts>,
                  "a grouped call finds its tiles on the device, so it cannot take the policies' TileMap");
  }
  return true;
}

}  // namespace detail
}  // namespace weft
