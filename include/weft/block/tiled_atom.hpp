// How the gridwise GEMM's warps cover its tile: an MmaTiling, and what the Config says to the parts around it.
//
// Config::first_operand names the MMA's left operand. If that is B, the block
// computes the transposed product, and only this file and the block GEMM know.
#pragma once

#include <cstdint>

#include <weft/block/mma/mma_tiling.hpp>
#include <weft/block/mma/widths.hpp>
#include <weft/block/tiles/tile_at.hpp>
#include <weft/core/interface/config.hpp>

namespace weft::detail {

constexpr bool has_direct_feed(const Config& config) {
  return config.a_staging == Staging::direct || config.b_staging == Staging::direct;
}

// Whether the multiplying warps load anything into a ring. A quantised B's scales need one under either staging.
constexpr bool holds_ring(const Config& config) { return has_direct_feed(config) || (!for_amd && config.ring > 1); }

// The config whose tile is a tile's part of one of so many ranges of B's columns.
constexpr Config one_range_of(Config config, int ranges) {
  config.tile.n /= ranges;
  return config;
}

// wgmma accumulates fp8 products with only about 14 bits. So it is given short runs of K, whose results are promoted:
// they are added to the accumulators in float.
constexpr bool promotes(const Config& config, bool fp8) {
  return fp8 && config.instruction == Instruction::wgmma && !config.fast_math;
}

// Whether a kernel chooses wgmma's width as it runs: for a tile that its group does not fill, or also for all tiles.
enum class Narrowing : std::uint8_t { none, last_tiles, tiles };

// One operand's share of a tiling, which knows whether it is A or B.
template <class Share, bool IsA>
struct NamedShare : Share {
  static constexpr bool is_a = IsA;
};

// A tile or its warps, with m along the MMA's left operand.
constexpr Shape from_lhs(Shape shape, const Config& config) {
  return config.first_operand == FirstOperand::b ? Shape{shape.n, shape.m, shape.k} : shape;
}

// Every member of `config` but the stages is resolved. Unless SharesTiles, a tile is never shared between blocks.
// Resumes says that the pipeline gives the epilogue time during the next tile.
template <Config config, class AtomType, bool SharesTiles, bool Resumes = false, Narrowing Narrows = Narrowing::none>
struct TiledAtom : MmaTiling<AtomType, from_lhs(config.tile, config), from_lhs(config.warps, config)> {
  using Tiling = MmaTiling<AtomType, from_lhs(config.tile, config), from_lhs(config.warps, config)>;
  static constexpr Target target = config.target;
  static constexpr bool has_tma = config.main_loop == MainLoop::warp_specialised;
  static constexpr Staging c_staging = config.c_staging;
  static constexpr bool shares_tiles = SharesTiles;
  static constexpr bool resumes = Resumes;
  static constexpr Narrowing narrowing = Narrows;
  // wgmma has fewer widths for integers, and a step of 8 matters little to a wide tile.
  static constexpr int width_step = Narrows == Narrowing::none                                 ? 0
                                    : is_int8<typename AtomType::Value> || Tiling::width > 128 ? 16
                                                                                               : 8;
  // The lists have a kernel that is 64 wide for either first operand, and for B one that is 128 wide too.
  static constexpr Widths widths{Tiling::width, width_step,
                                 Tiling::width <= 64                       ? 0
                                 : config.first_operand == FirstOperand::b ? Tiling::width / 2
                                                                           : 64};
  static constexpr bool has_ring = holds_ring(config);
  static constexpr bool promoted = promotes(config, is_fp8<typename AtomType::Value>);
  static constexpr bool scales_accumulators = config.scale_sums;
  static constexpr int ring = config.ring;
  static constexpr bool swapped = config.first_operand == FirstOperand::b;

  using A = NamedShare<OperandShare<Tiling, !swapped>, true>;
  using B = NamedShare<OperandShare<Tiling, swapped>, false>;
  template <int Ranges>
  using OneRange = TiledAtom<one_range_of(config, Ranges), AtomType, SharesTiles, Resumes>;

  // Where the accumulators of a tile of C lie, if its rows are those of the MMA's left operand.
  WEFT_HOST_DEVICE static constexpr TileAt tile_at(std::int64_t m, std::int64_t n) {
    return {swapped ? n : m, swapped ? m : n};
  }
};

}  // namespace weft::detail
