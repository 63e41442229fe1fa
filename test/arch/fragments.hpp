// Which element of a matrix each value of a lane's fragment is, in the terms of the PTX ISA's figures for m16n8k16,
// m16n8k32 and tf32's m16n8k8. A warp's quarter of a wgmma holds A and D in the same way, with D's pattern
// repeated every 8 columns.
#pragma once

#include <weft/core/release.hpp>

namespace weft::detail {

struct Coordinate {
  int row;
  int column;
};

inline int group_id(int lane) { return lane >> 2; }
inline int thread_id_in_group(int lane) { return lane % 4; }

// The values of four registers, as (m, k). `packed` is how many a register holds.
inline Coordinate coordinate_of_a(int lane, int i, int packed) {
  const int word = i / packed;
  return {group_id(lane) + (word % 2 == 0 ? 0 : 8),
          thread_id_in_group(lane) * packed + i % packed + (word < 2 ? 0 : 4 * packed)};
}

// The values of two registers, as (k, n).
inline Coordinate coordinate_of_b(int lane, int i, int packed) {
  return {thread_id_in_group(lane) * packed + i % packed + (i < packed ? 0 : 4 * packed), group_id(lane)};
}

// As (m, n).
inline Coordinate coordinate_of_d(int lane, int i) {
  return {group_id(lane) + (i % 4 < 2 ? 0 : 8), thread_id_in_group(lane) * 2 + (i & 1) + i / 4 * 8};
}

}  // namespace weft::detail
