// What only AMD has. Templates name these in branches that NVIDIA's targets discard, so they are never defined.
#pragma once

#include <weft/arch/types.hpp>
#include <weft/core/elements.hpp>

namespace weft::detail {

template <class T, int Size, class U = T, int Count>
__device__ void mfma(AccumulatorOf<T>* d, const Array<std::uint32_t, Count>& a, const Array<std::uint32_t, Count>& b);

__device__ void keep_stores_after_loads();

template <int Mfmas, int GlobalLoads, int SharedStores, int SharedLoads>
__device__ void interleave_with_mfmas();

}  // namespace weft::detail
