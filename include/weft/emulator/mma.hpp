// ldmatrix, stmatrix and mma.sync. Their common unit is an 8 x 8 matrix of halves, of which lane l holds columns
// 2 (l % 4) and 2 (l % 4) + 1 of row l / 4 in one register. Other types lie in the same bytes.
#pragma once

#include <cstdint>
#include <cstring>

#include <weft/emulator/products.hpp>
#include <weft/emulator/scheduler.hpp>

namespace weft::detail::emulation {

struct MoveOperands {
  const void* row;
  std::uint32_t* registers;
  int count;
  bool transposed;
};

struct Matrix8 {
  std::uint16_t halves[8][8];
};

WEFT_MODEL_HOT void transpose(Matrix8& matrix) {
  for (int row = 0; row < 8; ++row) {
    for (int column = 0; column < row; ++column) {
      const std::uint16_t lower = matrix.halves[row][column];
      matrix.halves[row][column] = matrix.halves[column][row];
      matrix.halves[column][row] = lower;
    }
  }
}

// Checks the rows that the lanes point to, and gives their addresses.
inline void touch_rows(Warp& warp, Access access, int rows, std::byte** addresses) {
  Request request{access, chunk_bytes};
  for (int i = 0; i < rows; ++i) {
    const Lane& lane = warp.lanes[i];
    const int offset =
        shared_offset(lane, name_of(access), operands_of<MoveOperands>(lane).row, chunk_bytes, chunk_bytes);
    // A row that is written is its lane's to fence. Reads are all alike once the warp has converged.
    const EventId event = instant_event(writes(access) ? lane : warp.lanes[0], access);
    addresses[i] = touch_shared(lane, *warp.block, offset, chunk_bytes, event);
    request.lanes |= lane.bit();
    request.offsets[i] = offset;
  }
  cluster().counters.bank_conflicts += conflicts_of(request);
}

inline void perform_ldmatrix(Warp& warp) {
  const auto& common = operands_of<MoveOperands>(warp.lanes[0]);
  std::byte* rows[lanes_per_warp];
  touch_rows(warp, Access::ldmatrix, 8 * common.count, rows);
  for (int m = 0; m < common.count; ++m) {
    Matrix8 matrix;
    for (int r = 0; r < 8; ++r) std::memcpy(matrix.halves[r], rows[8 * m + r], chunk_bytes);
    if (common.transposed) transpose(matrix);
    for (int l = 0; l < lanes_per_warp; ++l) {
      std::memcpy(operands_of<MoveOperands>(warp.lanes[l]).registers + m, &matrix.halves[l / 4][l % 4 * 2], 4);
    }
  }
}

inline void perform_stmatrix(Warp& warp) {
  const auto& common = operands_of<MoveOperands>(warp.lanes[0]);
  std::byte* rows[lanes_per_warp];
  touch_rows(warp, Access::stmatrix, 8 * common.count, rows);
  for (int m = 0; m < common.count; ++m) {
    Matrix8 matrix;
    for (int l = 0; l < lanes_per_warp; ++l) {
      std::memcpy(&matrix.halves[l / 4][l % 4 * 2], operands_of<MoveOperands>(warp.lanes[l]).registers + m, 4);
    }
    if (common.transposed) transpose(matrix);
    for (int r = 0; r < 8; ++r) std::memcpy(rows[8 * m + r], matrix.halves[r], chunk_bytes);
  }
}

inline constexpr WarpInstruction ldmatrix{"ldmatrix", &perform_ldmatrix};
inline constexpr WarpInstruction stmatrix{"stmatrix", &perform_stmatrix};

WEFT_MODEL void load_matrices(std::uint32_t* registers, const void* row, int count, bool transposed) {
  require_nvidia(ldmatrix.name);
  MoveOperands operands{row, registers, count, transposed};
  converge(ldmatrix, &operands, static_cast<std::uint64_t>(2 * count + int{transposed}));
}

WEFT_MODEL void store_matrices(void* row, const std::uint32_t* registers, int count, bool transposed) {
  require_sm90(stmatrix.name);
  MoveOperands operands{row, const_cast<std::uint32_t*>(registers), count, transposed};
  converge(stmatrix, &operands, static_cast<std::uint64_t>(2 * count + int{transposed}));
}

// A's four registers are its upper left, lower left, upper right and lower right matrices.
inline void gather_a(HalvesOfA& a, int lane, const std::uint32_t* registers) {
  for (int i = 0; i < 4; ++i) std::memcpy(&a[lane / 4 + i % 2 * 8][lane % 4 * 2 + i / 2 * 8], registers + i, 4);
}

// A lane's four accumulators are two neighbours in the upper matrix, and the same two in the lower.
inline void gather(Tile& tile, int lane, const float* registers) {
  std::memcpy(&tile.values[lane / 4][lane % 4 * 2], registers, 8);
  std::memcpy(&tile.values[lane / 4 + 8][lane % 4 * 2], registers + 2, 8);
}

inline void scatter(const Tile& tile, int lane, float* registers) {
  std::memcpy(registers, &tile.values[lane / 4][lane % 4 * 2], 8);
  std::memcpy(registers + 2, &tile.values[lane / 4 + 8][lane % 4 * 2], 8);
}

struct MmaOperands {
  float* d;
  const std::uint32_t* a;
  const std::uint32_t* b;
  Product product;
};

inline void perform_mma(Warp& warp) {
  Tile d;
  HalvesOfA a;
  HalvesOfB b;
  for (int l = 0; l < lanes_per_warp; ++l) {
    const auto& operands = operands_of<MmaOperands>(warp.lanes[l]);
    gather(d, l, operands.d);
    gather_a(a, l, operands.a);
    // B's registers hold its transpose.
    for (int i = 0; i < 2; ++i) {
      b[8 * i + l % 4 * 2][l / 4] = static_cast<std::uint16_t>(operands.b[i]);
      b[8 * i + l % 4 * 2 + 1][l / 4] = static_cast<std::uint16_t>(operands.b[i] >> 16);
    }
  }
  operands_of<MmaOperands>(warp.lanes[0]).product(&d, a, &b, 1);
  for (int l = 0; l < lanes_per_warp; ++l) scatter(d, l, operands_of<MmaOperands>(warp.lanes[l]).d);
}

inline constexpr WarpInstruction mma{"mma.sync", &perform_mma};

WEFT_MODEL void mma_sync(float* d, const std::uint32_t* a, const std::uint32_t* b, Product product) {
  require_nvidia(mma.name);
  MmaOperands operands{d, a, b, product};
  converge(mma, &operands, reinterpret_cast<std::uintptr_t>(product));
}

}  // namespace weft::detail::emulation
