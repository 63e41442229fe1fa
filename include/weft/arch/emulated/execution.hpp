// Who a thread is, and how threads wait for each other.
#pragma once

#include <cstddef>
#include <cstdint>

#include <weft/arch/types.hpp>
#include <weft/core/interface/fault.hpp>
#include <weft/emulator/sync.hpp>

namespace weft {

static_assert(warp_size == detail::emulation::lanes_per_warp);

inline int thread_index() { return static_cast<int>(detail::emulation::threadIdx.x); }
inline int block_index() { return static_cast<int>(detail::emulation::blockIdx.x); }
inline int block_count() { return static_cast<int>(detail::emulation::gridDim.x); }
inline int block_threads() { return static_cast<int>(detail::emulation::blockDim.x); }
inline int lane_index() { return thread_index() % warp_size; }

inline int warp_index() {
  detail::emulation::converge(detail::emulation::find_warp);
  return thread_index() / warp_size;
}

inline void sync_block() { detail::emulation::sync_threads(0, 0, false); }
inline void sync_warp() { detail::emulation::converge(detail::emulation::sync_warp); }

inline void wait_for_previous_kernel() { detail::emulation::this_lane().may_touch_global = true; }

// Kernels run one after another.
inline void release_next_kernel() {}

namespace detail {

inline constexpr Target pass_target = Target::WEFT_EMULATE;

inline void allow_early_loads() { emulation::this_lane().may_load_early = true; }

inline std::uint32_t shuffle_word(std::uint32_t word, int source) { return emulation::shuffle(word, source); }
inline std::uint32_t shuffle_word_xor(std::uint32_t word, int bits) { return shuffle_word(word, lane_index() ^ bits); }

inline bool any_lane(bool vote) {
  std::uint32_t any = vote ? 1 : 0;
  for (int bit = 1; bit < warp_size; bit *= 2) any |= shuffle_word_xor(any, bit);
  return any != 0;
}

// The model finds no races in global memory, so it cannot tell this from sync_block.
inline void sync_shared() { sync_block(); }

inline void sync_threads(int barrier, int threads) { emulation::sync_threads(barrier, threads, false); }

inline void prepare_named_barriers() { emulation::this_lane().block->has_named_barriers = true; }
inline void sync_named(int id, int warps) { emulation::reach_named(first_named_barrier + id, warps * warp_size, true); }
inline void arrive_named(int id, int warps) {
  emulation::reach_named(first_named_barrier + id, warps * warp_size, false);
}

inline bool sync_threads_any(int barrier, int threads, bool vote) {
  emulation::require_nvidia("sync_threads_any");
  return emulation::sync_threads(barrier, threads, vote);
}

inline bool elect_one() { return emulation::elect_one(); }

inline int cluster_rank() { return emulation::own_rank(); }
inline int cluster_size() { return emulation::cluster().grid.cluster; }
inline void cluster_arrive() { emulation::cluster_arrive(emulation::Order::fenced); }
inline void cluster_wait() { emulation::cluster_wait(); }
inline void cluster_arrive_relaxed() { emulation::cluster_arrive(emulation::Order::finished); }

template <int Registers>
void shrink_registers() {
  static_assert(Registers >= 24 && Registers <= 256 && Registers % 8 == 0);
  emulation::set_registers(Registers);
}

template <int Registers>
void grow_registers() {
  static_assert(Registers >= 24 && Registers <= 256 && Registers % 8 == 0);
  emulation::set_registers(Registers);
}

inline void trap(const char* reason) { emulation::fault(emulation::this_lane(), "trap: %s", reason); }

inline void trap(Fault fault) {
  const FaultText text = text_of(fault.cause);
  emulation::fault(emulation::this_lane(), "trap: %s%lld%s", text.before, static_cast<long long>(fault.index),
                   text.after);
}

inline void note_fault(Fault fault) {
  std::uint64_t& word = emulation::cluster().counters.fault;
  word = max(word, fault.word());
}

inline std::byte* dynamic_shared_memory() { return emulation::this_lane().block->shared.get(); }
inline std::byte* held_shared_memory() { return dynamic_shared_memory(); }
inline int dynamic_shared_bytes() { return emulation::cluster().grid.shared_bytes; }

}  // namespace detail
}  // namespace weft
