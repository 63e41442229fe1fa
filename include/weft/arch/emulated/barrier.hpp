// mbarriers.
#pragma once

#include <weft/arch/types.hpp>
#include <weft/emulator/async_copy.hpp>
#include <weft/emulator/mbarrier.hpp>

namespace weft::detail {

inline void barrier_init(Barrier* barrier, int arrivals) { emulation::barrier_init(barrier, arrivals); }
inline void fence_barrier_init() { emulation::fence_barrier_init(); }

inline void barrier_arrive(Barrier* barrier) { emulation::barrier_arrive(barrier, emulation::own_rank(), 0); }

// The copies arrive at once, but other warps learn of them only through the barrier.
inline void barrier_expect_copies(Barrier* /*barrier*/) {
  emulation::commit_async_copies();
  emulation::wait_async_copies(0);
}

inline void barrier_arrive_expecting(Barrier* barrier, int bytes) {
  emulation::require_sm90("an mbarrier that counts bytes");
  emulation::barrier_arrive(barrier, emulation::own_rank(), bytes);
}

inline void barrier_arrive_in(Barrier* barrier, int rank) {
  emulation::require_sm90("an mbarrier of the cluster");
  emulation::barrier_arrive(barrier, rank, 0);
}

inline void barrier_wait(Barrier* barrier, int parity) { emulation::barrier_wait(barrier, parity); }

}  // namespace weft::detail
