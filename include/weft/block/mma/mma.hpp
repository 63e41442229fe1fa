// The MMA for a kernel of one's own: wgmma, mma.sync or MFMA, by what the code is compiled for.
#pragma once

#include <type_traits>

#include <weft/arch/matrix_rules.hpp>
#include <weft/block/mma/tiled_mma.hpp>

namespace weft {

struct MmaOptions {
  // Multiplies float as tf32, and leaves the sums of fp8 to wgmma, which keeps only about 14 bits of them.
  bool fast_math = false;
};

namespace detail {

// It takes numbers, because the nvcc of CUDA 12.4 cannot spell a member of a template that is handed on a Shape.
template <class T, class U, int M, int N, int K, int WarpsM, int WarpsN, bool FastMath>
struct ChooseMma {
  static constexpr int k_bytes = K * bytes_of<T>;
  static constexpr int width = N / max(WarpsN, 1);
  static constexpr bool fits_wgmma = pass_has.wgmma && WarpsM % warps_per_warpgroup == 0 && width <= 256 &&
                                     (!is_int8<T> || width <= 32 || width % 16 == 0);
  static constexpr Instruction instruction = for_amd                                 ? Instruction::mfma_16x16
                                             : std::is_same_v<T, float> && !FastMath ? Instruction::fma
                                             : fits_wgmma                            ? Instruction::wgmma
                                                                                     : Instruction::mma_sync;
  static constexpr bool promotes = is_fp8<T> && instruction == Instruction::wgmma && !FastMath;

  // Only the first fault is reported, and the Mma then has a small shape that makes no more.
  static constexpr int fault = [] {
    const int threads = WarpsM * WarpsN * warp_size;
    if (!can_multiply<T, U, for_amd> || bytes_of<T> > 4) return 1;
    if (WarpsM < 1 || WarpsN < 1 || threads > 1024) return 2;
    if (M < 1 || M % (16 * WarpsM) != 0) return 3;
    if (N < 1 || N % ((for_amd ? 16 : 8) * WarpsN) != 0) return 4;
    if (K < 1 || k_bytes % (for_amd ? 64 : 32) != 0) return 5;
    constexpr int spare = 32;  // registers, for operands and addresses
    const int registers = for_amd ? min(256 + spare, 131072 / threads) : min(256, 65536 / threads);
    return M * N / threads > registers - spare ? 6 : 0;
  }();
  static_assert(fault != 1, "an Mma takes two of bf16, f16, float or int8, or any mix of one encoding's fp8 types");
  static_assert(fault != 2, "an Mma's WarpsM and WarpsN are at least 1, and together have at most 1024 threads");
  static_assert(fault != 3, "an Mma's Tile.m must be a multiple of 16 x WarpsM");
  static_assert(fault != 4, "an Mma's Tile.n must be a multiple of 8 x WarpsN, and of 16 x WarpsN on AMD");
  static_assert(fault != 5, "an Mma's Tile.k must be a multiple of 32 bytes, and of 64 on AMD");
  static_assert(fault != 6,
                "an Mma's Tile.m x Tile.n does not fit the registers of its warps: a lane can hold 224 accumulators, "
                "or 256 on AMD, and fewer if there are over 8 warps");

  using Atom = AtomFor<fault == 0 ? instruction : Instruction::mma_sync, T, U>;
  using Tiling = MmaTiling<Atom, fault == 0 ? Shape{M, N, K} : Shape{16, 16, 64},
                           fault == 0 ? Shape{WarpsM, WarpsN, 1} : Shape{1, 1, 1}>;
  using Type = TiledMma<Tiling, U, promotes ? Folding::promoted : Folding::none>;
};

}  // namespace detail

// A Tile.m x Tile.n accumulator in the registers of WarpsM x WarpsN consecutive warps, of which the first is a multiple
// of that number. The left operand is Tile.m x Tile.k elements of T, and the right one Tile.n x Tile.k of U. TiledMma
// has the functions.
template <class T, Shape Tile, int WarpsM, int WarpsN = 1, MmaOptions Options = MmaOptions{}, class U = T>
class Mma : public detail::ChooseMma<T, U, Tile.m, Tile.n, Tile.k, WarpsM, WarpsN, Options.fast_math>::Type {
  // Mma is no alias of this, because nvcc would lose a Shape{...} that is given to it inside another template.
  using Base = typename detail::ChooseMma<T, U, Tile.m, Tile.n, Tile.k, WarpsM, WarpsN, Options.fast_math>::Type;

 public:
  using Base::Base;
};

}  // namespace weft
