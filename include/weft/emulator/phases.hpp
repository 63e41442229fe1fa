// How an mbarrier counts arrivals and bytes, and how a TMA load lands on one.
#pragma once

#include <cstdint>
#include <cstring>

#include <weft/emulator/shared_memory.hpp>

namespace weft::detail::emulation {

inline constexpr int mbarrier_bytes = 8;
inline constexpr int mbarrier_max_count = (1 << 20) - 1;  // of arrivals, and of bytes

// An mbarrier's bytes hold this plus its index in the cluster, so whatever overwrites them destroys it.
inline constexpr std::uint64_t mbarrier_tag = 0xBA881E8500000000;

inline Mbarrier* mbarrier_at(const Block& block, int offset) {
  std::uint64_t state = 0;
  std::memcpy(&state, block.shared.get() + offset, sizeof state);
  const std::uint64_t index = state - mbarrier_tag;
  if (index >= cluster().mbarriers.size()) return nullptr;
  Mbarrier& barrier = cluster().mbarriers[index];
  return barrier.block == &block && barrier.offset == offset ? &barrier : nullptr;
}

inline int index_of(const Mbarrier& barrier) { return static_cast<int>(&barrier - cluster().mbarriers.data()); }

inline Mbarrier& find_mbarrier(const Lane& user, const Block& block, int offset) {
  Mbarrier* barrier = mbarrier_at(block, offset);
  if (barrier == nullptr) {
    fault(user, "the mbarrier at shared offset %d of block %d is not initialised, or has been overwritten", offset,
          block.index);
  }
  const Event& initialisation = cluster().events[barrier->initialisation];
  if (!initialisation.is_known_to(user.view)) {
    fault(
        user,
        "race: the mbarrier at shared offset %d of block %d is not initialised for it: thread %d has not published it",
        offset, block.index, issuer_of(initialisation).thread);
  }
  return *barrier;
}

// Ends the phase if nothing is missing any more. `bytes` is negative for those that land.
inline void count(const Lane& lane, Mbarrier& barrier, int arrivals, int bytes) {
  if (arrivals > barrier.missing_arrivals) {
    fault(lane, "the mbarrier at shared offset %d of block %d has had all %d arrivals of phase %d", barrier.offset,
          barrier.block->index, barrier.arrivals, barrier.phase);
  }
  if (bytes > mbarrier_max_count - barrier.missing_bytes || bytes < -mbarrier_max_count - barrier.missing_bytes) {
    fault(lane, "the mbarrier at shared offset %d of block %d cannot count more than %d bytes", barrier.offset,
          barrier.block->index, mbarrier_max_count);
  }
  barrier.missing_arrivals -= arrivals;
  barrier.missing_bytes += bytes;
  if (barrier.missing_arrivals != 0 || barrier.missing_bytes != 0) return;

  ++barrier.phase;
  barrier.missing_arrivals = barrier.arrivals;
  barrier.last_phase = barrier.bulletin.snapshot();
  for (Lane* waiter : barrier.waiting) wake(*waiter);
  barrier.waiting.clear();
}

inline void land_transfer(std::size_t which) {
  std::vector<Transfer>& transfers = cluster().transfers;
  Transfer& transfer = transfers[which];
  const int bytes = static_cast<int>(transfer.box.size());
  for (int at = 0; at < bytes; at += chunk_bytes) {
    std::memcpy(transfer.block->shared.get() + swizzled(transfer.offset + at, transfer.inner_bytes),
                transfer.box.data() + at, chunk_bytes);
  }

  Event& event = cluster().events[transfer.event];
  const Lane& issuer = issuer_of(event);
  Mbarrier& barrier = find_mbarrier(issuer, *transfer.block, transfer.barrier_offset);
  event.actor = static_cast<std::int16_t>(static_cast<int>(cluster().lanes.size()) + index_of(barrier));
  finish_event(transfer.event);
  barrier.bulletin.post(event.actor, tick());
  barrier.bulletin.post(transfer.issuer, transfer.issuer.own);
  count(issuer, barrier, 0, -bytes);

  std::swap(transfer, transfers.back());
  transfers.pop_back();
}

}  // namespace weft::detail::emulation
