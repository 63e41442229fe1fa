// A lane's place in an operand that is fed directly. It stands on the lane's first fragment of one K block.
#pragma once

#include <cstdint>
#include <type_traits>

#include <weft/block/operand.hpp>
#include <weft/block/tiled_atom.hpp>

namespace weft::detail {

// Each lane steps its own 64-bit offset.
template <class Tiled, class Share, class Operand, int Alignment>
class SteppedCursor {
 public:
  using Source = Window<decltype(std::declval<Operand>().template fragments<Alignment, Share>())>;
  static constexpr int buffer_lines = 0;

  SteppedCursor() = default;
  WEFT_DEVICE SteppedCursor(const Operand& operand, WarpPlace place, std::int64_t tile, int k_block)
      : window_(operand.template fragments<Alignment, Share>(),
                tile * (Share::repeats * Share::warps) + Share::first_tile(place),
                std::int64_t{k_block} * block_steps + place.k * Tiled::k_steps, lane_index()) {}

  WEFT_DEVICE const Source& window() const { return window_; }
  WEFT_DEVICE void advance() { window_.step(0, block_steps, 0); }

 private:
  static constexpr int block_steps = Tiled::k_warps * Tiled::k_steps;

  Source window_;
};

// Each K block of a tile gets a buffer that starts there. Scalar registers move it, and the lanes' offsets stay.
template <class Tiled, class Share, class Operand, int Alignment>
class RebasedCursor {
 public:
  using Source = Window<decltype(std::declval<Operand>().template fragments<Alignment, Share>(Origin{}))>;
  static constexpr int buffer_lines = Operand::lines_of(Share::rows);

  RebasedCursor() = default;
  WEFT_DEVICE RebasedCursor(const Operand& operand, WarpPlace place, std::int64_t tile, int k_block)
      : operand_(&operand), place_(place), origin_{tile * Share::rows, std::int64_t{k_block} * Tiled::tile_k} {}

  WEFT_DEVICE Source window() const {
    return Source(operand_->template fragments<Alignment, Share>(origin_), Share::first_tile(place_),
                  place_.k * Tiled::k_steps, lane_index());
  }
  WEFT_DEVICE void advance() { origin_.element += Tiled::tile_k; }

 private:
  const Operand* operand_ = nullptr;
  WarpPlace place_{};
  Origin origin_{};
};

// A lane's fragment is one vector only if K is contiguous.
template <class Tiled, class Share, class Operand, int Alignment>
using FragmentCursor = std::conditional_t<reads_by_buffers<Operand, Alignment> && Operand::rows_are_lines,
                                          RebasedCursor<Tiled, Share, Operand, Alignment>,
                                          SteppedCursor<Tiled, Share, Operand, Alignment>>;

}  // namespace weft::detail
