// wgmma. Each warp multiplies its own 16 rows, and does not wait for the other three.
//
// The operands are read when the instruction starts, and must be the same when it is waited for. Until then the
// accumulator's registers hold poison, and must keep them.
#pragma once

#include <cstdint>
#include <cstring>
#include <type_traits>

#include <weft/emulator/mma.hpp>

namespace weft::detail::emulation {

// An operand in shared memory. Its K is counted in halves, whatever the type.
struct SharedOperand {
  std::uint64_t descriptor = 0;
  bool transposed = false;  // its rows are contiguous, and not its K

  // Of 16 bytes: in the 8 x 8 matrix at (row, k), which are multiples of 8, row `outer`, or that column if transposed.
  [[nodiscard]] int chunk_offset(int row, int k, int outer) const {
    const int start = field(0);
    const int leading = field(16);
    const int stride = field(32);
    const int mode = static_cast<int>(descriptor >> 62);
    if (mode == 0) return start + row / 8 * stride + k / 8 * leading + outer * chunk_bytes;

    const int inner_bytes = 256 >> mode;
    const int first = transposed ? 2 * row / inner_bytes * leading + 2 * row % inner_bytes + k / 8 * stride
                                 : row / 8 * stride + 2 * k;
    return swizzled(start + first + outer * inner_bytes, inner_bytes);
  }

