// How a shared feed fills its stages by TMA.
#pragma once

#include <cstdint>
#include <utility>

#include <weft/feed/stage_copy.hpp>

namespace weft::detail {

// For the producer's one thread. Its loop bounds how short a K block can be, so seek does all that it can beforehand.
//
// TMA zero-fills what lies beyond the outer dimension several times slower than it loads. Rows beyond the matrix only
// reach elements of C that are never stored, so a K-major operand leaves them unwritten: its last box is shorter.
// NeedsZeros rules that out.
template <class Operand, class Tile, bool NeedsZeros = false>
class TmaStageCopy {
  using Value = typename Operand::Value;
  static_assert(HasBoxes<Operand> && is_unchanged<Operand>,
                "TMA takes no packed B or element-wise operation: use the multistage main loop");
  using Boxes = decltype(std::declval<Operand>().boxes(BoxRequest{}).boxes);

  // A box lies within one run of rows. If those are the inner dimension, so does a panel.
  static constexpr int tile_rows = Tile::k_major ? Tile::outer : Tile::inner;
  static constexpr int runs = Tile::k_major ? runs_in<Operand, tile_rows> : 1;
  static constexpr int run_outer = Tile::outer / runs;
  static_assert(run_outer <= tma_max_box, "a box of TMA has an outer extent of at most 256");
  static constexpr bool narrows_outer = InStrips<Operand> && Tile::k_major;
  static constexpr bool narrows_inner = InStrips<Operand> && !Tile::k_major;
  static constexpr bool skips_rows =
      is_plain<Operand> && Tile::k_major && runs == 1 && !IsGrouped<Operand> && !NeedsZeros;

 public:
  struct Arguments {
    TensorMap whole_box;
    TensorMap last_box;
    int outer;
    int box_outer;
    int used_outer;  // of a stage
    int used_panels;
    int stage_size;
    Reuse reuse;
    Operand operand;
    bool possible;  // A plain operand is only refused, so this is for the others.
    Boxes boxes;
  };
  // Each peer's box must be a whole period of the swizzle.
  static constexpr FeedTraits traits{.filler = Filler::tma,
                                     .prefetches = is_plain<Operand>,
                                     .max_peers = gcd(run_outer / 8, max_cluster_blocks),
                                     .needs = {.tma = true}};

  // In elements, for a tile of so many rows. The panels stay as far apart as the widest tile's.
  static constexpr int stage_size_for(int rows) {
    if (narrows_outer) return Tile::size - (Tile::outer - rows) * Tile::panel_width;
    return narrows_inner ? round_up(rows, Tile::panel_width) * Tile::outer : Tile::size;
  }

  static Arguments arguments(const Operand& operand, FeedOptions options, Status& status) {
    const int outer = IsListed<Operand> ? 1 : static_cast<int>(operand.outer);
    const int used_outer = narrows_outer ? options.rows : Tile::outer;
    const int box_outer = used_outer / runs / options.peers;
    const auto plan = [&](int box) { return operand.boxes({Tile::panel_width, box, Tile::swizzled}); };
    const auto whole = plan(box_outer);
    return {.whole_box = uses_whole_box(outer, box_outer) ? whole.encode(status) : TensorMap{},
            .last_box = uses_last_box(outer, box_outer) ? plan(outer % box_outer).encode(status) : TensorMap{},
            .outer = outer,
            .box_outer = box_outer,
            .used_outer = used_outer,
            .used_panels = ceil_div(options.rows, Tile::panel_width),
            .stage_size = stage_size_for(options.rows),
            .reuse = options.reuse,
            .operand = operand,
            .possible = whole.possible,
            .boxes = whole.boxes};
  }

  WEFT_DEVICE TmaStageCopy(const Arguments& arguments, Value* stages, Peers peers)
      : arguments_(arguments), stages_(stages), peers_(peers) {}

  WEFT_DEVICE void warm_up() const {
    if (uses_whole_box(arguments_.outer, arguments_.box_outer)) {
      prefetch_tensor_map(arguments_.whole_box);
    } else if (arguments_.outer > 0) {
      prefetch_tensor_map(arguments_.last_box);
    }
  }

