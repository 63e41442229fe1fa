// How a shared feed fills its stages on NVIDIA if there is no TMA: by the block's threads.
#pragma once

#include <cstdint>
#include <utility>

#include <weft/block/blockwise_copy.hpp>
#include <weft/feed/feed.hpp>
#include <weft/operand/batched_and_grouped.hpp>

namespace weft::detail {

// cp.async where it can. Narrow vectors and element-wise operations must pass through registers, and wait there while
// a K block is multiplied.
template <class Operand, class Tile, int Threads, int Alignment>
class ThreadStageCopy {
  using Value = typename Operand::Value;
  template <int Bytes>
  using Copy = BlockwiseCopy<Threads, Tile::outer, Tile::inner,
                             decltype(std::declval<Operand>().template in_memory_order<Bytes>()),
                             decltype(Tile::in_memory_order(nullptr))>;

  static constexpr bool asynchronous = is_unchanged<Operand> && Copy<Alignment>::vector_bytes >= 4;
  static constexpr bool holds = !asynchronous && Copy<Alignment>::count <= 32;
  // An instance that takes any alignment still gives cp.async to whichever operand is aligned to this.
  static constexpr int better_alignment = 8;
  static constexpr bool may_do_better = is_plain<Operand> && !asynchronous;

 public:
  struct Arguments {
    Operand operand;
    bool better_aligned;
  };
  static constexpr FeedTraits traits{.filler = Filler::threads, .needs = {Copy<Alignment>::vector_bytes}};

  static Arguments arguments(const Operand& operand, FeedOptions, Status&) {
    if constexpr (may_do_better) {
      return {operand, operand.takes_vectors(better_alignment)};
    } else {
      return {operand, false};
    }
  }

  WEFT_DEVICE ThreadStageCopy(const Arguments& arguments, Value* stages, Peers)
      : arguments_(arguments), stages_(stages) {}

  WEFT_DEVICE void seek(const Member& member, std::int64_t tile, int k_block) {
    member_ = member;
    tile_ = tile;
    k_block_ = k_block;
    held_ = {};  // The compiler cannot see that the last tile's are dead, and would keep them through the epilogue.
  }

  WEFT_DEVICE void fill(int stage) {
    if constexpr (may_do_better) {
      if (better_aligned()) return copy_to<better_alignment>(stage).start();
    }
    if constexpr (asynchronous) {
      copy_to<Alignment>(stage).start();
    } else if constexpr (holds) {
      held_ = copy_to<Alignment>(stage).fetch();
    } else {
      copy_to<Alignment>(stage).copy(arguments_.operand.operation);
    }
  }

  WEFT_DEVICE void land(int stage, int) {
    if constexpr (holds) {
      if (!better_aligned()) copy_to<Alignment>(stage).deposit(held_, arguments_.operand.operation);
    }
    ++k_block_;
  }

 private:
  WEFT_DEVICE bool better_aligned() const {
    if constexpr (may_do_better && BatchedOrGrouped<Operand>) {
      return narrowed(arguments_.operand, member_).takes_vectors(better_alignment);
    } else {
      return arguments_.better_aligned;
    }
  }

  template <int Bytes>
  WEFT_DEVICE Copy<Bytes> copy_to(int stage) const {
    Copy<Bytes> copy(narrowed(arguments_.operand, member_).template in_memory_order<Bytes>(),
                     Tile::in_memory_order(stages_ + stage * Tile::size), thread_index());
    copy.move_source(Tile::k_major ? tile_ : k_block_, Tile::k_major ? k_block_ : tile_);
    return copy;
  }

  const Arguments& arguments_;
  Value* stages_;
  Member member_{};
  std::int64_t tile_ = 0;
  int k_block_ = 0;
  Array<typename Copy<Alignment>::Vector, holds ? Copy<Alignment>::count : 0> held_{};
};

}  // namespace weft::detail
