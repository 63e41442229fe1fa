// How a block's warps cover its tile with matrix atoms.
//
// An MMA has a left and a right operand, lhs and rhs; Config::first_operand names the left. If that is B, the block
// computes the transposed product, and only this file and the block GEMM know.
#pragma once

#include <type_traits>

#include <weft/arch/atoms.hpp>
#include <weft/core/config.hpp>

namespace weft::detail {

constexpr bool has_direct_feed(const Config& config) {
  return config.a_staging == Staging::direct || config.b_staging == Staging::direct;
}

// Whether the multiplying warps load anything into a ring. A quantised B's scales need one under either staging.
constexpr bool holds_ring(const Config& config) { return has_direct_feed(config) || (!for_amd && config.ring > 1); }

// The config whose tile is what a gated one stores.
constexpr Config halved(Config config) {
  config.tile.n /= 2;
  return config;
}

// wgmma accumulates fp8 products with only about 14 bits. So it is given short runs of K, whose results are promoted:
// they are added to the accumulators in float.
constexpr bool promotes(const Config& config, bool fp8) {
  return fp8 && config.instruction == Instruction::wgmma && !config.fast_math;
}

// A warp's position. Warps count along the left operand, then the right one, then K.
struct WarpPlace {
  int lhs;
  int rhs;
  int k;
};

// One operand's side of a TiledAtom: a warp takes `repeats` atom tiles, `warps` apart.
template <class Tiled, bool IsLhs>
struct OperandShare {
  using Atom = typename Tiled::Atom;
  static constexpr bool is_lhs = IsLhs;
  static constexpr bool is_a = IsLhs != Tiled::swapped;
  static constexpr int rows = IsLhs ? Tiled::lhs_rows : Tiled::rhs_rows;
  static constexpr int tile_rows = IsLhs ? Atom::rows : Tiled::width;
  static constexpr int warps = IsLhs ? Tiled::lhs_warps : Tiled::rhs_warps;
  static constexpr int repeats = IsLhs ? Tiled::repeats : 1;
  static constexpr int k_steps = Tiled::k_steps;

  // (row, K) to (atom tile, K step, lane, value)
  template <Descriptor D>
  WEFT_HOST_DEVICE static constexpr auto fragments(const D& descriptor) {
    if constexpr (IsLhs) {
      return Atom::lhs(descriptor);
    } else {
      return Atom::template rhs<Tiled::width>(descriptor);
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

// Every member of `config` but the stages is resolved. Unless SplitsK, a tile is never shared between blocks.
// Resumes says that the pipeline gives the epilogue time during the next tile.
template <Config config, class AtomType, bool SplitsK, bool Resumes = false>
struct TiledAtom {
  using Atom = AtomType;
  using Accumulator = AccumulatorOf<typename Atom::Value>;
  static constexpr Target target = config.target;
  static constexpr MainLoop main_loop = config.main_loop;
  static constexpr Staging c_staging = config.c_staging;
  static constexpr bool splits_k = SplitsK;
  static constexpr bool resumes = Resumes;
  static constexpr bool has_ring = holds_ring(config);
  static constexpr bool promoted = promotes(config, is_fp8<typename Atom::Value>);
  static constexpr bool scales_accumulators = config.scale_sums;
  static constexpr int ring = config.ring;
  static constexpr bool swapped = config.first_operand == FirstOperand::b;

  static constexpr int lhs_rows = swapped ? config.tile.n : config.tile.m;
  static constexpr int rhs_rows = swapped ? config.tile.m : config.tile.n;
  static constexpr int tile_k = config.tile.k;
  static constexpr int lhs_warps = swapped ? config.warps.n : config.warps.m;
  static constexpr int rhs_warps = swapped ? config.warps.m : config.warps.n;
  static constexpr int k_warps = config.warps.k;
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

  using A = OperandShare<TiledAtom, !swapped>;
  using B = OperandShare<TiledAtom, swapped>;
  using Halved = TiledAtom<halved(config), Atom, SplitsK, Resumes>;
  using Accumulators = Array<Array<Accumulator, atom_accumulators>, repeats>;

  WEFT_HOST_DEVICE static constexpr WarpPlace place(int warp) {
    const auto lhs = divide(warp, Constant<lhs_warps>{});
    const auto rhs = divide(lhs.quotient, Constant<rhs_warps>{});
    return {lhs.remainder, rhs.remainder, k_warps == 1 ? 0 : rhs.quotient};
  }
};

}  // namespace weft::detail
