// The two ways in which a shared feed fills a stage: by the block's threads, or by TMA.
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

template <class Operand, class Tile, int Threads, int Alignment>
class ThreadStageCopy {
  using Value = typename Operand::Value;
  using Copy = BlockwiseCopy<Threads, Tile::lines, Tile::line_length,
                             decltype(std::declval<Operand>().template by_lines<Alignment>()),
                             decltype(Tile::by_lines(nullptr))>;

 public:
  using Arguments = Operand;
  static constexpr int max_peers = 1;
  static constexpr Needs needs() { return {Copy::vector_bytes}; }

  static Arguments arguments(const Operand& operand, FeedOptions, Status&) { return operand; }

  WEFT_DEVICE ThreadStageCopy(const Arguments& arguments, Value* stages, Peers)
      : operand_(arguments), stages_(stages) {}

  WEFT_DEVICE void seek(std::int64_t tile, int k_block) {
    copy_ = Copy(operand_.template by_lines<Alignment>(), Tile::by_lines(stages_), thread_index());
    move(tile, k_block);
  }

  WEFT_DEVICE void fill(int stage, Barrier*) {
    const Copy copy = copy_.to(stages_ + stage * Tile::size);
    if constexpr (std::is_same_v<typename Operand::Operation, Identity>) {
      copy.start();
    } else {
      copy.copy(operand_.operation);
    }
    move(0, 1);
  }

 private:
  WEFT_DEVICE void move(std::int64_t tiles, int k_blocks) {
    copy_.move_source(Tile::rows_are_lines ? tiles : k_blocks, Tile::rows_are_lines ? k_blocks : tiles);
  }

  const Operand& operand_;
  Value* stages_;
  Copy copy_;
};

// The whole producer warp calls these, so that their arithmetic stays in uniform registers. One lane starts the copies.
template <class Operand, class Tile>
class TmaStageCopy {
  using Value = typename Operand::Value;
  static_assert(!Operand::packed && std::is_same_v<typename Operand::Operation, Identity>,
                "TMA can neither unpack B nor apply an element-wise operation: use the multistage main loop");
  static_assert(Tile::lines <= tma_max_box, "TMA copies at most 256 lines at once");

 public:
  struct Arguments {
    TensorMap map;
    int box_lines;  // 0 if the operand is empty
    Reuse reuse;
  };
  // Each peer's part must be a whole period of the swizzle.
  static constexpr int max_peers = gcd(Tile::lines / 8, max_cluster_blocks);
  static constexpr Needs needs() { return {.tma = true}; }

  static Arguments arguments(const Operand& operand, FeedOptions options, Status& status) {
    const int box_lines = operand.memory().empty() ? 0 : Tile::lines / options.peers;
    return {tensor_map(operand.memory(), Tile::panel_width, box_lines, status), box_lines, options.reuse};
  }

  WEFT_DEVICE TmaStageCopy(const Arguments& arguments, Value* stages, Peers peers)
      : arguments_(arguments), stages_(stages), peers_(peers) {}

  WEFT_DEVICE void warm_up() const {
    if (arguments_.box_lines > 0) prefetch_tensor_map(arguments_.map);
  }

  WEFT_DEVICE void seek(std::int64_t tile, int k_block) {
    line_ = static_cast<int>(Tile::rows_are_lines ? tile : k_block) * Tile::lines + own_first_line();
    element_ = static_cast<int>(Tile::rows_are_lines ? k_block : tile) * Tile::line_length;
  }

  WEFT_DEVICE void fill(int stage, Barrier* full) {
    if (elect_one()) {
      WEFT_UNROLL
      for (int panel = 0; panel < Tile::panels; ++panel) {
        Value* to = stages_ + stage * Tile::size + (panel * Tile::lines + own_first_line()) * Tile::panel_width;
        const int element = element_ + panel * Tile::panel_width;
        if (peers_.count > 1) {
          tma_multicast(to, arguments_.map, element, line_, full, arguments_.reuse, peers_.mask);
        } else {
          tma_load(to, arguments_.map, element, line_, full, arguments_.reuse);
        }
      }
    }
    advance();
  }

  // As fill, but only as far as the L2.
  WEFT_DEVICE void prefetch() {
    if (elect_one()) {
      WEFT_UNROLL
      for (int panel = 0; panel < Tile::panels; ++panel) {
        tma_prefetch(arguments_.map, element_ + panel * Tile::panel_width, line_);
      }
    }
    advance();
  }

 private:
  WEFT_DEVICE int own_first_line() const { return peers_.index * arguments_.box_lines; }

  WEFT_DEVICE void advance() {
    if constexpr (Tile::rows_are_lines) {
      element_ += Tile::line_length;
    } else {
      line_ += Tile::lines;
    }
  }

  const Arguments& arguments_;
  Value* stages_;
  Peers peers_;
  int line_ = 0;
  int element_ = 0;
};

}  // namespace weft::detail
