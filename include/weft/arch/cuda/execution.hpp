// Who a thread is, and how threads wait for each other.
#pragma once

#include <cstddef>
#include <cstdint>

#include <weft/arch/types.hpp>
#include <weft/core/interface/fault.hpp>

namespace weft {

// Grids and blocks have one dimension.
WEFT_DEVICE int thread_index() { return static_cast<int>(threadIdx.x); }
WEFT_DEVICE int block_index() { return static_cast<int>(blockIdx.x); }
WEFT_DEVICE int block_count() { return static_cast<int>(gridDim.x); }
WEFT_DEVICE int block_threads() { return static_cast<int>(blockDim.x); }
WEFT_DEVICE int lane_index() { return static_cast<int>(threadIdx.x % warp_size); }

// The whole warp must call this. The shuffle tells the compiler that the lanes agree.
WEFT_DEVICE int warp_index() { return __shfl_sync(~0U, static_cast<int>(threadIdx.x / warp_size), 0); }

WEFT_DEVICE void sync_block() { __syncthreads(); }
WEFT_DEVICE void sync_warp() { __syncwarp(); }

// Programmatic dependent launch. A kernel may start while the previous one runs, so a thread must call this before
// it touches global memory.
WEFT_DEVICE void wait_for_previous_kernel() {
#if __CUDA_ARCH__ >= 900
  asm volatile("griddepcontrol.wait;" ::: "memory");
#endif
}

// Lets the next kernel start, up to its own wait.
WEFT_DEVICE void release_next_kernel() {
#if __CUDA_ARCH__ >= 900
  asm volatile("griddepcontrol.launch_dependents;");
#endif
}

namespace detail {

// Says that what this thread loads before its wait is constant. Only the emulator heeds it.
WEFT_DEVICE void allow_early_loads() {}

// The best target whose instructions this compilation pass can hold. The host's pass stands for all of them.
#if defined(__CUDA_ARCH_FEAT_SM90_ALL) || !defined(__CUDA_ARCH__)
inline constexpr Target pass_target = Target::sm90;
#else
inline constexpr Target pass_target = plain_target_for(__CUDA_ARCH__ / 10);
#endif

// The word of lane `source`, or of the lane whose number differs from this one's in `bits`. The whole warp calls them.
WEFT_DEVICE std::uint32_t shuffle_word(std::uint32_t word, int source) { return __shfl_sync(~0U, word, source); }
WEFT_DEVICE std::uint32_t shuffle_word_xor(std::uint32_t word, int bits) { return __shfl_xor_sync(~0U, word, bits); }
WEFT_DEVICE bool any_lane(bool vote) { return __any_sync(~0U, vote) != 0; }

// As sync_block, but it need order only the accesses to shared memory, so global loads stay in flight.
WEFT_DEVICE void sync_shared() { __syncthreads(); }

// Waits at one of the barriers 1 to 15 until `threads` threads, in whole warps, have reached it.
WEFT_DEVICE void sync_threads(int barrier, int threads) {
  asm volatile("bar.sync %0, %1;" ::"r"(barrier), "r"(threads) : "memory");
}

// The barriers that NamedBarrier stands for, numbered from 0. The whole block prepares them before their first use.
WEFT_DEVICE void prepare_named_barriers() {}
WEFT_DEVICE void sync_named(int id, int warps) { sync_threads(first_named_barrier + id, warps * warp_size); }
WEFT_DEVICE void arrive_named(int id, int warps) {
  asm volatile("bar.arrive %0, %1;" ::"r"(first_named_barrier + id), "r"(warps * warp_size) : "memory");
}

// As sync_threads, and tells whether any of the threads passed true.
WEFT_DEVICE bool sync_threads_any(int barrier, int threads, bool vote) {
  int any = 0;
  asm volatile("{.reg .pred p; setp.ne.b32 p, %3, 0; bar.red.or.pred p, %1, %2, p; selp.b32 %0, 1, 0, p;}"
               : "=r"(any)
               : "r"(barrier), "r"(threads), "r"(static_cast<int>(vote))
               : "memory");
  return any_lane(any != 0);  // The vote tells the compiler that the lanes agree.
}

// True in one lane of the warp, always the same. All lanes must call it. sm90.
WEFT_DEVICE bool elect_one() {
  int elected = 0;
  asm volatile("{.reg .pred p; elect.sync _|p, 0xffffffff; selp.b32 %0, 1, 0, p;}" : "=r"(elected));
  return elected != 0;
}

// This block's place in its cluster, and the number of blocks in that. sm90.
WEFT_DEVICE int cluster_rank() {
  int rank = 0;
  asm("mov.u32 %0, %%cluster_ctarank;" : "=r"(rank));
  return rank;
}

WEFT_DEVICE int cluster_size() {
  int size = 0;
  asm("mov.u32 %0, %%cluster_nctarank;" : "=r"(size));
  return size;
}

// The two halves of a barrier for all threads of the cluster that have not exited. Whole warps call them. Arriving
// publishes only the writes to the block's own shared memory: a full release would wait for the L2. sm90.
WEFT_DEVICE void cluster_arrive() {
#if CUDART_VERSION >= 12080
  asm volatile("fence.release.sync_restrict::shared::cta.cluster; barrier.cluster.arrive.relaxed.aligned;" ::
                   : "memory");
#else
  asm volatile("barrier.cluster.arrive.release.aligned;" ::: "memory");  // Older PTX has only the full release.
#endif
}
WEFT_DEVICE void cluster_wait() { asm volatile("barrier.cluster.wait.aligned;" ::: "memory"); }

// As cluster_arrive, but it publishes nothing.
WEFT_DEVICE void cluster_arrive_relaxed() { asm volatile("barrier.cluster.arrive.relaxed.aligned;" ::: "memory"); }

// Warpgroups trade registers. Each must do so in its own branch of one if/else. sm90.
template <int Registers>
WEFT_DEVICE void shrink_registers() {
  asm volatile("setmaxnreg.dec.sync.aligned.u32 %0;" ::"n"(Registers));
}

template <int Registers>
WEFT_DEVICE void grow_registers() {
  asm volatile("setmaxnreg.inc.sync.aligned.u32 %0;" ::"n"(Registers));
}

// Fails the launch. An assert would make ptxas serialise wgmma, so the reason shows only on the emulator.
//
// PTX's brkpt and trap are the same machine instruction. But ptxas takes a trap as a way to the kernel's one exit,
// where the branches of a trade in registers then meet, and it gives neither of them more than an equal share.
WEFT_DEVICE void trap(const char* /*reason*/) { asm volatile("brkpt;" ::: "memory"); }
WEFT_DEVICE void trap(Fault /*fault*/) { trap("a fault"); }

// Tells the emulator of a fault that does not end the kernel.
WEFT_DEVICE void note_fault(Fault /*fault*/) {}

WEFT_DEVICE std::byte* dynamic_shared_memory() {
  extern __shared__ __align__(shared_alignment) std::byte weft_shared_memory[];
  return weft_shared_memory;
}

// The same, for a whole warp. ptxas would otherwise read the address from a slow special register inside every loop.
WEFT_DEVICE std::byte* held_shared_memory() {
  const auto address = static_cast<std::uint32_t>(__cvta_generic_to_shared(dynamic_shared_memory()));
  return static_cast<std::byte*>(__cvta_shared_to_generic(__shfl_sync(~0U, address, 0)));
}

WEFT_DEVICE int dynamic_shared_bytes() {
  int bytes = 0;
  asm("mov.u32 %0, %%dynamic_smem_size;" : "=r"(bytes));
  return bytes;
}

}  // namespace detail
}  // namespace weft
