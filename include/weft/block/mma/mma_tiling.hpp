// How some warps cover a tile with matrix atoms. An MMA has a left and a right operand, lhs and rhs, and both are
// (rows, K).
#pragma once

#include <weft/arch/atoms.hpp>
#include <weft/block/tiles/register_tile.hpp>
#include <weft/core/interface/config.hpp>

namespace weft {

// A warp's position. Warps count along the left operand, then the right one, then K.
struct WarpPlace {
  int lhs;
  int rhs;
  int k;
};

namespace detail {

// One operand's side of a tiling: a warp takes `repeats` atom tiles, `warps` apart.
template <class TilingType, bool IsLhs>
struct OperandShare {
  using Tiling = TilingType;
  using Atom = typename Tiling::Atom;
  static constexpr bool is_lhs = IsLhs;
  static constexpr int rows = IsLhs ? Tiling::lhs_rows : Tiling::rhs_rows;
  static constexpr int tile_rows = IsLhs ? Atom::rows : Tiling::width;
  static constexpr int warps = IsLhs ? Tiling::lhs_warps : Tiling::rhs_warps;
  static constexpr int repeats = IsLhs ? Tiling::repeats : 1;
  static constexpr int k_steps = Tiling::k_steps;

  // (row, K) to (atom tile, K step, lane, value)
  template <Descriptor D>
  WEFT_HOST_DEVICE static constexpr auto fragments(const D& descriptor) {
    if constexpr (IsLhs) {
      return Atom::lhs(descriptor);
    } else {
      return Atom::template rhs<Tiling::width>(descriptor);
    }
  }

  WEFT_HOST_DEVICE static constexpr int first_tile(WarpPlace place) { return IsLhs ? place.lhs : place.rhs; }
};

// Calls function(repeat, step) for each of a warp's fragments in a K block.
template <class Share, class Function>
WEFT_DEVICE void for_each_fragment(const Function& function) {
  WEFT_UNROLL
  for (int step = 0; step < Share::k_steps; ++step) {
    WEFT_UNROLL
    for (int repeat = 0; repeat < Share::repeats; ++repeat) function(repeat, step);
  }
}

// In Tile and Warps, m is along the left operand and n along the right one.
template <class AtomType, Shape Tile, Shape Warps>
struct MmaTiling {
  using Atom = AtomType;
  using Accumulator = AccumulatorOf<typename Atom::Value>;

  static constexpr int lhs_rows = Tile.m;
  static constexpr int rhs_rows = Tile.n;
  static constexpr int tile_k = Tile.k;
  static constexpr int lhs_warps = Warps.m;
  static constexpr int rhs_warps = Warps.n;
  static constexpr int k_warps = Warps.k;
  static constexpr int k_slice_warps = lhs_warps * rhs_warps;
  static constexpr int warps = k_slice_warps * k_warps;
  static constexpr int threads = warps * warp_size;

  // One warp's work in a K block: repeats x k_steps atoms of Atom::rows x width.
  static constexpr int repeats = lhs_rows / (lhs_warps * Atom::rows);
  static constexpr int width = rhs_rows / rhs_warps;
  static constexpr int k_steps = tile_k / (k_warps * Atom::k);
  static constexpr int atom_accumulators = Atom::rows * width / warp_size;  // that a lane holds of one atom

  static_assert(repeats > 0 && lhs_rows % (lhs_warps * Atom::rows) == 0,
                "each warp needs a multiple of 16 rows of the left operand, or 32 under mfma_32x32");
  static_assert(width > 0 && rhs_rows % (rhs_warps * Atom::least_width) == 0,
                "each warp needs a multiple of 8 rows of the right operand, or of an MFMA's 16 or 32");
  static_assert(k_steps > 0 && tile_k % (k_warps * Atom::k) == 0,
                "each warp needs a multiple of 32 bytes of the tile's K, or 64 under mfma_16x16, or 16 under fma");
  static_assert(
      !Atom::asynchronous || (lhs_warps % warps_per_warpgroup == 0 && width <= 256),
      "wgmma needs a multiple of 4 warps along its left operand, and takes at most 256 rows of its right one");

  using Lhs = OperandShare<MmaTiling, true>;
  using Rhs = OperandShare<MmaTiling, false>;
  using Layout = RegisterLayout<typename Atom::AccumulatorLayout, lhs_rows, rhs_rows, lhs_warps, rhs_warps>;
  using Accumulators = RegisterTile<Accumulator, Layout>;

  WEFT_HOST_DEVICE static constexpr WarpPlace place(int warp) {
    const auto lhs = divide(warp, Constant<lhs_warps>{});
    const auto rhs = divide(lhs.quotient, Constant<rhs_warps>{});
    return {lhs.remainder, rhs.remainder, k_warps == 1 ? 0 : rhs.quotient};
  }
};

}  // namespace detail
}  // namespace weft
