// The tensor memory accelerator. One thread starts a copy of a whole box, which is swizzled in shared memory. sm90.
#pragma once

#include <cuda_runtime.h>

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

// For sm_120, ptxas makes a call to a slow routine of a load that could go to another block. Older PTX has no other.
#if __CUDA_ARCH__ >= 1000
#define WEFT_OWN_BLOCK ".shared::cta"
#else
#define WEFT_OWN_BLOCK ".shared::cluster"
#endif

// The strings spell the instruction for a kind of corner, whose operands are numbered from 5 on.
#define WEFT_DEFINE_TMA_LOADS(Corner, rank, mode, corner, shift, ...)                                             \
  WEFT_DEVICE void tma_load(void* to, const TensorMap& map, const Corner& at, Barrier* barrier, Reuse reuse) {    \
    asm volatile("cp.async.bulk.tensor." rank WEFT_OWN_BLOCK ".global" mode                                       \
                 ".mbarrier::complete_tx::bytes.L2::cache_hint"                                                   \
                 " [%0], [%1, " corner "], [%2], " shift "%3;" ::"r"(shared_address(to)),                         \
                 "l"(&map), "r"(shared_address(barrier)), "l"(eviction_policy(reuse)), "n"(0), __VA_ARGS__        \
                 : "memory");                                                                                     \
  }                                                                                                               \
  WEFT_DEVICE void tma_multicast(void* to, const TensorMap& map, const Corner& at, Barrier* barrier, Reuse reuse, \
                                 std::uint16_t blocks) {                                                          \
    asm volatile("cp.async.bulk.tensor." rank ".shared::cluster.global" mode                                      \
                 ".mbarrier::complete_tx::bytes.multicast::cluster.L2::cache_hint"                                \
                 " [%0], [%1, " corner "], [%2], " shift "%4, %3;" ::"r"(shared_address(to)),                     \
                 "l"(&map), "r"(shared_address(barrier)), "l"(eviction_policy(reuse)), "h"(blocks), __VA_ARGS__   \
                 : "memory");                                                                                     \
  }

// Elements outside the tensor become zeros, and the whole box's bytes count towards the barrier. tma_multicast goes to
// the same place and the same barrier in each block whose rank's bit is set in `blocks`.
WEFT_DEFINE_TMA_LOADS(BoxCorner, "3d", "", "{%5, %6, %7}", "", "r"(at.inner), "r"(at.outer), "r"(at.batch))
WEFT_DEFINE_TMA_LOADS(TensorCorner, "5d", "", "{%5, %6, %7, %8, %9}", "", "r"(at.at[0]), "r"(at.at[1]), "r"(at.at[2]),
                      "r"(at.at[3]), "r"(at.at[4]))
WEFT_DEFINE_TMA_LOADS(PixelCorner, "4d", ".im2col", "{%5, %6, %7, %8}", "{%9, %10}, ", "r"(at.at[0]), "r"(at.at[1]),
                      "r"(at.at[2]), "r"(at.at[3]), "h"(at.shift[0]), "h"(at.shift[1]))

#undef WEFT_DEFINE_TMA_LOADS
#undef WEFT_OWN_BLOCK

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

WEFT_DEVICE void tma_store(const TensorMap& map, const TensorCorner& corner, const void* from, Reuse reuse) {
  asm volatile(
      "cp.async.bulk.tensor.5d.global.shared::cta.bulk_group.L2::cache_hint [%0, {%1, %2, %3, %4, %5}], [%6], %7;"
      "cp.async.bulk.commit_group;" ::"l"(&map),
      "r"(corner.at[0]), "r"(corner.at[1]), "r"(corner.at[2]), "r"(corner.at[3]), "r"(corner.at[4]),
      "r"(shared_address(from)), "l"(eviction_policy(reuse))
      : "memory");
}

// Writes to global memory the map of another matrix, and takes the rest from `pattern`. A later kernel may use it.
WEFT_DEVICE void rewrite_tensor_map(TensorMap* to, const TensorMap& pattern, const MatrixPlace& matrix) {
  *to = pattern;
  // Before CUDA 12.5, the instruction takes a stride without its four low bits.
  constexpr int dropped_bits = CUDART_VERSION < 12050 ? 4 : 0;
  asm volatile(
      "tensormap.replace.tile.global_address.global.b1024.b64 [%0], %1;"
      "tensormap.replace.tile.global_dim.global.b1024.b32 [%0], 0, %2;"
      "tensormap.replace.tile.global_dim.global.b1024.b32 [%0], 1, %3;"
      "tensormap.replace.tile.global_stride.global.b1024.b64 [%0], 0, %4;"
      "tensormap.replace.tile.box_dim.global.b1024.b32 [%0], 1, %5;"
      "fence.proxy.tensormap::generic.release.gpu;" ::"l"(to),
      "l"(matrix.data), "r"(matrix.inner), "r"(matrix.outer), "l"(matrix.stride_bytes >> dropped_bits),
      "r"(matrix.box_outer)
      : "memory");
}

// A thread calls this before it uses such a map, because TMA keeps a cache of maps.
WEFT_DEVICE void acquire_tensor_map(const TensorMap& map) {
  asm volatile("fence.proxy.tensormap::generic.acquire.gpu [%0], 128;" ::"l"(&map) : "memory");
}

// Waits until at most the newest Pending of this thread's stores still read shared memory. A block must not exit
// before all have.
template <int Pending>
WEFT_DEVICE void wait_tma_stores() {
  asm volatile("cp.async.bulk.wait_group.read %0;" ::"n"(Pending) : "memory");
}

}  // namespace weft::detail
