// Runs a functor for each index: in a kernel on a GPU, and in a plain loop beside the emulator.
#pragma once

#include <algorithm>
#include <cstdint>

#include "support/runtime/device.hpp"

#ifndef WEFT_EMULATE
#include "support/runtime/gpu_runtime.hpp"
#endif

namespace weft::support {

#ifdef WEFT_EMULATE

#define WEFT_DEVICE_FUNCTOR

inline void store_if_lower(unsigned long long* lowest, unsigned long long value) { *lowest = std::min(*lowest, value); }

template <class Function>
void for_each_index(std::int64_t count, Function function, Stream /*stream*/) {
  for (std::int64_t i = 0; i < count; ++i) function(i);
}

#else

#define WEFT_DEVICE_FUNCTOR __device__

// The plain read spares millions of atomics on one address when most of C is wrong.
__device__ inline void store_if_lower(unsigned long long* lowest, unsigned long long value) {
  if (value < *lowest) atomicMin(lowest, value);
}

template <class Function>
__global__ void for_each_index_kernel(std::int64_t count, Function function) {
  const std::int64_t threads = std::int64_t{gridDim.x} * blockDim.x;
  for (std::int64_t i = std::int64_t{blockIdx.x} * blockDim.x + threadIdx.x; i < count; i += threads) function(i);
}

template <class Function>
void for_each_index(std::int64_t count, Function function, Stream stream) {
  constexpr int threads = 128;
  const auto blocks = static_cast<unsigned>(std::clamp<std::int64_t>((count + threads - 1) / threads, 1, 1 << 14));
  // An earlier refusal may have left an error behind that is not this launch's.
  static_cast<void>(gpu::take_last_error());
  for_each_index_kernel<<<blocks, threads, 0, stream>>>(count, function);
  check(gpu::take_last_error(), "launch a kernel that fills or checks memory");
}

#endif

}  // namespace weft::support
