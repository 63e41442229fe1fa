// TMA. A load poisons its destination when it starts. It lands at once or, more often, when no lane can run without
// it. A store reaches global memory when its cluster ends.
#pragma once

#include <cstddef>
#include <cstdint>
#include <cstring>

#include <weft/emulator/mbarrier.hpp>
#include <weft/emulator/tensor_map.hpp>

namespace weft::detail::emulation {

inline constexpr int box_alignment = 128;

// `data` holds zeros.
inline void read_box(const Box& box, std::byte* data) {
  const int begin = box.bytes_before(0);
  const int bytes = box.bytes_before(box.row_bytes()) - begin;
  for (int outer = 0; outer < box.count; ++outer) {
    const std::byte* row = box.rows[outer];
    if (bytes > 0 && row != nullptr) {
      touch_global("TMA load", Route::to_shared, row + (box.first_byte + begin), bytes, chunk_bytes);
      std::memcpy(data + begin, row + (box.first_byte + begin), static_cast<std::size_t>(bytes));
    }
    data += box.map.inner_bytes();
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
WEFT_MODEL void tma_load(void* to, const Box& box, void* barrier, unsigned ranks) {
  Lane& lane = this_lane();
  Cluster& state = cluster();
  const int offset = shared_offset(lane, "TMA load", to, box.bytes(), box_alignment);
  const int barrier_offset = mbarrier_offset(barrier);
  if (ranks == 0) fault(lane, "its TMA multicast names no block");

  const std::size_t first = state.transfers.size();
  for (; ranks != 0; ranks &= ranks - 1) {
    const EventId event = start_event(lane, Access::tma_load);
    Block& block = visit(lane, __builtin_ctz(ranks), event);
    check_mbarrier_for_tma(lane, block, barrier_offset);
    for (int at = offset; at < offset + box.bytes(); at += chunk_bytes) {
      const int chunk = swizzled(at, box.map.swizzle_bytes());
      check_shared(lane, "TMA load", chunk, chunk_bytes, chunk_bytes);
      std::memset(touch_shared(lane, block, chunk, chunk_bytes, event), poison, chunk_bytes);
    }
    state.transfers.push_back({&block, offset, box.map.swizzle_bytes(), {}, barrier_offset, event, lane.view});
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

WEFT_MODEL void tma_store(const Box& box, const void* from) {
  Lane& lane = this_lane();
  const int offset = shared_offset(lane, "TMA store", from, box.bytes(), box_alignment);
  for (const int coordinate : box.corner.at.items) {
    if (coordinate < 0)
      fault(lane, "a TMA store cannot start at (%d, %d), before the matrix", box.corner.at[0], box.corner.at[1]);
  }

  const int inner_bytes = box.map.inner_bytes();
  const int stored_bytes = box.bytes_before(round_up(box.row_bytes(), chunk_bytes));  // whole chunks: the overrun
  AsyncRead& read = lane.tma_stores.emplace_back();
  read.event = start_event(lane, Access::tma_store);
  for (int outer = 0; outer < box.count; ++outer) {
    StoredRow row{nullptr, stored_bytes, {}};
    for (int at = 0; at < inner_bytes; at += chunk_bytes) {
      const int chunk = swizzled(offset + outer * inner_bytes + at, box.map.swizzle_bytes());
      check_shared(lane, "TMA store", chunk, chunk_bytes, chunk_bytes);
      std::memcpy(row.data + at, read_async(lane, read, chunk), chunk_bytes);
    }
    std::byte* start = box.rows[outer];
    if (stored_bytes == 0 || start == nullptr) continue;
    row.to = start + box.first_byte;
    touch_global("TMA store", Route::to_global, row.to, stored_bytes, chunk_bytes);
    cluster().stored_rows.push_back(row);
  }
  read.checksum = checksum(lane, read);
}

WEFT_MODEL void wait_tma_stores(int pending) {
  require_sm90("TMA");
  Lane& lane = this_lane();
  auto store = lane.tma_stores.begin();
  for (; lane.tma_stores.end() - store > pending; ++store) finish_async_read(lane, *store);
  lane.tma_stores.erase(lane.tma_stores.begin(), store);
}

inline void land_tma_stores() {
  for (const StoredRow& row : cluster().stored_rows) std::memcpy(row.to, row.data, static_cast<std::size_t>(row.bytes));
}

}  // namespace weft::detail::emulation
