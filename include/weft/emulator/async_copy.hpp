// cp.async. A copy is both as early and as late as it may be: it poisons its destination when it starts, and delivers
// when it is waited for.
#pragma once

#include <cstring>

#include <weft/emulator/global_memory.hpp>
#include <weft/emulator/shared_memory.hpp>

namespace weft::detail::emulation {

// Without `valid` it reads nothing, and writes zeros.
WEFT_MODEL void copy_async(void* to, const void* from, int bytes, bool valid) {
  require_nvidia("cp.async");
  Lane& lane = this_lane();
  const auto size = static_cast<std::size_t>(bytes);
  const bool opens_group = lane.copies.empty() || lane.copies.back().group != lane.copy_groups;
  AsyncCopy copy{.data = {},
                 .offset = shared_offset(lane, "cp.async", to, bytes, bytes),
                 .bytes = bytes,
                 .group = lane.copy_groups,
                 .event = opens_group ? start_event(lane, Access::cp_async) : lane.copies.back().event};
  if (valid) {
    touch_global("cp.async", Route::to_shared, from, bytes, bytes);
    std::memcpy(copy.data, from, size);
  }
  lane.warp->requests.add(lane.index(), Access::cp_async, bytes, copy.offset);
  std::memset(touch_shared(lane, *lane.block, copy.offset, bytes, copy.event), poison, size);
  lane.copies.push_back(copy);
}

WEFT_MODEL void commit_async_copies() { ++this_lane().copy_groups; }

WEFT_MODEL void wait_async_copies(int pending) {
  Lane& lane = this_lane();
  auto copy = lane.copies.begin();
  for (; copy != lane.copies.end() && copy->group < lane.copy_groups - pending; ++copy) {
    std::memcpy(lane.block->shared.get() + copy->offset, copy->data, static_cast<std::size_t>(copy->bytes));
    finish_event(copy->event);
  }
  lane.copies.erase(lane.copies.begin(), copy);
}

}  // namespace weft::detail::emulation
