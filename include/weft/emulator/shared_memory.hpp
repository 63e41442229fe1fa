// Shared memory: bounds, alignment, races, and the loads and stores of single lanes.
#pragma once

#include <cstddef>
#include <cstdint>
#include <cstring>

#include <weft/emulator/fault.hpp>

namespace weft::detail::emulation {

// Bytes of this value are a NaN in every floating-point type.
inline constexpr int poison = 0xFF;

// TMA and wgmma exchange the chunks within a span of 32, 64 or 128 bytes by the address bits from 7 up.
inline int swizzled(int offset, int inner_bytes) { return offset ^ (offset >> 3 & (inner_bytes - chunk_bytes)); }

inline std::int64_t distance_into_shared(const Lane& lane, const void* pointer) {
  return static_cast<std::int64_t>(reinterpret_cast<std::uintptr_t>(pointer) -
                                   reinterpret_cast<std::uintptr_t>(lane.block->shared.get()));
}

inline void check_shared(const Lane& lane, const char* what, std::int64_t offset, int bytes, int alignment) {
  if (offset < 0 || offset > cluster().grid.shared_bytes - bytes) {
    fault(lane, "%s of %d bytes at shared offset %lld is out of bounds: the block has %d bytes", what, bytes,
          static_cast<long long>(offset), cluster().grid.shared_bytes);
  }
  if ((offset & (alignment - 1)) != 0) {
    fault(lane, "%s at shared offset %d is misaligned: it needs a multiple of %d", what, static_cast<int>(offset),
          alignment);
  }
}

inline int shared_offset(const Lane& lane, const char* what, const void* pointer, int bytes, int alignment) {
  const std::int64_t offset = distance_into_shared(lane, pointer);
  check_shared(lane, what, offset, bytes, alignment);
  return static_cast<int>(offset);
}

[[noreturn, gnu::cold]] inline void report_race(const Lane& lane, const Block& block, int offset, Access access,
                                                const Event& earlier) {
  const char* cause = "with no barrier between them";
  if (earlier.time == never) {
    cause = "which has not been waited for";
  } else if (earlier.is_known_to(lane.view)) {
    cause = "with no fence_async_proxy between them";
  } else if (earlier.access == Access::tma_load) {
    cause = "whose mbarrier this thread has not waited for";
  }
  const Lane& other = issuer_of(earlier);
  fault(lane, "race: its %s at shared offset %d of block %d meets the %s by thread %d of block %d, %s", name_of(access),
        offset, block.index, name_of(earlier.access), other.thread, other.block->index, cause);
}

// Every access that the model makes to shared memory comes through here. It lies within one chunk.
inline std::byte* touch_shared(const Lane& lane, Block& block, int offset, int bytes, EventId event) {
  Cluster& state = cluster();
  const Event* events = state.events.data();
  const Access access = events[event].access;
  if (const Event* earlier = block.history.add(offset, bytes, event, lane.view, events)) {
    report_race(lane, block, offset, access, *earlier);
  }
  (writes(access) ? state.counters.shared_store_bytes : state.counters.shared_load_bytes) += bytes;
  return block.shared.get() + offset;
}

// A block of the cluster whose shared memory the lane is about to use.
inline Block& visit(const Lane& lane, int rank, EventId event) {
  const char* what = name_of(cluster().events[event].access);
  if (rank < 0 || rank >= cluster().grid.cluster) {
    fault(lane, "%s in rank %d of a cluster of %d blocks", what, rank, cluster().grid.cluster);
  }
  Block& block = cluster().blocks[static_cast<std::size_t>(rank)];
  if (block.live_warps == 0) fault(lane, "%s in block %d, which has exited", what, block.index);
  const bool may_outlast = &block != lane.block || cluster().events[event].time == never;
  if (may_outlast && (block.visits.empty() || block.visits.back() != event)) block.visits.push_back(event);
  return block;
}

inline int own_rank() { return this_lane().block->index % cluster().grid.cluster; }

WEFT_MODEL_HOT std::uint64_t checksum(const std::byte* shared, const int* chunks, std::size_t count) {
  std::uint64_t sum = 0;
  for (std::size_t i = 0; i < count; ++i) {
    std::uint64_t halves[2];
    __builtin_memcpy(halves, shared + chunks[i], chunk_bytes);
    sum = (sum * 0x100000001B3 + halves[0]) * 0x100000001B3 + halves[1];
  }
  return sum;
}

// An asynchronous read takes its data as early as it may, and the data must then stay as late as it may. The history
// does not see stores through plain pointers, but a checksum does.
inline const std::byte* read_async(const Lane& lane, AsyncRead& read, int offset) {
  read.chunks.push_back(offset);
  return touch_shared(lane, *lane.block, offset, chunk_bytes, read.event);
}

inline std::uint64_t checksum(const Lane& lane, const AsyncRead& read) {
  return checksum(lane.block->shared.get(), read.chunks.data(), read.chunks.size());
}

inline void finish_async_read(const Lane& lane, const AsyncRead& read) {
  if (checksum(lane, read) != read.checksum) {
    fault(lane, "race: shared memory changed while its %s from shared offset %d was in flight",
          name_of(cluster().events[read.event].access), read.chunks.front());
  }
  finish_event(read.event);
}

inline std::byte* access_shared(Access access, const void* pointer, int bytes) {
  const Lane& lane = this_lane();
  const int offset = shared_offset(lane, name_of(access), pointer, bytes, bytes);
  lane.warp->requests.add(lane.index(), access, bytes, offset);
  return touch_shared(lane, *lane.block, offset, bytes, instant_event(lane, access));
}

WEFT_MODEL void load_shared(void* to, const void* pointer, int bytes) {
  std::memcpy(to, access_shared(Access::load, pointer, bytes), static_cast<std::size_t>(bytes));
}

WEFT_MODEL void store_shared(void* pointer, const void* from, int bytes) {
  std::memcpy(access_shared(Access::store, pointer, bytes), from, static_cast<std::size_t>(bytes));
}

WEFT_MODEL void load_cluster(void* to, const void* pointer, int rank) {
  require_sm90("a load from the cluster");
  const Lane& lane = this_lane();
  const int offset = shared_offset(lane, "load", pointer, chunk_bytes, chunk_bytes);
  const EventId event = instant_event(lane, Access::load);
  std::memcpy(to, touch_shared(lane, visit(lane, rank, event), offset, chunk_bytes, event), chunk_bytes);
}

}  // namespace weft::detail::emulation