  WEFT_DEVICE void seek(const Member& member, std::int64_t tile, int k_block) {
    next_ = arguments_.operand.corner_of(member);
    next_.outer += own_outer_start();
    row_of(next_) += static_cast<int>(tile) * tile_rows;
    k_of(next_) += k_block * tile_k;
    const bool whole = !skips_rows || outer_left() >= arguments_.box_outer;
    map_ = whole ? &arguments_.whole_box : outer_left() > 0 ? &arguments_.last_box : nullptr;
  }

  // From all the peers together.
  WEFT_DEVICE int incoming_bytes() const {
    const int used = narrows_outer ? arguments_.used_outer : Tile::outer;
    const int outer = skips_rows ? max(min(outer_left() + own_outer_start(), used), 0) : used;
    return outer * used_panels() * Tile::panel_width * bytes_of<Value>;
  }

  // A branch between two boxes would take longer than either.
  WEFT_DEVICE void fill(int stage, Barrier* full) {
    Value* own = stages_ + stage * stage_size() + own_outer_start() * Tile::panel_width;
    if constexpr (pass_has.multicast) {
      if (peers_.count > 1) {
        return for_each_box([&](BoxCorner from, int outer) {
          tma_multicast(own + outer * Tile::panel_width, *map_, arguments_.boxes.at(from), full, reuse(), peers_.mask);
        });
      }
    }
    for_each_box([&](BoxCorner from, int outer) {
      tma_load(own + outer * Tile::panel_width, *map_, arguments_.boxes.at(from), full, reuse());
    });
  }

  // As fill, but only as far as the L2.
  WEFT_DEVICE void prefetch()
    requires is_plain<Operand>
  {
    for_each_box([&](BoxCorner from, int) { tma_prefetch(*map_, arguments_.boxes.at(from)); });
  }

 protected:
  WEFT_DEVICE int stage_size() const { return InStrips<Operand> ? arguments_.stage_size : Tile::size; }

  // After seek.
  WEFT_DEVICE void use_map(const TensorMap& map, Reuse reuse) {
    map_ = &map;
    reuse_ = reuse;
  }

 private:
  static constexpr int tile_k = Tile::k_major ? Tile::inner : Tile::outer;

  WEFT_DEVICE static int& row_of(BoxCorner& corner) { return Tile::k_major ? corner.outer : corner.inner; }
  WEFT_DEVICE static int& k_of(BoxCorner& corner) { return Tile::k_major ? corner.inner : corner.outer; }

  WEFT_HOST_DEVICE static bool uses_whole_box(int outer, int box_outer) {
    return outer >= (skips_rows ? box_outer : 1);
  }
  static bool uses_last_box(int outer, int box_outer) { return skips_rows && outer % box_outer != 0; }

  WEFT_DEVICE Reuse reuse() const { return IsListed<Operand> ? reuse_ : arguments_.reuse; }
  WEFT_DEVICE int used_panels() const { return narrows_inner ? arguments_.used_panels : Tile::panels; }
  WEFT_DEVICE int own_outer_start() const { return peers_.index * arguments_.box_outer; }
  WEFT_DEVICE int outer_left() const { return arguments_.outer - next_.outer; }

  // Calls function(corner, outer) for this block's boxes of the next K block. `outer` counts on through a stage's
  // panels.
  template <class Function>
  WEFT_DEVICE void for_each_box(const Function& function) {
    if (!skips_rows || map_ != nullptr) {
      WEFT_UNROLL
      for (int box = 0; box < runs * Tile::panels; ++box) {
        const int panel = box % Tile::panels;
        const int outer = box / Tile::panels * run_outer;
        if (panel >= used_panels()) break;
        function({next_.inner + panel * Tile::panel_width, next_.outer + outer, next_.batch},
                 panel * Tile::outer + outer);
      }
    }
    k_of(next_) += tile_k;
  }

  const Arguments& arguments_;
  Value* stages_;
  Peers peers_;
  const TensorMap* map_ = nullptr;  // null if this block's box lies beyond the matrix
  Reuse reuse_ = Reuse::expected;
  BoxCorner next_{};
};

}  // namespace weft::detail
