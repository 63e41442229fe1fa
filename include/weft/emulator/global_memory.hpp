// Global memory is the host's. The model checks and counts accesses, and leaves the copying to code that ASan watches.
#pragma once

#include <cstddef>
#include <cstdint>
#include <cstring>
#include <vector>

#include <weft/emulator/fault.hpp>

namespace weft::detail::emulation {

enum class Route : std::uint8_t { to_registers, to_shared, to_global };

inline std::int64_t overlap(emulator::Range range, const void* pointer, int bytes) {
  const auto first = reinterpret_cast<std::uintptr_t>(pointer);
  const auto range_first = reinterpret_cast<std::uintptr_t>(range.data());
  const std::uintptr_t end = first + static_cast<std::uintptr_t>(bytes);
  const std::uintptr_t range_end = range_first + range.size();
  const std::uintptr_t low = first > range_first ? first : range_first;
  const std::uintptr_t high = end < range_end ? end : range_end;
  return low < high ? static_cast<std::int64_t>(high - low) : 0;
}

inline bool lies_in(const std::vector<emulator::Range>& ranges, const void* pointer, int bytes) {
  for (const emulator::Range range : ranges) {
    if (overlap(range, pointer, bytes) == bytes) return true;
  }
  return false;
}

inline void touch_global(const char* what, Route route, const void* pointer, int bytes, int alignment) {
  const Lane& lane = this_lane();
  const emulator::Settings& settings = cluster().settings;
  if ((reinterpret_cast<std::uintptr_t>(pointer) & static_cast<std::uintptr_t>(alignment - 1)) != 0) {
    fault(lane, "%s at global address %p is misaligned: it needs a multiple of %d", what, pointer, alignment);
  }
  if (pointer == nullptr || (!settings.accessible.empty() && !lies_in(settings.accessible, pointer, bytes))) {
    fault(lane, "%s of %d bytes at global address %p is out of bounds", what, bytes, pointer);
  }
  const bool constant = settings.constant.empty() ? lane.may_load_early : lies_in(settings.constant, pointer, bytes);
  if (!lane.may_touch_global && (route == Route::to_global || !constant)) {
    fault(lane, "%s at global address %p comes before wait_for_previous_kernel", what, pointer);
  }

  const std::int64_t counted = settings.watched.empty() ? bytes : overlap(settings.watched, pointer, bytes);
  if (counted == 0) return;
  emulator::Counters& counters = cluster().counters;
  (route == Route::to_global ? counters.global_stores : counters.global_loads) += 1;
  (route == Route::to_global ? counters.global_store_bytes : counters.global_load_bytes) += counted;
  if (route == Route::to_shared) counters.global_to_shared_bytes += counted;
}

WEFT_MODEL void load_global(void* to, const void* from, int bytes) {
  touch_global("load", Route::to_registers, from, bytes, bytes);
  std::memcpy(to, from, static_cast<std::size_t>(bytes));
}

WEFT_MODEL void store_global(void* to, const void* from, int bytes) {
  touch_global("store", Route::to_global, to, bytes, bytes);
  std::memcpy(to, from, static_cast<std::size_t>(bytes));
}

WEFT_MODEL int count_arrival(int* counter) {
  touch_global("atomic addition", Route::to_global, counter, sizeof(int), sizeof(int));
  return __atomic_fetch_add(counter, 1, __ATOMIC_ACQ_REL);
}

WEFT_MODEL void store_largest(std::uint64_t* word, std::uint64_t value) {
  touch_global("atomic maximum", Route::to_global, word, sizeof *word, sizeof *word);
  std::uint64_t held = __atomic_load_n(word, __ATOMIC_RELAXED);
  while (held < value && !__atomic_compare_exchange_n(word, &held, value, true, __ATOMIC_RELAXED, __ATOMIC_RELAXED)) {
  }
}

WEFT_MODEL int read_arrivals(const int* counter) {
  touch_global("atomic load", Route::to_registers, counter, sizeof(int), sizeof(int));
  return __atomic_load_n(counter, __ATOMIC_ACQUIRE);
}

}  // namespace weft::detail::emulation
