// How a block's warps cover its tile with matrix atoms.
//
// An atom has a first and a second operand. If B is the first, the block computes the transposed product, and only
// this file and the block GEMM know.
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

// wgmma keeps only about 14 bits of a sum of fp8 products. So it is given short runs of K, whose sums are then added
// in float.
constexpr bool promotes(const Config& config, bool fp8) {
  return fp8 && config.instruction == Instruction::wgmma && !config.fast_math;
}

// A warp's position. Warps count along the first operand, then the second, then K.
struct WarpPlace {
  int first;
  int second;
  int k;
};

// One operand's side of a TiledAtom: a warp takes `repeats` atom tiles, `warps` apart.
template <class Tiled, bool IsFirst>
struct OperandShare {
  using Atom = typename Tiled::Atom;
  static constexpr bool is_first = IsFirst;
  static constexpr bool is_a = IsFirst != Tiled::swapped;
  static constexpr int rows = IsFirst ? Tiled::first_rows : Tiled::second_rows;
  static constexpr int tile_rows = IsFirst ? Atom::rows : Tiled::width;
  static constexpr int warps = IsFirst ? Tiled::first_warps : Tiled::second_warps;
  static constexpr int repeats = IsFirst ? Tiled::repeats : 1;
  static constexpr int k_steps = Tiled::k_steps;

  // (row, K) to (atom tile, K step, lane, value)
  template <Descriptor D>
  WEFT_HOST_DEVICE static constexpr auto fragments(const D& descriptor) {
    if constexpr (IsFirst) {
      return Atom::first(descriptor);
    } else {
      return Atom::template second<Tiled::width>(descriptor);
    }
  }

  WEFT_HOST_DEVICE static constexpr int first_tile(WarpPlace place) { return IsFirst ? place.first : place.second; }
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
  using Sum = SumOf<typename Atom::Value>;
  static constexpr Target target = config.target;
  static constexpr MainLoop main_loop = config.main_loop;
  static constexpr Staging c_staging = config.c_staging;
  static constexpr bool splits_k = SplitsK;
  static constexpr bool resumes = Resumes;
  static constexpr bool has_ring = holds_ring(config);
  static constexpr bool promoted = promotes(config, is_fp8<typename Atom::Value>);
  static constexpr bool scales_sums = config.scale_sums;
  static constexpr int ring = config.ring;
  static constexpr bool swapped = config.first_operand == FirstOperand::b;

  static constexpr int first_rows = swapped ? config.tile.n : config.tile.m;
  static constexpr int second_rows = swapped ? config.tile.m : config.tile.n;
  static constexpr int tile_k = config.tile.k;
  static constexpr int first_warps = swapped ? config.warps.n : config.warps.m;
  static constexpr int second_warps = swapped ? config.warps.m : config.warps.n;
  static constexpr int k_warps = config.warps.k;
  static constexpr int plane_warps = first_warps * second_warps;
  static constexpr int warps = plane_warps * k_warps;
  static constexpr int threads = warps * warp_size;

  // One warp's work in a K block: repeats x k_steps atoms of Atom::rows x width.
  static constexpr int repeats = first_rows / (first_warps * Atom::rows);
  static constexpr int width = second_rows / second_warps;
  static constexpr int k_steps = tile_k / (k_warps * Atom::k);
  static constexpr int sums = Atom::rows * width / warp_size;  // that a lane holds of one atom

  static_assert(repeats > 0 && first_rows % (first_warps * Atom::rows) == 0,
                "each warp needs a multiple of 16 rows of the first operand, or 32 under mfma_32x32");
  static_assert(width > 0 && second_rows % (second_warps * Atom::least_width) == 0,
                "each warp needs a multiple of 8 rows of the second operand, or of an MFMA's 16 or 32");
  static_assert(k_steps > 0 && tile_k % (k_warps * Atom::k) == 0,
                "each warp needs a multiple of 32 bytes of the tile's K, or 64 under mfma_16x16, or 16 under fma");
  static_assert(!Atom::asynchronous || (first_warps % warps_per_warpgroup == 0 && width <= 256),
                "wgmma needs a multiple of 4 warps along its first operand, and takes at most 256 rows of its second");

  using A = OperandShare<TiledAtom, !swapped>;
  using B = OperandShare<TiledAtom, swapped>;
  using Halved = TiledAtom<halved(config), Atom, SplitsK, Resumes>;
  using Accumulators = Array<Array<Sum, sums>, repeats>;

  WEFT_HOST_DEVICE static constexpr WarpPlace place(int warp) {
    const auto first = divide(warp, Constant<first_warps>{});
    const auto second = divide(first.quotient, Constant<second_warps>{});
    return {first.remainder, second.remainder, k_warps == 1 ? 0 : second.quotient};
  }
};

}  // namespace weft::detail
