// The two ways in which a shared feed fills a stage on NVIDIA: by the block's threads, or by TMA.
#pragma once

#include <cstdint>
#include <type_traits>

#include <weft/block/blockwise_copy.hpp>
#include <weft/block/cluster.hpp>
#include <weft/block/operand.hpp>
#include <weft/core/status.hpp>

namespace weft::detail {

// What the host tells a feed about a launch.
struct FeedOptions {
  int peers = 1;
  Reuse reuse = Reuse::expected;
};

// A failure goes to `status`, unless that holds an earlier one. An empty matrix is never copied, and needs no map.
inline TensorMap tensor_map(const Lines& matrix, int box_length, int box_lines, Status& status) {
  TensorMap map{};
  if (status.ok() && !matrix.empty()) {
    status = encode_tensor_map(map, {matrix.data, matrix.element_bytes, matrix.length, matrix.count,
                                     matrix.stride * matrix.element_bytes, box_length, box_lines});
  }
  return map;
}

// cp.async where it can. Narrow vectors and element-wise operations must pass through registers, and wait there while
// a K block is multiplied.
template <class Operand, class Tile, int Threads, int Alignment>
class ThreadStageCopy {
  using Value = typename Operand::Value;
  template <int Bytes>
  using Copy =
      BlockwiseCopy<Threads, Tile::lines, Tile::line_length,
                    decltype(std::declval<Operand>().template by_lines<Bytes>()), decltype(Tile::by_lines(nullptr))>;

  static constexpr bool plain = std::is_same_v<typename Operand::Operation, Identity>;
  static constexpr bool asynchronous = plain && Copy<Alignment>::vector_bytes >= 4;
  static constexpr bool holds = !asynchronous && Copy<Alignment>::count <= 32;
  // An instance that takes any alignment still gives cp.async to whichever operand is aligned to this.
  static constexpr int better_alignment = 8;
  static constexpr bool may_do_better = plain && !asynchronous;

 public:
  struct Arguments {
    Operand operand;
    bool better_aligned;
  };
  static constexpr int max_peers = 1;
  static constexpr Needs needs() { return {Copy<Alignment>::vector_bytes}; }

  static Arguments arguments(const Operand& operand, FeedOptions, Status&) {
    if constexpr (may_do_better) {
      return {operand, operand.memory().meets({better_alignment})};
    } else {
      return {operand, false};
    }
  }

  WEFT_DEVICE ThreadStageCopy(const Arguments& arguments, Value* stages, Peers)
      : arguments_(arguments), stages_(stages) {}

  WEFT_DEVICE void seek(std::int64_t tile, int k_block) {
    tile_ = tile;
    k_block_ = k_block;
    held_ = {};  // The compiler cannot see that the last tile's are dead, and would keep them through the epilogue.
  }

  WEFT_DEVICE void fill(int stage, Barrier*) {
    if constexpr (may_do_better) {
      if (arguments_.better_aligned) return copy_to<better_alignment>(stage).start();
    }
    if constexpr (asynchronous) {
      copy_to<Alignment>(stage).start();
    } else if constexpr (holds) {
      held_ = copy_to<Alignment>(stage).fetch();
    } else {
      copy_to<Alignment>(stage).copy(arguments_.operand.operation);
    }
  }

  WEFT_DEVICE void load(int, bool) const {}

  WEFT_DEVICE void land(int stage, int) {
    if constexpr (holds) {
      if (!arguments_.better_aligned) copy_to<Alignment>(stage).deposit(held_, arguments_.operand.operation);
    }
    ++k_block_;
  }

 private:
  template <int Bytes>
  WEFT_DEVICE Copy<Bytes> copy_to(int stage) const {
    Copy<Bytes> copy(arguments_.operand.template by_lines<Bytes>(), Tile::by_lines(stages_ + stage * Tile::size),
                     thread_index());
    copy.move_source(Tile::rows_are_lines ? tile_ : k_block_, Tile::rows_are_lines ? k_block_ : tile_);
    return copy;
  }

  const Arguments& arguments_;
  Value* stages_;
  std::int64_t tile_ = 0;
  int k_block_ = 0;
  Array<typename Copy<Alignment>::Vector, holds ? Copy<Alignment>::count : 0> held_{};
};

// For the producer's one thread. Its loop bounds how short a K block can be, so seek does all that it can beforehand.
//
// TMA fills a line that lies beyond the matrix several times slower than it loads one. Rows beyond the matrix only
// reach elements of C that are never stored, so where they are lines they are left as they are: the last box is
// shorter.
template <class Operand, class Tile>
class TmaStageCopy {
  using Value = typename Operand::Value;
  static_assert(!Operand::packed && std::is_same_v<typename Operand::Operation, Identity>,
                "TMA can neither unpack B nor apply an element-wise operation: use the multistage main loop");
  static_assert(Tile::lines <= tma_max_box, "TMA copies at most 256 lines at once");
  static constexpr bool skips_rows = Tile::rows_are_lines;

