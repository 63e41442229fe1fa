// Which element of a matrix each value of a lane's fragment is, in the terms of the PTX ISA's figures for m16n8k16.
// A warp's quarter of a wgmma holds A and D in the same way, with D's pattern repeated every 8 columns.
#pragma once

namespace weft::detail {

struct Cell {
  int row;
  int column;
};

inline int group_id(int lane) { return lane >> 2; }
inline int thread_id_in_group(int lane) { return lane % 4; }

// Values 0 to 7, as (m, k).
inline Cell cell_of_a(int lane, int i) {
  const bool upper = i < 2 || (4 <= i && i < 6);
  return {group_id(lane) + (upper ? 0 : 8), thread_id_in_group(lane) * 2 + (i & 1) + (i < 4 ? 0 : 8)};
}

// Values 0 to 3, as (k, n).
inline Cell cell_of_b(int lane, int i) {
  return {thread_id_in_group(lane) * 2 + (i & 1) + (i < 2 ? 0 : 8), group_id(lane)};
}

// As (m, n).
inline Cell cell_of_d(int lane, int i) {
  return {group_id(lane) + (i % 4 < 2 ? 0 : 8), thread_id_in_group(lane) * 2 + (i & 1) + i / 4 * 8};
}

}  // namespace weft::detail
