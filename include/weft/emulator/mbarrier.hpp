// What lanes do with mbarriers, and the fences that go with them. On AMD they stand for the counters in LDS that
// do the same job.
#pragma once

#include <cstring>

#include <weft/emulator/scheduler.hpp>

namespace weft::detail::emulation {

inline int mbarrier_offset(const void* pointer) {
  return shared_offset(this_lane(), "mbarrier", pointer, mbarrier_bytes, mbarrier_bytes);
}

WEFT_MODEL void barrier_init(void* pointer, int arrivals) {
  const Lane& lane = this_lane();
  const int offset = mbarrier_offset(pointer);
  if (arrivals < 1 || arrivals > mbarrier_max_count) {
    fault(lane, "an mbarrier counts 1 to %d arrivals, not %d", mbarrier_max_count, arrivals);
  }
  const EventId event = instant_event(lane, Access::barrier_init);
  std::byte* bytes = touch_shared(lane, *lane.block, offset, mbarrier_bytes, event);

  Mbarrier* barrier = mbarrier_at(*lane.block, offset);
  if (barrier == nullptr) {
    barrier = &cluster().mbarriers.emplace_back();
  } else if (!barrier->waiting.empty()) {
    fault(lane, "it initialises the mbarrier at shared offset %d, at which thread %d waits", offset,
          barrier->waiting.front()->thread);
  }
  *barrier = {lane.block, offset, event, arrivals, arrivals};
  const std::uint64_t state = mbarrier_tag + static_cast<std::uint64_t>(index_of(*barrier));
  std::memcpy(bytes, &state, sizeof state);
}

WEFT_MODEL void fence_barrier_init() {
  require_sm90("fence_barrier_init");
  for (const Mbarrier& barrier : cluster().mbarriers) {
    Event& event = cluster().events[barrier.initialisation];
    if (event.actor == this_lane().view.lane) event.access = Access::fenced_barrier_init;
  }
}

WEFT_MODEL void fence_async_proxy() {
  require_sm90("fence_async_proxy");
  View& view = this_lane().view;
  view.clock = cluster().clocks.fenced(view);
  view.fence = tick();
}

WEFT_MODEL void barrier_arrive(void* pointer, int rank, int expected_bytes) {
  Lane& lane = this_lane();
  const int offset = mbarrier_offset(pointer);
  if (expected_bytes < 0) fault(lane, "an mbarrier cannot expect %d bytes", expected_bytes);
  Mbarrier& barrier = find_mbarrier(lane, visit(lane, rank, instant_event(lane, Access::arrival)), offset);
  barrier.bulletin.post(lane.view, tick());
  count(lane, barrier, 1, expected_bytes);
  offer_turn(lane);
}

// A woken lane looks at the parity again when its turn comes. As on the hardware, it hangs if two phases have passed.
WEFT_MODEL void barrier_wait(void* pointer, int parity) {
  Lane& lane = this_lane();
  const int offset = mbarrier_offset(pointer);
  if (parity != 0 && parity != 1) fault(lane, "an mbarrier's parity is 0 or 1, not %d", parity);
  while (true) {
    Mbarrier& barrier = find_mbarrier(lane, *lane.block, offset);
    if (barrier.phase % 2 != parity) {
      if (barrier.phase > 0) acquire(lane, barrier.last_phase);
      return;
    }
    barrier.waiting.push_back(&lane);
    lane.wait = {Wait::mbarrier, index_of(barrier)};
    suspend(lane);
  }
}

}  // namespace weft::detail::emulation