  [[nodiscard]] int field(int first_bit) const { return static_cast<int>(descriptor >> first_bit & 0x3FFF) << 4; }
};

template <class T, class U>
inline constexpr Product wgmma_product = &add_product<T, U, std::conditional_t<is_fp8<T>, TruncatedSums, RoundedSums>>;

struct WgmmaOperands {
  float* d;
  int width;
  Product product;
  bool accumulate;
  const std::uint32_t* a_registers;  // or null
  SharedOperand a;
  SharedOperand b;
};

// The 8 x 8 matrix at (row, k), as it lies.
inline Matrix8 read_matrix(const Lane& lane, AsyncRead& read, const SharedOperand& operand, int row, int k) {
  if ((operand.descriptor & 0x3FFFC000C000C000) != 0) {
    fault(lane, "its matrix descriptor %#llx has a base offset, which is not emulated, or sets reserved bits",
          static_cast<unsigned long long>(operand.descriptor));
  }
  Matrix8 matrix;
  for (int outer = 0; outer < 8; ++outer) {
    const int offset = operand.chunk_offset(row, k, outer);
    check_shared(lane, "wgmma operand", offset, chunk_bytes, chunk_bytes);
    std::memcpy(matrix.halves[outer], read_async(lane, read, offset), chunk_bytes);
  }
  return matrix;
}

inline void read_a(Warp& warp, Wgmma& wgmma, HalvesOfA& a) {
  const auto& common = operands_of<WgmmaOperands>(warp.lanes[0]);
  if (common.a_registers != nullptr) {
    for (int l = 0; l < lanes_per_warp; ++l) {
      wgmma.a_registers[l] = operands_of<WgmmaOperands>(warp.lanes[l]).a_registers;
      std::memcpy(wgmma.a_values[l], wgmma.a_registers[l], sizeof wgmma.a_values[l]);
      gather_a(a, l, wgmma.a_values[l]);
    }
    return;
  }
  for (int row = 0; row < 16; row += 8) {
    for (int k = 0; k < 16; k += 8) {
      Matrix8 matrix = read_matrix(warp.lanes[0], wgmma.read, common.a, warp.index % 4 * 16 + row, k);
      if (common.a.transposed) transpose(matrix);
      for (int r = 0; r < 8; ++r) std::memcpy(&a[row + r][k], matrix.halves[r], chunk_bytes);
    }
  }
}

// Takes the registers from the lanes, unless an earlier wgmma still has them.
inline HeldAccumulator& hold_accumulator(Warp& warp) {
  const auto& common = operands_of<WgmmaOperands>(warp.lanes[0]);
  const auto tiles = static_cast<std::size_t>(common.width / 8);
  for (HeldAccumulator& held : warp.accumulators) {
    if (held.registers[0] != common.d) continue;
    if (held.tiles.size() != tiles) fault(warp.lanes[0], "wgmmas of two widths are in flight on one accumulator");
    return held;
  }
  HeldAccumulator& held = warp.accumulators.emplace_back();
  held.tiles.resize(tiles);
  for (int l = 0; l < lanes_per_warp; ++l) {
    float* registers = held.registers[l] = operands_of<WgmmaOperands>(warp.lanes[l]).d;
    for (std::size_t t = 0; t < tiles; ++t) gather(held.tiles[t], l, registers + 4 * t);
    std::memset(registers, poison, 4 * tiles * sizeof(float));
  }
  return held;
}

inline void return_accumulator(const Warp& warp, const HeldAccumulator& held) {
  std::byte untouched[128 * sizeof(float)];
  std::memset(untouched, poison, sizeof untouched);
  for (int l = 0; l < lanes_per_warp; ++l) {
    if (std::memcmp(held.registers[l], untouched, 4 * held.tiles.size() * sizeof(float)) != 0) {
      fault(warp.lanes[l], "it overwrote an accumulator register of a wgmma in flight");
    }
    for (std::size_t t = 0; t < held.tiles.size(); ++t) scatter(held.tiles[t], l, held.registers[l] + 4 * t);
  }
}

inline void start_wgmma(Warp& warp) {
  const Lane& leader = warp.lanes[0];
  const auto& common = operands_of<WgmmaOperands>(leader);
  if (!warp.wgmma_fenced) fault(leader, "its wgmma takes registers with no wgmma_fence before it");
  ++warp.wgmmas_issued;

  Wgmma& wgmma = warp.wgmmas.emplace_back();
  wgmma.group = warp.wgmma_groups;
  wgmma.read.event = start_event(leader, Access::wgmma);
  wgmma.read.chunks.reserve(static_cast<std::size_t>(2 * (16 + common.width)));
  HeldAccumulator& held = hold_accumulator(warp);
  held.group = wgmma.group;

  HalvesOfA a;
  read_a(warp, wgmma, a);
  HalvesOfB b[256 / 8];
  int tiles = 0;
  for (Tile& tile : held.tiles) {
    for (int k = 0; k < 16; k += 8) {
      Matrix8 matrix = read_matrix(leader, wgmma.read, common.b, 8 * tiles, k);
      if (!common.b.transposed) transpose(matrix);
      std::memcpy(&b[tiles][k], &matrix, sizeof matrix);
    }
    if (!common.accumulate) tile = {};
    ++tiles;
  }
  common.product(held.tiles.data(), a, b, tiles);
  wgmma.read.checksum = checksum(leader, wgmma.read);
}

inline void finish_wgmma(const Warp& warp, const Wgmma& wgmma) {
  for (int l = 0; l < lanes_per_warp && wgmma.a_registers[l] != nullptr; ++l) {
    if (std::memcmp(wgmma.a_registers[l], wgmma.a_values[l], sizeof wgmma.a_values[l]) != 0) {
      fault(warp.lanes[l], "it overwrote an operand register of a wgmma in flight");
    }
  }
  finish_async_read(warp.lanes[0], wgmma.read);
}

inline void wait_for_wgmmas(Warp& warp) {
  const int unfinished = warp.wgmma_groups - static_cast<int>(warp.uniform_operand);
  auto wgmma = warp.wgmmas.begin();
  for (; wgmma != warp.wgmmas.end() && wgmma->group < unfinished; ++wgmma) finish_wgmma(warp, *wgmma);
  warp.wgmmas.erase(warp.wgmmas.begin(), wgmma);

  for (auto held = warp.accumulators.begin(); held != warp.accumulators.end();) {
    if (held->group >= unfinished) {
      ++held;
      continue;
    }
    return_accumulator(warp, *held);
    held = warp.accumulators.erase(held);
    if (warp.accumulators.empty()) warp.wgmma_fenced = false;
  }
}

inline void fence_wgmmas(Warp& warp) { warp.wgmma_fenced = true; }
inline void commit_wgmmas(Warp& warp) { ++warp.wgmma_groups; }

inline constexpr WarpInstruction wgmma_start{"wgmma", &start_wgmma};
inline constexpr WarpInstruction wgmma_fence{"wgmma_fence", &fence_wgmmas};
inline constexpr WarpInstruction wgmma_commit{"wgmma_commit", &commit_wgmmas};
inline constexpr WarpInstruction wgmma_wait{"wgmma_wait", &wait_for_wgmmas};

WEFT_MODEL void control_wgmmas(const WarpInstruction& instruction, int pending = 0) {
  require_sm90a(instruction.name);
  converge(instruction, nullptr, static_cast<std::uint64_t>(pending));
}

WEFT_MODEL void wgmma(WgmmaOperands operands) {
  require_sm90a(wgmma_start.name);
  // A hash of what the lanes must agree on.
  const auto shape = static_cast<std::uint64_t>(2 * operands.width + int{operands.accumulate});
  converge(wgmma_start, &operands, (operands.a.descriptor * 0x10001 + operands.b.descriptor) * 1021 + shape);
}

}  // namespace weft::detail::emulation
