// mbarriers. A phase ends when all arrivals have come and all expected bytes have landed.
#pragma once

#include <weft/arch/cuda/memory.hpp>

namespace weft::detail {

WEFT_DEVICE void barrier_init(Barrier* barrier, int arrivals) {
  asm volatile("mbarrier.init.shared::cta.b64 [%0], %1;" ::"r"(shared_address(barrier)), "r"(arrivals) : "memory");
}

// Publishes this thread's barrier_init calls to the cluster and to TMA, at the next block or cluster barrier. sm90.
WEFT_DEVICE void fence_barrier_init() { asm volatile("fence.mbarrier_init.release.cluster;" ::: "memory"); }

WEFT_DEVICE void barrier_arrive(Barrier* barrier) {
  asm volatile("{.reg .b64 state; mbarrier.arrive.shared::cta.b64 state, [%0];}" ::"r"(shared_address(barrier))
               : "memory");
}

// Makes the phase wait for the cp.async copies that this thread has started. It does not count as an arrival.
WEFT_DEVICE void barrier_expect_copies(Barrier* barrier) {
  asm volatile("cp.async.mbarrier.arrive.shared::cta.b64 [%0];" ::"r"(shared_address(barrier)) : "memory");
}

// Arrives, and makes the phase wait for `bytes` more from TMA. sm90.
WEFT_DEVICE void barrier_arrive_expecting(Barrier* barrier, int bytes) {
  asm volatile("mbarrier.arrive.expect_tx.shared::cta.b64 _, [%0], %1;" ::"r"(shared_address(barrier)), "r"(bytes)
               : "memory");
}

// Arrives at this barrier's twin in a block of the cluster, which must not have exited. sm90.
WEFT_DEVICE void barrier_arrive_in(Barrier* barrier, int rank) {
  asm volatile("mbarrier.arrive.shared::cluster.b64 _, [%0];" ::"r"(cluster_address(barrier, rank)) : "memory");
}

// Only sm90 can sleep while it waits.
#if __CUDA_ARCH__ >= 900
#define WEFT_POLL "mbarrier.try_wait"
#else
#define WEFT_POLL "mbarrier.test_wait"
#endif

// Waits while the current phase has this parity. The first phase has parity 0.
WEFT_DEVICE void barrier_wait(Barrier* barrier, int parity) {
  asm volatile("{.reg .pred p; again: " WEFT_POLL
               ".parity.shared::cta.b64 p, [%0], %1; @!p bra again;}" ::"r"(shared_address(barrier)),
               "r"(parity)
               : "memory");
}

#undef WEFT_POLL

}  // namespace weft::detail
