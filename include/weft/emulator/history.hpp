// The accesses to a block's shared memory that a later one could still race with.
#pragma once

#include <cstdint>
#include <vector>

#include <weft/emulator/clock.hpp>

namespace weft::detail::emulation {

// Shared memory is swizzled, and its history kept, in chunks of this many bytes. No lane's access crosses one.
inline constexpr int chunk_bytes = 16;

enum class Access : std::uint8_t {
  load,
  ldmatrix,
  wgmma,
  tma_store,
  arrival,
  // From here on they write shared memory.
  store,
  stmatrix,
  cp_async,
  tma_load,
  barrier_init,
  fenced_barrier_init,
};

inline bool writes(Access access) { return access >= Access::store; }

inline const char* name_of(Access access) {
  constexpr const char* names[] = {"load",     "ldmatrix", "wgmma",    "TMA store",     "mbarrier arrival", "store",
                                   "stmatrix", "cp.async", "TMA load", "mbarrier init", "mbarrier init"};
  return names[static_cast<int>(access)];
}

struct Event {
  Time time;            // when it finished, or `never` while it is in flight
  std::int16_t actor;   // who can tell others that it has finished
  std::int16_t issuer;  // the lane
  Access access;

  [[nodiscard]] bool is_known_to(const View& view) const {
    // A relaxed arrival publishes no writes but the initialisations that were fenced for it.
    const bool needs_release = writes(access) && access != Access::fenced_barrier_init;
    return view.knows(actor, time, needs_release ? Order::visible : Order::finished);
  }
};

// An index into a cluster's events.
using EventId = std::uint32_t;

class History {
 public:
  explicit History(int bytes = 0) : newest_(static_cast<std::size_t>(bytes / chunk_bytes + 1), none) {}

  // Records an access that the viewer starts. Returns an earlier one that it races with, or null.
  const Event* add(int offset, int bytes, EventId id, const View& view, const Event* events) {
    const auto mask = static_cast<std::uint16_t>(((1U << bytes) - 1) << (offset % chunk_bytes));
    const Access access = events[id].access;
    const bool needs_fence = access == Access::wgmma || access == Access::tma_store;
    Link& newest = newest_[static_cast<std::size_t>(offset / chunk_bytes)];

    for (Link* link = &newest; *link != none;) {
      Entry& entry = entries_[*link];
      if ((entry.bytes & mask) != 0) {
        const Event& earlier = events[entry.event];
        const bool known = earlier.is_known_to(view);
        if (!known && (writes(earlier.access) || writes(access))) return &earlier;
        if (needs_fence && writes(earlier.access) && !view.knows(earlier.actor, earlier.time, Order::fenced)) {
          return &earlier;
        }
        // Whatever would race with the earlier access now races with this one.
        const bool replaced = writes(access) || (!writes(earlier.access) && (known || entry.event == id));
        if (replaced) entry.bytes &= static_cast<std::uint16_t>(~mask);
      }
      if (entry.bytes != 0) {
        link = &entry.next;
      } else {
        const Link spent = *link;
        *link = entry.next;
        entry.next = spare_;
        spare_ = spent;
      }
    }

    if (spare_ == none) {
      spare_ = static_cast<Link>(entries_.size());
      entries_.push_back({});
    }
    const Link added = spare_;
    spare_ = entries_[added].next;
    entries_[added] = {newest, id, mask};
    newest = added;
    return nullptr;
  }

 private:
  using Link = std::uint32_t;
  static constexpr Link none = ~Link{0};

  struct Entry {
    Link next = none;
    EventId event = 0;
    std::uint16_t bytes = 0;  // of the chunk, a bit each
  };

  std::vector<Link> newest_;  // a list for each chunk
  std::vector<Entry> entries_;
  Link spare_ = none;
};

}  // namespace weft::detail::emulation
