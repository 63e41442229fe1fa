// The feed that goes through shared memory.
#pragma once

#include <type_traits>

#include <weft/block/mma/mma_operands.hpp>
#include <weft/feed/producer_stage_copy.hpp>
#include <weft/feed/register_stage_copy.hpp>
#include <weft/feed/transposing_stage_copy.hpp>

namespace weft::detail {

template <class Side, class Operand = typename Side::Operand>
inline constexpr bool transposes_in_registers =
    reads_by_buffers<Operand, Side::alignment> && !Operand::k_major && is_half<typename Side::Value> &&
    transposed_run(Side::rows, Side::k, Side::threads) > 0;

// A transposed operand of wgmma must start at the start of a panel, and so must each run of rows.
template <class Side, class Operand = typename Side::Operand,
          bool KMajor = Operand::k_major || transposes_in_registers<Side>>
using StageTile =
    SwizzledLayout<typename Side::Value, Side::rows, Side::k, KMajor,
                   KMajor ? 0
                          : gcd(Side::Tiled::Atom::asynchronous && !Side::Share::is_lhs ? Side::Tiled::width : 0,
                                row_run<Operand>)>;

template <class Operand, class Tile, int Threads, int Alignment, int Ring>
using RingStageCopy =
    std::conditional_t<Tile::k_major == Operand::k_major, RegisterStageCopy<Operand, Tile, Threads, Alignment, Ring>,
                       TransposingStageCopy<Operand, Tile, Threads, Ring>>;

template <class Tiled, class Operand, int Alignment, class Tile>
using StageCopy =
    std::conditional_t<Tiled::has_tma, ProducerStageCopy<Operand, Tile>,
                       std::conditional_t<for_amd, RingStageCopy<Operand, Tile, Tiled::threads, Alignment, Tiled::ring>,
                                          ThreadStageCopy<Operand, Tile, Tiled::threads, Alignment>>>;

// A copy's traits, and what the feed around it adds.
constexpr FeedTraits staged(FeedTraits copy, int stage_bytes, int shared_loads, bool needs_fence) {
  copy.stage_bytes = stage_bytes;
  copy.traffic.shared_loads = shared_loads;
  copy.needs_fence = needs_fence;
  return copy;
}

template <class Side, class Tile = StageTile<Side>,
          class Copy = StageCopy<typename Side::Tiled, typename Side::Operand, Side::alignment, Tile>>
class SharedFeed : public Copy {
  using Value = typename Side::Value;
  using Share = typename Side::Share;
  static constexpr bool by_wgmma = Share::Atom::asynchronous;
  static_assert(!by_wgmma || Tile::k_major || is_half<Value>,
                "wgmma takes 8-bit and float operands only if they are contiguous along K");

  // Unless the stage is K-major, AMD reads a fragment's elements one by one.
  static constexpr int elements = Share::repeats * Share::tile_rows * Share::k_steps * Share::Atom::k / warp_size;
  static constexpr int shared_loads = Tile::k_major ? elements * bytes_of<Value> / 16 : elements;

 public:
  static constexpr FeedTraits traits = staged(Copy::traits, Tile::size* bytes_of<Value>, shared_loads, !by_wgmma);

  WEFT_DEVICE SharedFeed(const typename Copy::Arguments& arguments, Value* stages, Peers peers, WarpPlace)
      : Copy(arguments, stages, peers), stages_(stages) {}

  WEFT_DEVICE void seek(const Work& work) { Copy::seek(work.member, Side::tile(work), work.first_k_block); }

  WEFT_DEVICE UnfencedTile<Tile> fragments(int stage, int) const {
    if constexpr (InStrips<typename Side::Operand>) return {stages_ + stage * Copy::stage_size()};
    return {stages_ + stage * Tile::size};
  }

 private:
  Value* stages_;
};

}  // namespace weft::detail
