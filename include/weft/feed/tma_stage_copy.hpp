// How a shared feed fills its stages by TMA.
#pragma once

#include <cstdint>

#include <weft/feed/stage_copy.hpp>

namespace weft::detail {

// A failure goes to `status`, unless that holds an earlier one. An empty matrix is never copied, and needs no map.
inline TensorMap tensor_map(const Lines& matrix, int box_length, int box_lines, Status& status, bool swizzled = true) {
  TensorMap map{};
  if (status.ok() && !matrix.empty()) {
    status = encode_tensor_map(
        map, {matrix.data, matrix.element_bytes, matrix.length, matrix.count, matrix.stride * matrix.element_bytes,
              box_length, box_lines, matrix.planes, matrix.plane_stride * matrix.element_bytes, swizzled});
  }
  return map;
}

// For the producer's one thread. Its loop bounds how short a K block can be, so seek does all that it can beforehand.
//
// TMA fills a line that lies beyond the matrix several times slower than it loads one. Rows beyond the matrix only
// reach elements of C that are never stored, so where they are lines they are left as they are: the last box is
// shorter.
template <class Operand, class Tile>
class TmaStageCopy {
  using Value = typename Operand::Value;
  static_assert(is_plain<Operand>,
                "TMA takes no packed B, element-wise operation or descriptor: use the multistage main loop");
  static_assert(Tile::lines <= tma_max_box, "TMA copies at most 256 lines at once");

  // A gated B's tile is a part from each of its halves.
  static constexpr int parts = gate_run<Operand> > 0 ? 2 : 1;
  static constexpr int part_rows = (Tile::rows_are_lines ? Tile::lines : Tile::line_length) / parts;
  static constexpr int part_lines = Tile::rows_are_lines ? part_rows : Tile::lines;
  static_assert(parts == 1 || gate_run<Operand> == part_rows,
                "TMA takes a gated B only as the first operand, or with one warp along N");
  static constexpr bool skips_rows = Tile::rows_are_lines && parts == 1 && !SharesLines<Operand>;

 public:
  struct Arguments {
    TensorMap whole_box;
    TensorMap last_box;
    int lines;
    int box_lines;
    Reuse reuse;
    Operand operand;
  };
  // Each peer's part must be a whole period of the swizzle.
  static constexpr int max_peers = gcd(part_lines / 8, max_cluster_blocks);
  static constexpr Needs needs() { return {.tma = true}; }

  static Arguments arguments(const Operand& operand, FeedOptions options, Status& status) {
    const int lines = static_cast<int>(operand.lines);
    const int box_lines = part_lines / options.peers;
    const auto map = [&](bool used, int box) {
      return used ? tensor_map(operand.memory(), Tile::panel_width, box, status, Tile::swizzled) : TensorMap{};
    };
    return {map(uses_whole_box(lines, box_lines), box_lines),
            map(uses_last_box(lines, box_lines), lines % box_lines),
            lines,
            box_lines,
            options.reuse,
            operand};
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

  WEFT_DEVICE void seek(const Member& member, std::int64_t tile, int k_block) {
    next_ = arguments_.operand.corner_of(member);
    next_.outer += own_first_line();
    row_of(next_) += static_cast<int>(tile) * part_rows;
    k_of(next_) += k_block * tile_k;
    const bool whole = !skips_rows || lines_left() >= arguments_.box_lines;
    map_ = whole ? &arguments_.whole_box : lines_left() > 0 ? &arguments_.last_box : nullptr;
  }

  // From all the peers together.
  WEFT_DEVICE int incoming_bytes() const {
    const int lines = skips_rows ? max(min(lines_left() + own_first_line(), Tile::lines), 0) : Tile::lines;
    return lines * Tile::line_length * bytes_of<Value>;
  }

  WEFT_DEVICE void fill(int stage, Barrier* full) {
    for_each_box([&](BoxCorner from, int line) {
      Value* to = stages_ + stage * Tile::size + (line + own_first_line()) * Tile::panel_width;
      if (peers_.count > 1) {
        tma_multicast(to, *map_, from, full, arguments_.reuse, peers_.mask);
      } else {
        tma_load(to, *map_, from, full, arguments_.reuse);
      }
    });
  }

  WEFT_DEVICE void load(int, bool) const {}
  WEFT_DEVICE void land(int, int) const {}

  // As fill, but only as far as the L2.
  WEFT_DEVICE void prefetch() {
    for_each_box([&](BoxCorner from, int) { tma_prefetch(*map_, from); });
  }

 private:
  static constexpr int tile_k = Tile::rows_are_lines ? Tile::line_length : Tile::lines;

  WEFT_DEVICE static int& row_of(BoxCorner& corner) { return Tile::rows_are_lines ? corner.outer : corner.inner; }
  WEFT_DEVICE static int& k_of(BoxCorner& corner) { return Tile::rows_are_lines ? corner.inner : corner.outer; }

  WEFT_HOST_DEVICE static bool uses_whole_box(int lines, int box_lines) {
    return lines >= (skips_rows ? box_lines : 1);
  }
  static bool uses_last_box(int lines, int box_lines) { return skips_rows && lines % box_lines != 0; }

  WEFT_DEVICE int own_first_line() const { return peers_.index * arguments_.box_lines; }
  WEFT_DEVICE int lines_left() const { return arguments_.lines - next_.outer; }

  // Calls function(corner, line) for this block's boxes of the next K block. The line counts through a stage's panels.
  template <class Function>
  WEFT_DEVICE void for_each_box(const Function& function) {
    constexpr int panels = Tile::rows_are_lines ? Tile::panels : Tile::panels / parts;
    constexpr int lines_apart = Tile::rows_are_lines ? part_lines : panels * Tile::lines;
    if (!skips_rows || map_ != nullptr) {
      WEFT_UNROLL
      for (int box = 0; box < parts * panels; ++box) {
        BoxCorner corner = next_;
        corner.inner += box % panels * Tile::panel_width;
        if constexpr (parts > 1) row_of(corner) += box / panels * static_cast<int>(arguments_.operand.half);
        function(corner, box % panels * Tile::lines + box / panels * lines_apart);
      }
    }
    k_of(next_) += tile_k;
  }

  const Arguments& arguments_;
  Value* stages_;
  Peers peers_;
  const TensorMap* map_ = nullptr;  // null if this block's part lies beyond the matrix
  BoxCorner next_{};
};

}  // namespace weft::detail
