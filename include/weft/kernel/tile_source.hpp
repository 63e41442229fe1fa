// A matrix in global memory, or a batch of them, from which a producer loads shared tiles.
#pragma once

#include <cstdint>
#include <type_traits>

#include <weft/block/stage_ring.hpp>
#include <weft/block/tiles/shared_tile.hpp>
#include <weft/feed/tma_stage_copy.hpp>
#include <weft/kernel/argument.hpp>

namespace weft {

struct SourceOptions {
  // So many blocks of the cluster ask for the same tiles, and each loads its part for all of them. Their ranks are
  // `peer_stride` apart.
  int peers = 1;
  int peer_stride = 1;
  // Bytes that divide the pointer, the strides and the contiguous extent. Below 16 there is no TMA, and threads copy.
  int alignment = 16;
};

// A member of a kernel, which launch makes from a view with the tile's element type and layout. Tiles come by TMA where
// the code is compiled for sm_90 or later, and else by the producer's threads. What lies beyond the matrix reads as
// zero.
template <class SharedTileType, SourceOptions Options = SourceOptions{}>
class TileSource {
 public:
  using Tile = SharedTileType;

 private:
  using Value = typename Tile::Value;
  using Swizzle = typename Tile::Swizzle;
  using Operand = detail::BatchedOperand<detail::StridedOperand<const Value, Swizzle::k_major>>;
  using ByTma = detail::TmaStageCopy<Operand, Swizzle, true>;
  static constexpr bool suits_tma = Options.alignment == detail::tma_alignment;
  static_assert(Options.alignment >= detail::bytes_of<Value> && 16 % Options.alignment == 0,
                "a TileSource's alignment is a power of two, from the element's size to 16");
  static_assert(Options.peers >= 1 && Options.peer_stride >= 1 && ByTma::traits.max_peers % Options.peers == 0,
                "a TileSource's peers must cut the tile into a power of two of parts, each with a multiple of 8 rows, "
                "or of columns if it is column-major");

 public:
  template <class View>
  TileSource(const detail::ViewArgument<View>& view)
      : TileSource(view, std::integral_constant<detail::Role, detail::Role::a>{}) {}

  // With Role::b, its tiles are those of the view's transpose.
  template <class View, detail::Role role>
  TileSource(const detail::ViewArgument<View>& view, std::integral_constant<detail::Role, role>) {
    const bool by_tma = suits_tma && view.context->has_tma;
    const auto operand = view.template operand<role>({.vector_bytes = Options.alignment, .tma = by_tma}, count_);
    constexpr bool matches = std::is_same_v<decltype(operand), const Operand>;
    static_assert(matches,
                  "a TileSource takes a matrix, or a batch of them, with the element type and the layout of its tile");
    if constexpr (matches) {
      arguments_.operand = operand;
      if (by_tma) arguments_ = ByTma::arguments(operand, {.peers = Options.peers}, view.context->status);
    }
  }

  // For StageLoader. It gives the bytes that TMA will report.
  template <class Loader>
  WEFT_DEVICE int start(Tile& tile, TileAt at, const Loader& loader) const {
    static_assert(Options.peers == 1 || Loader::blocks % (Options.peers * Options.peer_stride) == 0,
                  "a TileSource with peers needs a StageRing whose Blocks is a multiple of peers x peer_stride");
    const Member member = detail::member_of(at.batch, count_);
    if constexpr (suits_tma && detail::pass_has.tma) {
      if (loader.warp() == 0 && elect_lane()) {
        // Without multicast, it loads every peer's part itself.
        for (int part = 0; part < (detail::pass_has.multicast ? 1 : Options.peers); ++part) {
          ByTma copy(arguments_, elements_of(tile), detail::pass_has.multicast ? peers() : Peers{1, part});
          copy.seek(member, at.down, static_cast<int>(at.across));
          copy.fill(0, loader.barrier());
        }
      }
      return Swizzle::size * detail::bytes_of<Value>;
    } else {
      const auto matrix = tensor_of<Options.alignment>(arguments_.operand, {.member = member});
      if constexpr (detail::pass_has.tma) {
        tile.template load<Loader::threads>(matrix, at, loader.thread());  // wgmma needs a fence after the copy
      } else {
        detail::tile_copy<Loader::threads>(tile, matrix, at, loader.thread()).start();
      }
      return 0;
    }
  }

 private:
  WEFT_DEVICE static Peers peers() {
    if constexpr (Options.peers == 1) {
      return {};
    } else {
      const int rank = detail::cluster_rank();
      const int index = rank / Options.peer_stride % Options.peers;
      return {Options.peers, index,
              detail::rank_mask(rank - index * Options.peer_stride, Options.peers, Options.peer_stride)};
    }
  }

  typename ByTma::Arguments arguments_{};
  std::int64_t count_ = 0;
};

}  // namespace weft
