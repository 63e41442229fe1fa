// What a tile map hands to a block.
#pragma once

#include <cstdint>

#include <weft/core/release.hpp>

namespace weft {

// One of the products of a batched or grouped call.
struct Member {
  std::int64_t index = 0;
  int first_row = 0;  // of a group: in A and C or, for groups along K, in B. Or of a narrowed tile, along M or N.
  int rows = 0;

  friend bool operator==(const Member&, const Member&) = default;
};

// One tile of C, and the K blocks of it that this block multiplies. The tile may lie beyond C: a cluster's blocks
// keep in step, so one with nothing to write still does its part of the loading.
struct Work {
  bool exists = false;  // false once the block has finished
  std::int64_t m = 0;   // in tiles
  std::int64_t n = 0;
  int first_k_block = 0;
  int k_blocks = 0;

  // If blocks of several clusters share the tile, each leaves its partial accumulators in a slot of the workspace. The
  // tile's slots are consecutive, in K order.
  int slots = 1;
  int first_slot = 0;
  int own_slot = 0;

  // A promise that the next iteration has at least so many K blocks. The epilogue spreads its stores over them.
  int next_k_blocks = 0;

  Member member{};  // whose tile this is

  friend bool operator==(const Work&, const Work&) = default;
};

namespace detail {

// The phases of the gridwise GEMM's shared-memory plan.
inline constexpr unsigned multiplying = 1;
inline constexpr unsigned storing = 2;
inline constexpr unsigned reducing = 4;  // and storing the accumulators

}  // namespace detail
}  // namespace weft
