// How a shared feed fills its stages on AMD, which has no asynchronous copy: through a ring of registers.
//
// Loads complete in order. If this ring were shallower than a direct operand's, waiting for it would drain that one.
#pragma once

#include <cstdint>
#include <type_traits>

#include <weft/block/stage_copy.hpp>

namespace weft::detail {

template <class Operand, class Tile, int Threads, int Alignment, int Ring>
class RegisterStageCopy {
  using Value = typename Operand::Value;
  static constexpr bool buffered = reads_by_buffers<Operand, Alignment>;

 public:
  using Arguments = Operand;
  static constexpr int max_peers = 1;

  static Arguments arguments(const Operand& operand, FeedOptions, Status&) { return operand; }

  WEFT_DEVICE RegisterStageCopy(const Arguments& arguments, Value* stages, Peers)
      : operand_(arguments), stages_(stages) {}

  WEFT_DEVICE void seek(std::int64_t tile, int k_block) { tile_ = tile, newest_ = k_block, oldest_ = k_block; }
  WEFT_DEVICE void fill(int, Barrier*) const {}
  WEFT_DEVICE void load(int slot, bool wanted) { ring_[slot] = copy_of(newest_++, 0).fetch(wanted); }
  WEFT_DEVICE void land(int stage, int slot) { copy_of(oldest_++, stage).deposit(ring_[slot], operand_.operation); }

 private:
  using Source = std::conditional_t<buffered, decltype(std::declval<Operand>().template by_lines<Alignment>(Origin{})),
                                    decltype(std::declval<Operand>().template by_lines<Alignment>())>;
  using Copy = BlockwiseCopy<Threads, Tile::lines, Tile::line_length, Source, decltype(Tile::by_lines(nullptr))>;

  WEFT_DEVICE Copy copy_of(std::int64_t k_block, int stage) const {
    const std::int64_t down = Tile::rows_are_lines ? tile_ : k_block;
    const std::int64_t along = Tile::rows_are_lines ? k_block : tile_;
    const auto to = Tile::by_lines(stages_ + stage * Tile::size);
    if constexpr (buffered) {
      return {operand_.template by_lines<Alignment>(Origin{down * Tile::lines, along * Tile::line_length}), to,
              thread_index()};
    } else {
      Copy copy(operand_.template by_lines<Alignment>(), to, thread_index());
      copy.move_source(down, along);
      return copy;
    }
  }

  const Operand& operand_;
  Value* stages_;
  std::int64_t tile_ = 0;
  int newest_ = 0;  // K blocks
  int oldest_ = 0;
  Array<Array<typename Copy::Vector, Copy::count>, Ring> ring_{};

 public:
  static constexpr int vectors = Copy::count;
  static constexpr Needs needs() { return {Copy::vector_bytes, false, buffered ? Operand::lines_of(Tile::lines) : 0}; }
};

}  // namespace weft::detail
