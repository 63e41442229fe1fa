// TMA. A load poisons its destination when it starts. It lands at once or, more often, when no lane can run without
// it. A store reaches global memory when its cluster ends.
#pragma once

#include <cstddef>
#include <cstdint>
#include <cstring>
#include <initializer_list>

#include <weft/core/box.hpp>
#include <weft/core/integers.hpp>
#include <weft/core/status.hpp>
#include <weft/emulator/global_memory.hpp>
#include <weft/emulator/mbarrier.hpp>

namespace weft::detail::emulation {

// What the bytes of a tensor map hold.
struct TiledMatrix {
  static constexpr std::uint64_t valid_tag = 0x7E45083A97113D00;

  std::byte* data;
  std::int64_t row_bytes;
  std::int64_t rows;
  std::int64_t stride_bytes;
  int element_bytes;
  int inner_bytes;  // of a box
  int box_outer;
  std::int64_t batches;
  std::int64_t batch_stride_bytes;
  bool swizzled = true;
  std::uint64_t tag = valid_tag;

  [[nodiscard]] int swizzle_bytes() const { return swizzled ? inner_bytes : chunk_bytes; }
};

// Refuses what cuTensorMapEncodeTiled refuses.
inline Status encode_tensor_map(void* map, const TiledMatrix& matrix) {
  const auto refusal = [](const char* rule, std::int64_t value) {
    return Status(StatusCode::runtime_error, text("could not encode a tensor map: ", rule, ", not ", value));
  };
  const auto is_extent = [](std::int64_t extent) { return extent >= 1 && extent <= std::int64_t{1} << 32; };
  const auto misalignment = static_cast<std::int64_t>(reinterpret_cast<std::uintptr_t>(matrix.data) % chunk_bytes);
  const int element = matrix.element_bytes;
  const int inner_bytes = matrix.inner_bytes;

  if (element != 1 && element != 2 && element != 4) return refusal("an element has 1, 2 or 4 bytes", element);
  if (misalignment != 0) return refusal("the address modulo 16 must be 0", misalignment);
  for (const std::int64_t extent : {matrix.row_bytes / element, matrix.rows, matrix.batches}) {
    if (!is_extent(extent)) return refusal("an extent is 1 to 2^32", extent);
  }
  for (const std::int64_t stride : {matrix.stride_bytes, matrix.batch_stride_bytes}) {
    if (stride % chunk_bytes != 0 || stride >> 40 != 0)
      return refusal("the stride is a multiple of 16 bytes below 2^40", stride);
  }
  if (!matrix.swizzled && (inner_bytes < 1 || inner_bytes % chunk_bytes != 0 || inner_bytes > 256 * element)) {
    return refusal("with no swizzle, a box's inner extent is a multiple of 16 bytes, up to 256 elements", inner_bytes);
  }
  if (matrix.swizzled && inner_bytes != 16 && inner_bytes != 32 && inner_bytes != 64 && inner_bytes != 128) {
    return refusal("a box's inner extent is 16, 32, 64 or 128 bytes", inner_bytes);
  }
  if (matrix.box_outer < 1 || matrix.box_outer > 256)
    return refusal("a box's outer extent is 1 to 256", matrix.box_outer);
  std::memcpy(map, &matrix, sizeof matrix);
  return {};
}

WEFT_MODEL TiledMatrix decode_tensor_map(const void* map) {
  require_hopper("TMA");
  TiledMatrix matrix{};
  const emulator::Range arguments = cluster().grid.arguments;
  if (!arguments.empty() && overlap(arguments, map, sizeof matrix) == 0) {
    fault(this_lane(), "its tensor map is a copy: TMA needs the one in the kernel's arguments");
  }
  std::memcpy(&matrix, map, sizeof matrix);
  if (matrix.tag != TiledMatrix::valid_tag) fault(this_lane(), "its tensor map has not been encoded");
  return matrix;
}

// The place of a box in its matrix.
struct Box {
  TiledMatrix matrix;
  std::int64_t first_byte;
  std::int64_t first_row;

  [[nodiscard]] int bytes() const { return matrix.box_outer * matrix.inner_bytes; }
  [[nodiscard]] bool has_row(int outer) const { return first_row + outer >= 0 && first_row + outer < matrix.rows; }
  [[nodiscard]] std::byte* address(int outer, int byte) const {
    return matrix.data + ((first_row + outer) * matrix.stride_bytes + first_byte + byte);
  }

