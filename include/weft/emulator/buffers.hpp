// AMD's buffer loads and stores, whose bounds the hardware checks.
#pragma once

#include <cstddef>
#include <cstdint>

#include <weft/core/buffer.hpp>
#include <weft/emulator/global_memory.hpp>

namespace weft::detail::emulation {

inline constexpr int buffer_access_bytes = 16;

struct BufferAccess {
  const void* base;
  std::uint32_t bytes;
  std::uint32_t offset;   // in bytes, as the hardware gets it
  std::int64_t intended;  // what the kernel meant by it, or 0 if the access is masked
};

// Whether the access lies in its buffer.
inline bool check_buffer_access(const char* what, const BufferAccess& access) {
  require_amd(what);
  Lane& lane = this_lane();
  if (access.bytes > max_buffer_bytes) {
    fault(lane, "%s in a buffer of %u bytes: past 2^31, masked accesses would land in it", what, access.bytes);
  }
  if (access.intended < 0 || access.intended >= max_buffer_bytes) {
    fault(lane, "%s at byte %lld of its buffer: an offset is 0 to 2^31 - 1", what,
          static_cast<long long>(access.intended));
  }
  ++lane.buffers.accesses;
  lane.buffers.hash =
      (lane.buffers.hash + reinterpret_cast<std::uintptr_t>(access.base)) * 0x100000001B3 + access.bytes;
  lane.warp->used_buffers = true;

  if (access.offset >= access.bytes) return false;
  if (access.bytes - access.offset < buffer_access_bytes) {
    fault(lane, "%s at byte %u straddles the end of its buffer of %u bytes", what, access.offset, access.bytes);
  }
  return true;
}

// `to` holds zeros.
WEFT_MODEL void load_buffer(void* to, const BufferAccess& access) {
  if (!check_buffer_access("a buffer load", access)) return;
  load_global(to, static_cast<const std::byte*>(access.base) + access.offset, buffer_access_bytes);
}

WEFT_MODEL void store_buffer(const BufferAccess& access, const void* from) {
  if (!check_buffer_access("a buffer store", access)) return;
  store_global(static_cast<std::byte*>(const_cast<void*>(access.base)) + access.offset, from, buffer_access_bytes);
}

}  // namespace weft::detail::emulation
