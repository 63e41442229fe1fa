// How a shared feed fills K-major stages on AMD from an operand of 16 bits that is contiguous along its rows. LDS would
// give that operand's fragments an element at a time. So a thread loads vectors from a run of K, transposes them in its
// registers, and stores each row's run at once.
#pragma once

#include <cstdint>

#include <weft/arch/pairs.hpp>
#include <weft/feed/feed.hpp>
#include <weft/thread/threadwise_copy.hpp>

namespace weft::detail {

inline constexpr int transposed_rows = 8;  // of a vector

// The longest run with which the threads cover a tile evenly, or 0 if there is none.
constexpr int transposed_run(int rows, int k, int threads) {
  for (int run = 4; run > 1; run /= 2) {
    if (threads % (k / run) == 0 && rows % (threads / (k / run) * transposed_rows) == 0) return run;
  }
  return 0;
}

template <class Operand, class Tile, int Threads, int Ring>
class TransposingStageCopy {
  using Value = typename Operand::Value;
  static constexpr int run = transposed_run(Tile::outer, Tile::inner, Threads);
  static constexpr int runs = Tile::inner / run;  // Neighbouring threads take these, which spreads their stores.
  static constexpr int across = Threads / runs;
  static constexpr int passes = Tile::outer / (across * transposed_rows);

 public:
  using Arguments = Operand;
  static constexpr FeedTraits traits{
      .filler = Filler::ring,
      .loads = true,
      .needs = {.vector_bytes = 16, .buffer_outer = Operand::outer_of(Tile::inner)},
      .traffic = {.global_loads = passes * run, .shared_stores = passes * transposed_rows}};

  static Arguments arguments(const Operand& operand, FeedOptions, Status&) { return operand; }

  WEFT_DEVICE TransposingStageCopy(const Arguments& arguments, Value* stages, Peers)
      : operand_(arguments), stages_(stages) {}

  WEFT_DEVICE void seek(const Member& member, std::int64_t tile, int k_block) {
    member_ = member;
    next_ = {std::int64_t{k_block} * Tile::inner, tile * Tile::outer};
  }

  WEFT_DEVICE void load(int slot, bool wanted) {
    const auto source = narrowed(operand_, member_).template in_memory_order<16>(next_);
    const auto [vector, own_run] = divide(thread_index(), Constant<runs>{});
    WEFT_UNROLL
    for (int i = 0; i < passes * run; ++i) {
      ring_[slot][i] = load_if<Reuse::expected>(
          wanted, vector_window<transposed_rows>(source, own_run * run + i % run, vector + i / run * across));
    }
    next_.outer += Tile::inner;
  }

  WEFT_DEVICE void land(int stage, int slot) {
    const auto held = pinned(ring_[slot]);  // If the transposition moved up, its wait would leave no load in flight.
    const auto [vector, own_run] = divide(thread_index(), Constant<runs>{});
    WEFT_UNROLL
    for (int i = 0; i < passes * transposed_rows; ++i) {
      const int pass = i / transposed_rows;
      Fragment<Value, run> of_row{};
      WEFT_UNROLL
      for (int k = 0; k < run; k += 2) {
        const auto* pair = &held[pass * run + k];
        const int word = i % transposed_rows / 2;
        of_row.words[k / 2] = permute_bytes(pair[0].words[word], pair[1].words[word], i % 2 == 0 ? 0x5410 : 0x7632);
      }
      const auto tile =
          Tile::by_rows(stages_ + stage * Tile::size + Tile::corner_offset(pass * across * transposed_rows, 0));
      store(vector_window<run>(tile, vector * transposed_rows + i % transposed_rows, own_run), of_row);
    }
  }

 private:
  const Operand& operand_;
  Value* stages_;
  Member member_{};
  Origin next_{};
  Array<Array<Fragment<Value, transposed_rows>, passes * run>, Ring> ring_{};
};

}  // namespace weft::detail
