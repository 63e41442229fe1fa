// How a shared feed fills its stages on AMD, which has no asynchronous copy: through a ring of registers.
//
// Loads complete in order. If this ring were shallower than a direct operand's, waiting for it would drain that one.
#pragma once

#include <cstdint>
#include <type_traits>

#include <weft/feed/stage_copy.hpp>

namespace weft::detail {

template <class Operand, class Tile, int Threads, int Alignment, int Ring>
class RegisterStageCopy {
  using Value = typename Operand::Value;
  static constexpr bool buffered = reads_by_buffers<Operand, Alignment>;
  using Source = decltype(std::declval<Operand>().template in_memory_order<Alignment>(start_at<buffered>(0, 0)));
  using Copy = BlockwiseCopy<Threads, Tile::outer, Tile::inner, Source, decltype(Tile::in_memory_order(nullptr))>;

 public:
  using Arguments = Operand;
  static constexpr FeedTraits traits{
      .filler = Filler::ring,
      .loads = true,
      .needs = {.vector_bytes = Copy::vector_bytes, .buffer_outer = buffered ? Operand::outer_of(Tile::outer) : 0},
      .traffic = {.global_loads = Copy::count, .shared_stores = Copy::count}};

  static Arguments arguments(const Operand& operand, FeedOptions, Status&) { return operand; }

  WEFT_DEVICE RegisterStageCopy(const Arguments& arguments, Value* stages, Peers)
      : operand_(arguments), stages_(stages) {}

  WEFT_DEVICE void seek(const Member& member, std::int64_t tile, int k_block) {
    member_ = member;
    tile_ = tile;
    newest_ = k_block;
    oldest_ = k_block;
    source_ = source_at(0);
  }

  WEFT_DEVICE void load(int slot, bool wanted) { ring_[slot] = copy_of(newest_++, 0).fetch(wanted); }
  WEFT_DEVICE void land(int stage, int slot) { copy_of(oldest_++, stage).deposit(ring_[slot], operand_.operation); }

 private:
  // These count in tiles.
  WEFT_DEVICE std::int64_t down(int k_block) const { return Tile::k_major ? tile_ : k_block; }
  WEFT_DEVICE std::int64_t along(int k_block) const { return Tile::k_major ? k_block : tile_; }

  WEFT_DEVICE Source source_at(int k_block) const {
    return narrowed(operand_, member_)
        .template in_memory_order<Alignment>(
            start_at<buffered>(down(k_block) * Tile::outer, along(k_block) * Tile::inner));
  }

  // A buffer has 32-bit offsets, so it spans only the tile's range of the outer dimension. If that dimension is K, each
  // K block needs a new buffer.
  WEFT_DEVICE Copy copy_of(int k_block, int stage) const {
    constexpr bool rebases = buffered && !Tile::k_major;
    // Narrow vectors have too many masks to hold them all through the main loop.
    const int thread = buffered ? thread_index() : fresh_thread_index();
    Copy copy(rebases ? source_at(k_block) : source_, Tile::in_memory_order(stages_ + stage * Tile::size), thread);
    if constexpr (!rebases) copy.move_source(buffered ? 0 : down(k_block), along(k_block));
    return copy;
  }

  const Operand& operand_;
  Value* stages_;
  Source source_{};
  Member member_{};
  std::int64_t tile_ = 0;
  int newest_ = 0;  // K blocks
  int oldest_ = 0;
  Array<Array<typename Copy::Vector, Copy::count>, Ring> ring_{};
};

}  // namespace weft::detail
