// Barriers for a part of a block. CDNA has only one for all of it, so these are counters in LDS, on which waves spin.
#pragma once

#include <hip/hip_runtime.h>

#include <cstdint>

#include <weft/arch/hip/execution.hpp>

namespace weft::detail {

// A counter has the phase's arrivals in its low half, and the number of the phase in its high one.
inline constexpr std::uint32_t one_phase = 1U << 16;

// Arrives, and gives the parity of the phase that it arrived in.
WEFT_DEVICE int count_in(std::uint32_t* counter, std::uint32_t arrivals) {
  const std::uint32_t before = __hip_atomic_fetch_add(counter, 1U, __ATOMIC_ACQ_REL, __HIP_MEMORY_SCOPE_WORKGROUP);
  if (before % one_phase + 1 == arrivals) {
    __hip_atomic_fetch_add(counter, one_phase - arrivals, __ATOMIC_RELEASE, __HIP_MEMORY_SCOPE_WORKGROUP);
  }
  return static_cast<int>(before / one_phase % 2);
}

WEFT_DEVICE void wait_at(const std::uint32_t* counter, int parity) {
  while (static_cast<int>(__hip_atomic_load(counter, __ATOMIC_ACQUIRE, __HIP_MEMORY_SCOPE_WORKGROUP) / one_phase % 2) ==
         parity) {
    __builtin_amdgcn_s_sleep(1);
  }
}

// A Barrier is a counter, and then the arrivals that each phase needs.
WEFT_DEVICE std::uint32_t* words_of(Barrier* barrier) { return reinterpret_cast<std::uint32_t*>(barrier); }

WEFT_DEVICE void barrier_init(Barrier* barrier, int arrivals) {
  words_of(barrier)[0] = 0;
  words_of(barrier)[1] = static_cast<std::uint32_t>(arrivals);
}

WEFT_DEVICE void barrier_arrive(Barrier* barrier) { count_in(words_of(barrier), words_of(barrier)[1]); }
WEFT_DEVICE void barrier_wait(Barrier* barrier, int parity) { wait_at(words_of(barrier), parity); }

// Copies are over when they return.
WEFT_DEVICE void barrier_expect_copies(Barrier* /*barrier*/) {}

// The counters of NamedBarrier, and then a word that tells whether they have been cleared.
inline constexpr std::uint32_t counters_are_cleared = 0xC1EA12ED;

WEFT_DEVICE std::uint32_t* named_counters() {
  __shared__ std::uint32_t counters[named_barriers + 1];
  return counters;
}

WEFT_DEVICE void prepare_named_barriers() {
  if (thread_index() <= named_barriers) {
    named_counters()[thread_index()] = thread_index() < named_barriers ? 0 : counters_are_cleared;
  }
  sync_block();
}

WEFT_DEVICE int arrive_named(int id, int warps) {
  if (named_counters()[named_barriers] != counters_are_cleared) trap("a NamedBarrier needs launch<Kernel>");
  sync_warp();
  const int parity = lane_index() == 0 ? count_in(named_counters() + id, static_cast<std::uint32_t>(warps)) : 0;
  return __builtin_amdgcn_readfirstlane(parity);
}

WEFT_DEVICE void sync_named(int id, int warps) { wait_at(named_counters() + id, arrive_named(id, warps)); }

}  // namespace weft::detail
