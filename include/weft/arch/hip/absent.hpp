// What only NVIDIA has. Templates name these in branches that AMD's targets discard, so they are never defined.
#pragma once

#include <hip/hip_runtime.h>

#include <cstdint>

#include <weft/arch/types.hpp>
#include <weft/core/elements.hpp>
#include <weft/core/interface/status.hpp>

namespace weft::detail {

__device__ bool any_lane(bool vote);
__device__ bool sync_threads_any(int barrier, int threads, bool vote);
__device__ bool elect_one();
__device__ int cluster_rank();
__device__ int cluster_size();
__device__ void cluster_arrive();
__device__ void cluster_arrive_relaxed();
__device__ void cluster_wait();
template <int Registers>
__device__ void shrink_registers();
template <int Registers>
__device__ void grow_registers();

__device__ std::uint32_t shared_address(const void* pointer);
__device__ Words<16> load_cluster(const void* pointer, int rank);
template <class T>
__device__ void prefetch_global(const T* base, std::int64_t offset, bool valid);
template <int Bytes, class T>
__device__ void copy_async(void* to, const T* base, std::int64_t offset, bool valid);
template <int Count, bool Transposed>
__device__ Words<4 * Count> load_matrices(const void* row);
template <int Count, bool Transposed>
__device__ void store_matrices(void* row, const Words<4 * Count>& w);
__device__ void fence_async_proxy();

__device__ void fence_barrier_init();
__device__ void barrier_arrive_expecting(Barrier* barrier, int bytes);
__device__ void barrier_arrive_in(Barrier* barrier, int rank);

__device__ void prefetch_tensor_map(const TensorMap& map);
template <class Corner>
__device__ void tma_load(void* to, const TensorMap& map, const Corner& at, Barrier* barrier, Reuse reuse);
template <class Corner>
__device__ void tma_multicast(void* to, const TensorMap& map, const Corner& at, Barrier* barrier, Reuse reuse,
                              std::uint16_t blocks);
__device__ void tma_prefetch(const TensorMap& map, BoxCorner at);
template <class Corner>
__device__ void tma_store(const TensorMap& map, const Corner& at, const void* from, Reuse reuse);
__device__ void rewrite_tensor_map(TensorMap* to, const TensorMap& pattern, const MatrixPlace& matrix);
__device__ void acquire_tensor_map(const TensorMap& map);
template <int Pending>
__device__ void wait_tma_stores();

template <class T, class U = T>
__device__ void mma_sync(AccumulatorOf<T>* d, const Words<16>& a, const Words<8>& b);
template <class T, class U, bool... Transposed, class... Operands>
__device__ void wgmma(const Operands&... operands);
__device__ void wgmma_fence();
__device__ void wgmma_commit();
template <int Pending>
__device__ void wgmma_wait();

inline Status encode_tensor_map(TensorMap& /*map*/, const TensorMapSpec& /*spec*/) {
  return unsupported("AMD's GPUs have no TMA");
}

}  // namespace weft::detail