  // How many bytes of the box's inner dimension lie before this byte of a row.
  [[nodiscard]] int bytes_before(std::int64_t row_byte) const {
    return static_cast<int>(min<std::int64_t>(max<std::int64_t>(row_byte - first_byte, 0), matrix.inner_bytes));
  }
};

WEFT_MODEL Box locate_box(const void* map, BoxCorner corner) {
  TiledMatrix matrix = decode_tensor_map(map);
  if (corner.batch < 0 || corner.batch >= matrix.batches)
    fault(this_lane(), "its tensor map has no batch %d", corner.batch);
  matrix.data += corner.batch * matrix.batch_stride_bytes;
  const std::int64_t first_byte = std::int64_t{corner.inner} * matrix.element_bytes;
  if (first_byte % chunk_bytes != 0) {
    fault(this_lane(), "its TMA box at inner coordinate %d is misaligned: it must start at a multiple of 16 bytes",
          corner.inner);
  }
  return {matrix, first_byte, corner.outer};
}

inline constexpr int box_alignment = 128;

// `data` holds zeros.
inline void read_box(const Box& box, std::byte* data) {
  const int begin = box.bytes_before(0);
  const int bytes = box.bytes_before(box.matrix.row_bytes) - begin;
  for (int outer = 0; outer < box.matrix.box_outer; ++outer) {
    if (bytes == 0 || !box.has_row(outer)) continue;
    touch_global("TMA load", Route::to_shared, box.address(outer, begin), bytes, chunk_bytes);
    std::memcpy(data + outer * box.matrix.inner_bytes + begin, box.address(outer, begin),
                static_cast<std::size_t>(bytes));
  }
}

inline void check_mbarrier_for_tma(const Lane& lane, const Block& block, int offset) {
  const Event& event = cluster().events[find_mbarrier(lane, block, offset).initialisation];
  if (event.access != Access::fenced_barrier_init && !lane.view.knows(event.actor, event.time, Order::fenced)) {
    fault(lane, "its TMA load uses the mbarrier at shared offset %d of block %d with no fence_barrier_init before",
          offset, block.index);
  }
}

// To each block whose rank's bit is set.
WEFT_MODEL void tma_load(void* to, const void* map, BoxCorner corner, void* barrier, unsigned ranks) {
  Lane& lane = this_lane();
  Cluster& state = cluster();
  const Box box = locate_box(map, corner);
  const int offset = shared_offset(lane, "TMA load", to, box.bytes(), box_alignment);
  const int barrier_offset = mbarrier_offset(barrier);
  if (ranks == 0) fault(lane, "its TMA multicast names no block");

  const std::size_t first = state.transfers.size();
  for (; ranks != 0; ranks &= ranks - 1) {
    const EventId event = start_event(lane, Access::tma_load);
    Block& block = visit(lane, __builtin_ctz(ranks), event);
    check_mbarrier_for_tma(lane, block, barrier_offset);
    for (int at = offset; at < offset + box.bytes(); at += chunk_bytes) {
      const int chunk = swizzled(at, box.matrix.swizzle_bytes());
      check_shared(lane, "TMA load", chunk, chunk_bytes, chunk_bytes);
      std::memset(touch_shared(lane, block, chunk, chunk_bytes, event), poison, chunk_bytes);
    }
    state.transfers.push_back({&block, offset, box.matrix.swizzle_bytes(), {}, barrier_offset, event, lane.view});
    Transfer& transfer = state.transfers.back();
    transfer.issuer.own = tick();
    if (&transfer == &state.transfers[first]) {
      transfer.box.resize(static_cast<std::size_t>(box.bytes()));
      read_box(box, transfer.box.data());
    } else {
      transfer.box = state.transfers[first].box;
    }
  }
  for (std::size_t i = state.transfers.size(); i-- > first;) {
    if (state.random.below(4) == 0) land_transfer(i);
  }
}

WEFT_MODEL void tma_store(const void* map, BoxCorner corner, const void* from) {
  Lane& lane = this_lane();
  const Box box = locate_box(map, corner);
  const int offset = shared_offset(lane, "TMA store", from, box.bytes(), box_alignment);
  if (corner.inner < 0 || corner.outer < 0) {
    fault(lane, "a TMA store cannot start at (%d, %d), before the matrix", corner.inner, corner.outer);
  }

  const int inner_bytes = box.matrix.inner_bytes;
  const int stored_bytes = box.bytes_before(round_up(box.matrix.row_bytes, chunk_bytes));  // whole chunks: the overrun
  AsyncRead& read = lane.tma_stores.emplace_back();
  read.event = start_event(lane, Access::tma_store);
  for (int outer = 0; outer < box.matrix.box_outer; ++outer) {
    StoredRow row{nullptr, stored_bytes, {}};
    for (int at = 0; at < inner_bytes; at += chunk_bytes) {
      const int chunk = swizzled(offset + outer * inner_bytes + at, box.matrix.swizzle_bytes());
      check_shared(lane, "TMA store", chunk, chunk_bytes, chunk_bytes);
      std::memcpy(row.data + at, read_async(lane, read, chunk), chunk_bytes);
    }
    if (stored_bytes == 0 || !box.has_row(outer)) continue;
    row.to = box.address(outer, 0);
    touch_global("TMA store", Route::to_global, row.to, stored_bytes, chunk_bytes);
    cluster().stored_rows.push_back(row);
  }
  read.checksum = checksum(lane, read);
}

WEFT_MODEL void wait_tma_stores(int pending) {
  require_hopper("TMA");
  Lane& lane = this_lane();
  auto store = lane.tma_stores.begin();
  for (; lane.tma_stores.end() - store > pending; ++store) finish_async_read(lane, *store);
  lane.tma_stores.erase(lane.tma_stores.begin(), store);
}

inline void land_tma_stores() {
  for (const StoredRow& row : cluster().stored_rows) std::memcpy(row.to, row.data, static_cast<std::size_t>(row.bytes));
}

}  // namespace weft::detail::emulation
