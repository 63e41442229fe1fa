// What a user may say about a GEMM instance. Whatever is left at 0 or `automatic` is derived.
#pragma once

#include <cstdint>

#include <weft/core/qualifiers.hpp>

namespace weft {

enum class Target : std::uint8_t {
  automatic,  // sm90 if the translation unit is compiled for it, and else the vendor's oldest
  sm80,       // runs on every later NVIDIA GPU too
  sm90,       // Hopper alone, and only if compiled for sm_90a
  gfx90a,     // runs on gfx942 and gfx950 too
  gfx942,     // gfx90a with the FNUZ encoding of fp8. Its other kernels run on gfx950 too.
  sm89,       // sm80 with fp8. It runs on Ada and on every later GPU.
  // sm89 with TMA, clusters and 227 KB of shared memory: Hopper without sm_90a, and sm_100 to sm_110
  sm90_plain,
  sm120,   // the same with 99 KB, so it runs on every GPU from Hopper on
  gfx950,  // 160 KB of shared memory, and the OCP encoding of fp8
};

// The way between global memory and the matrix unit's registers.
enum class Staging : std::uint8_t { automatic, shared, direct };

// fma is for exact float on NVIDIA, whose tensor cores take only tf32. split_float is as accurate, and gives wgmma
// each float as three bf16s.
enum class Instruction : std::uint8_t { automatic, mma_sync, wgmma, mfma_16x16, mfma_32x32, fma, split_float };

enum class MainLoop : std::uint8_t { automatic, multistage, warp_specialised };

// An MMA's two operands differ. Only the first (the left one) can come from registers under wgmma. A lane's
// neighbouring accumulators run along the second, which on NVIDIA can be as narrow as 8 rows.
enum class FirstOperand : std::uint8_t { automatic, a, b };

struct Shape {
  int m = 0;
  int n = 0;
  int k = 0;

  friend bool operator==(const Shape&, const Shape&) = default;
};

// Designated initialisers fix the order of these members, so new ones go at the end.
struct Config {
  Shape tile = {128, 128, 64};  // what a block multiplies in one step of its main loop
  Staging b_staging = Staging::automatic;
  int stages = 0;  // K blocks that shared memory holds
  int ring = 0;    // K blocks that a direct operand holds in registers; on AMD a shared one too
  Target target = Target::automatic;
  Shape warps = {};  // how the multiplying warps divide the tile
  Staging a_staging = Staging::automatic;
  Staging c_staging = Staging::automatic;
  Instruction instruction = Instruction::automatic;
  MainLoop main_loop = MainLoop::automatic;
  FirstOperand first_operand = FirstOperand::automatic;
  int alignment = 16;       // bytes to which the rows of A and B must be aligned
  int resident_blocks = 1;  // blocks that must fit on a multiprocessor together

  // The schedule. These are arguments of the kernel: configs that differ only here share their code.
  Shape cluster = {1, 1, 1};  // blocks along m and n share operands by multicast, and blocks along k split K
  int band = 0;               // rows of tiles that are visited together, so that the L2 holds what they share
  bool stream_k = false;      // divide the last tiles' K blocks evenly over the GPU, through the workspace
  bool realign = false;       // copy an A or B that is not aligned enough to the workspace first

  // Multiplies float as tf32, and leaves the accumulators of fp8 to wgmma, which keeps only about 14 bits of them.
  // Beside an A of fp8, it also rounds a quantised B's weights to e4m3.
  bool fast_math = false;

  // Applies a quantised B's scales to the accumulators of each group, and not to its elements. That is less work if the
  // tile has few rows, and spares B one rounding.
  bool scale_sums = false;

  // Also of the schedule: so many blocks share each tile's K, and a second kernel adds their sums in the workspace.
  int split_k = 1;

  friend bool operator==(const Config&, const Config&) = default;
};

namespace detail {

WEFT_HOST_DEVICE constexpr bool is_amd(Target target) {
  return target == Target::gfx90a || target == Target::gfx942 || target == Target::gfx950;
}

}  // namespace detail
}  // namespace weft
