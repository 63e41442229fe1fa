// Who a thread is, and how threads wait for each other.
#pragma once

#include <hip/hip_runtime.h>

#include <cstddef>
#include <cstdint>

#include <weft/arch/types.hpp>
#include <weft/core/interface/fault.hpp>

namespace weft {

WEFT_DEVICE int thread_index() { return static_cast<int>(__builtin_amdgcn_workitem_id_x()); }
WEFT_DEVICE int block_index() { return static_cast<int>(__builtin_amdgcn_workgroup_id_x()); }
WEFT_DEVICE int block_count() { return static_cast<int>(gridDim.x); }
WEFT_DEVICE int block_threads() { return static_cast<int>(blockDim.x); }
WEFT_DEVICE int lane_index() { return static_cast<int>(__builtin_amdgcn_workitem_id_x() % warp_size); }

// In a scalar register, so that buffers may depend on it.
WEFT_DEVICE int warp_index() { return __builtin_amdgcn_readfirstlane(thread_index() / warp_size); }

WEFT_DEVICE void sync_block() {
  __builtin_amdgcn_fence(__ATOMIC_RELEASE, "workgroup");
  __builtin_amdgcn_s_barrier();
  __builtin_amdgcn_fence(__ATOMIC_ACQUIRE, "workgroup");
}

// A wave's lanes run in step, so this holds back only the compiler.
WEFT_DEVICE void sync_warp() {
  __builtin_amdgcn_fence(__ATOMIC_RELEASE, "wavefront");
  __builtin_amdgcn_wave_barrier();
  __builtin_amdgcn_fence(__ATOMIC_ACQUIRE, "wavefront");
}

// A kernel starts only when the previous one has ended.
WEFT_DEVICE void wait_for_previous_kernel() {}
WEFT_DEVICE void release_next_kernel() {}

namespace detail {

#if defined(__gfx950__)
inline constexpr Target pass_target = Target::gfx950;
#else
inline constexpr Target pass_target = Target::gfx90a;
#endif

WEFT_DEVICE void allow_early_loads() {}

// The instruction counts lanes in bytes.
WEFT_DEVICE std::uint32_t shuffle_word(std::uint32_t word, int source) {
  return static_cast<std::uint32_t>(__builtin_amdgcn_ds_bpermute(4 * source, static_cast<int>(word)));
}
WEFT_DEVICE std::uint32_t shuffle_word_xor(std::uint32_t word, int bits) {
  return shuffle_word(word, lane_index() ^ bits);
}

// A fence may wait for the global loads too. This waits only for the counter of LDS.
WEFT_DEVICE void sync_shared() {
  constexpr int lgkmcnt_zero = 0xC07F;
  asm volatile("" ::: "memory");
  __builtin_amdgcn_s_waitcnt(lgkmcnt_zero);
  __builtin_amdgcn_s_barrier();
  asm volatile("" ::: "memory");
}

// A block has one barrier, so `threads` must be all of them.
WEFT_DEVICE void sync_threads(int /*barrier*/, int /*threads*/) { sync_block(); }

WEFT_DEVICE void trap(const char* /*reason*/) { __builtin_trap(); }
WEFT_DEVICE void trap(Fault /*fault*/) { __builtin_trap(); }
WEFT_DEVICE void note_fault(Fault /*fault*/) {}

WEFT_DEVICE std::byte* dynamic_shared_memory() {
  extern __shared__ __attribute__((aligned(16))) std::byte weft_shared_memory[];
  return weft_shared_memory;
}

WEFT_DEVICE std::byte* held_shared_memory() { return dynamic_shared_memory(); }

// The launch's packet holds the block's static and dynamic bytes together, as its group_segment_size.
WEFT_DEVICE int dynamic_shared_bytes() {
  constexpr int group_segment_size = 7;
  const auto* packet = (const std::uint32_t*)__builtin_amdgcn_dispatch_ptr();  // NOLINT: only a C cast changes spaces
  return static_cast<int>(packet[group_segment_size] - __builtin_amdgcn_groupstaticsize());
}

// These emit nothing. The compiler may not look through them.
WEFT_DEVICE void pin_register(double& value) { asm volatile("" : "+v"(value)); }
WEFT_DEVICE void pin_register(float& value) { asm volatile("" : "+v"(value)); }
WEFT_DEVICE void pin_register(std::uint32_t& value) { asm volatile("" : "+v"(value)); }
WEFT_DEVICE void pin_register(std::int32_t& value) { asm volatile("" : "+v"(value)); }

}  // namespace detail
}  // namespace weft
