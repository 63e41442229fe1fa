// The tensor memory accelerator. One thread starts a copy of a whole box, which is swizzled in shared memory. sm90.
#pragma once

#include <cstdint>

#include <weft/arch/cuda/memory.hpp>

namespace weft::detail {

WEFT_DEVICE void prefetch_tensor_map(const TensorMap& map) {
  asm volatile("prefetch.tensormap [%0];" ::"l"(&map) : "memory");
}

// What createpolicy gives for evict_first and evict_normal over all accesses.
WEFT_DEVICE std::uint64_t eviction_policy(Reuse reuse) {
  return reuse == Reuse::none ? 0x12F0000000000000 : 0x1000000000000000;
}

// Elements outside the matrix become zeros. The whole box's bytes count towards the barrier.
WEFT_DEVICE void tma_load(void* to, const TensorMap& map, BoxCorner at, Barrier* barrier, Reuse reuse) {
  asm volatile(
      "cp.async.bulk.tensor.3d.shared::cluster.global.mbarrier::complete_tx::bytes.L2::cache_hint"
      " [%0], [%1, {%2, %3, %4}], [%5], %6;" ::"r"(shared_address(to)),
      "l"(&map), "r"(at.inner), "r"(at.outer), "r"(at.batch), "r"(shared_address(barrier)), "l"(eviction_policy(reuse))
      : "memory");
}

// As tma_load, to the same place and the same barrier in each block whose rank's bit is set in `blocks`.
WEFT_DEVICE void tma_multicast(void* to, const TensorMap& map, BoxCorner at, Barrier* barrier, Reuse reuse,
                               std::uint16_t blocks) {
  asm volatile(
      "cp.async.bulk.tensor.3d.shared::cluster.global.mbarrier::complete_tx::bytes.multicast::cluster.L2::cache_hint"
      " [%0], [%1, {%2, %3, %4}], [%5], %6, %7;" ::"r"(shared_address(to)),
      "l"(&map), "r"(at.inner), "r"(at.outer), "r"(at.batch), "r"(shared_address(barrier)), "h"(blocks),
      "l"(eviction_policy(reuse))
      : "memory");
}

// Asks the L2 for a box, and waits for nothing.
WEFT_DEVICE void tma_prefetch(const TensorMap& map, BoxCorner at) {
  asm volatile("cp.async.bulk.prefetch.tensor.3d.L2.global [%0, {%1, %2, %3}];" ::"l"(&map), "r"(at.inner),
               "r"(at.outer), "r"(at.batch)
               : "memory");
}

// Starts a store as a group of its own. It skips what lies outside the matrix, but only in whole 16-byte chunks: a
// row whose length is not a multiple of 16 bytes is overrun.
WEFT_DEVICE void tma_store(const TensorMap& map, BoxCorner at, const void* from, Reuse reuse) {
  asm volatile(
      "cp.async.bulk.tensor.3d.global.shared::cta.bulk_group.L2::cache_hint [%0, {%1, %2, %3}], [%4], %5;"
      "cp.async.bulk.commit_group;" ::"l"(&map),
      "r"(at.inner), "r"(at.outer), "r"(at.batch), "r"(shared_address(from)), "l"(eviction_policy(reuse))
      : "memory");
}

// Waits until at most the newest Pending of this thread's stores still read shared memory. A block must not exit
// before all have.
template <int Pending>
WEFT_DEVICE void wait_tma_stores() {
  asm volatile("cp.async.bulk.wait_group.read %0;" ::"n"(Pending) : "memory");
}

}  // namespace weft::detail
