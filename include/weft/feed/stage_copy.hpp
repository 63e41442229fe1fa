// How a shared feed fills its stages on NVIDIA if there is no TMA: by the block's threads.
#pragma once

#include <cstdint>
#include <type_traits>
#include <utility>

#include <weft/block/blockwise_copy.hpp>
#include <weft/feed/feed.hpp>
#include <weft/operand/batched_and_grouped.hpp>

namespace weft::detail {

// cp.async where it can. Narrow vectors, element-wise operations and transposition must pass through registers, and
// wait there while a K block is multiplied.
template <class Operand, class Tile, int Threads, int Alignment, bool Transposes = false>
class ThreadStageCopy {
  using Value = typename Operand::Value;
  template <class From>
  using CopyFrom =
      BlockwiseCopy<Threads, Tile::outer, Tile::inner, From, decltype(Tile::in_memory_order(nullptr)), Transposes>;
  template <int Bytes>
  using Copy = CopyFrom<decltype(std::declval<Operand>().template in_memory_order<Bytes>())>;

  static constexpr bool asynchronous = is_unchanged<Operand> && Copy<Alignment>::vector_bytes >= 4 && !Transposes;
  static constexpr bool holds = !asynchronous && Copy<Alignment>::count <= 32;
  // An instance that takes any alignment still gives cp.async to whichever operand is aligned to this.
  static constexpr int better_alignment = 8;
  static constexpr bool may_do_better = is_plain<Operand> && !asynchronous && !Transposes;
  // The guards of a K block take more instructions than its copies, so one that lies inside the matrix has none.
  static constexpr bool skips_guards = is_plain<Operand> && row_run<Operand> == 0 && Alignment == 16;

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
    if constexpr (skips_guards) find_inside(narrowed(arguments_.operand, member));
    held_ = {};  // The compiler cannot see that the last tile's are dead, and would keep them through the epilogue.
  }

  WEFT_DEVICE void fill(int stage) {
    if constexpr (may_do_better) {
      if (better_aligned()) return copy_to<better_alignment>(stage).start();
    }
    if constexpr (skips_guards) {
      if (k_block_ < inside_end_) return start(copy_inside_to(stage));
    }
    start(copy_to<Alignment>(stage));
  }

  WEFT_DEVICE void land(int stage, int) {
    if constexpr (holds) {
      if (!better_aligned()) copy_to<Alignment>(stage).deposit(held_, arguments_.operand.operation);
    }
    ++k_block_;
  }

 private:
  WEFT_DEVICE void start(const auto& copy) {
    if constexpr (asynchronous) {
      copy.start();
    } else if constexpr (holds) {
      held_ = copy.fetch();
    } else {
      copy.copy(arguments_.operand.operation);
    }
  }

  WEFT_DEVICE void find_inside(const auto& matrix) {
    const std::int64_t top = tile_ * (Tile::k_major ? Tile::outer : Tile::inner);
    const bool has_rows = Tile::k_major ? top + Tile::outer <= matrix.outer : top + Tile::inner <= matrix.inner;
    inside_end_ =
        !has_rows ? 0 : static_cast<int>(Tile::k_major ? matrix.inner / Tile::inner : matrix.outer / Tile::outer);
    const std::int64_t k = std::int64_t{k_block_} * (Tile::k_major ? Tile::inner : Tile::outer);
    corner_ = pinned(Tile::k_major ? top * matrix.stride + k : k * matrix.stride + top);
  }

  WEFT_DEVICE auto copy_inside_to(int stage) {
    const auto& matrix = narrowed(arguments_.operand, member_);
    const std::int64_t stride = matrix.stride;
    const Value* first = matrix.data + corner_;
    corner_ += Tile::k_major ? Tile::inner : Tile::outer * stride;
    const auto tile = global_tensor<16>(first, strided(tuple(Constant<Tile::outer>{}, Constant<Tile::inner>{}),
                                                       tuple(Multiple<16 / bytes_of<Value>>{stride}, Constant<1>{})));
    return CopyFrom<std::remove_const_t<decltype(tile)>>(tile, Tile::in_memory_order(stages_ + stage * Tile::size),
                                                         thread_index());
  }

  WEFT_DEVICE bool better_aligned() const {
    if constexpr (may_do_better && BatchedOrGrouped<Operand>) {
      return narrowed(arguments_.operand, member_).takes_vectors(better_alignment);
    } else {
      return may_do_better && arguments_.better_aligned;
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
  int inside_end_ = 0;       // of the K blocks that need no guards
  std::int64_t corner_ = 0;  // where the next of those starts
  Array<typename Copy<Alignment>::Vector, holds ? Copy<Alignment>::count : 0> held_{};
};

}  // namespace weft::detail