 public:
  struct Arguments {
    TensorMap whole_box;
    TensorMap last_box;
    int lines;
    int box_lines;
    Reuse reuse;
  };
  // Each peer's part must be a whole period of the swizzle.
  static constexpr int max_peers = gcd(Tile::lines / 8, max_cluster_blocks);
  static constexpr Needs needs() { return {.tma = true}; }

  static Arguments arguments(const Operand& operand, FeedOptions options, Status& status) {
    const int lines = static_cast<int>(operand.lines);
    const int box_lines = Tile::lines / options.peers;
    const auto map = [&](bool used, int box) {
      return used ? tensor_map(operand.memory(), Tile::panel_width, box, status) : TensorMap{};
    };
    return {map(uses_whole_box(lines, box_lines), box_lines), map(uses_last_box(lines, box_lines), lines % box_lines),
            lines, box_lines, options.reuse};
  }

  WEFT_DEVICE TmaStageCopy(const Arguments& arguments, Value* stages, Peers peers)
      : arguments_(arguments), stages_(stages), peers_(peers) {}

  WEFT_DEVICE void warm_up() const {
    if (uses_whole_box(arguments_.lines, arguments_.box_lines)) {
      prefetch_tensor_map(arguments_.whole_box);
    } else if (arguments_.lines > 0) {
      prefetch_tensor_map(arguments_.last_box);
    }
  }

  WEFT_DEVICE void seek(std::int64_t tile, int k_block) {
    line_ = static_cast<int>(Tile::rows_are_lines ? tile : k_block) * Tile::lines + own_first_line();
    element_ = static_cast<int>(Tile::rows_are_lines ? k_block : tile) * Tile::line_length;
    const bool whole = !skips_rows || lines_left() >= arguments_.box_lines;
    map_ = whole ? &arguments_.whole_box : lines_left() > 0 ? &arguments_.last_box : nullptr;
  }

  // From all the peers together.
  WEFT_DEVICE int incoming_bytes() const {
    const int lines = skips_rows ? max(min(lines_left() + own_first_line(), Tile::lines), 0) : Tile::lines;
    return lines * Tile::line_length * bytes_of<Value>;
  }

  WEFT_DEVICE void fill(int stage, Barrier* full) {
    for_each_panel([&](const TensorMap& map, int panel, int element) {
      Value* to = stages_ + stage * Tile::size + (panel * Tile::lines + own_first_line()) * Tile::panel_width;
      if (peers_.count > 1) {
        tma_multicast(to, map, element, line_, full, arguments_.reuse, peers_.mask);
      } else {
        tma_load(to, map, element, line_, full, arguments_.reuse);
      }
    });
  }

  WEFT_DEVICE void load(int, bool) const {}
  WEFT_DEVICE void land(int, int) const {}

  // As fill, but only as far as the L2.
  WEFT_DEVICE void prefetch() {
    for_each_panel([&](const TensorMap& map, int, int element) { tma_prefetch(map, element, line_); });
  }

 private:
  WEFT_HOST_DEVICE static bool uses_whole_box(int lines, int box_lines) {
    return lines >= (skips_rows ? box_lines : 1);
  }
  static bool uses_last_box(int lines, int box_lines) { return skips_rows && lines % box_lines != 0; }

  WEFT_DEVICE int own_first_line() const { return peers_.index * arguments_.box_lines; }
  WEFT_DEVICE int lines_left() const { return arguments_.lines - line_; }

  // Of this block's part of the next K block.
  template <class Function>
  WEFT_DEVICE void for_each_panel(const Function& function) {
    if (!skips_rows || map_ != nullptr) {
      WEFT_UNROLL
      for (int panel = 0; panel < Tile::panels; ++panel) function(*map_, panel, element_ + panel * Tile::panel_width);
    }
    if constexpr (Tile::rows_are_lines) {
      element_ += Tile::line_length;
    } else {
      line_ += Tile::lines;
    }
  }

  const Arguments& arguments_;
  Value* stages_;
  Peers peers_;
  const TensorMap* map_ = nullptr;  // null if this block's part lies beyond the matrix
  int line_ = 0;
  int element_ = 0;
};

}  // namespace weft::detail
