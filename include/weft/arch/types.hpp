// The vocabulary that every back end shares.
#pragma once

#include <cstdint>

#include <weft/arch/targets.hpp>
#include <weft/core/array.hpp>
#include <weft/core/box.hpp>
#include <weft/core/buffer.hpp>
#include <weft/core/interface/config.hpp>

namespace weft {

// An mbarrier, in shared memory. On AMD it is a counter.
struct alignas(8) Barrier {
  std::uint64_t state;
};

}  // namespace weft

namespace weft::detail {

inline constexpr int warps_per_warpgroup = 4;

// The swizzle of TMA and wgmma is a function of the address, and repeats after this many bytes.
inline constexpr int shared_alignment = 1024;

// The registers of one access. An access of under 4 bytes uses the low bits, and a load zeroes the others.
template <int Bytes>
using Words = Array<std::uint32_t, (Bytes + 3) / 4>;

// Whether data will be wanted again.
enum class Reuse : std::uint8_t { expected, none };

// The instructions with which a warp moves one K block.
struct Traffic {
  int global_loads = 0;
  int shared_stores = 0;
  int shared_loads = 0;

  friend constexpr Traffic operator+(Traffic a, Traffic b) {
    return {a.global_loads + b.global_loads, a.shared_stores + b.shared_stores, a.shared_loads + b.shared_loads};
  }
};

// A block has 16 hardware barriers: sync_block's, one for the multiplying warps, some for the groups of warps that
// store together, and those of NamedBarrier. The gridwise GEMM has no NamedBarrier, so there the groups may take the
// rest.
inline constexpr int multipliers_barrier = 1;
inline constexpr int first_group_barrier = 2;
inline constexpr int first_named_barrier = 8;
inline constexpr int named_barriers = 8;

// An encoded TensorMapSpec. A kernel must use it where it lies in its arguments, or where rewrite_tensor_map put it.
struct alignas(64) TensorMap {
  std::uint64_t opaque[16];
};

inline constexpr int tma_alignment = 16;
inline constexpr int tma_max_box = 256;
// Coordinates are 32-bit, and must stay so for the tiles of a cluster that overhang the matrix.
inline constexpr std::int64_t tma_max_extent = (std::int64_t{1} << 31) - 8192;
inline constexpr std::int64_t tma_max_stride_bytes = (std::int64_t{1} << 40) - tma_alignment;

// For images of two dimensions: the corners of im2col mode's window, its steps, and the shifts.
inline constexpr int im2col_least_corner = -128;
inline constexpr int im2col_most_corner = 127;
inline constexpr int im2col_most_step = 8;
inline constexpr int im2col_most_shift = 255;

inline constexpr int max_cluster_blocks = 8;

}  // namespace weft::detail
