// Function qualifiers that mean nothing to a plain C++ compiler.
#pragma once

#include <weft/core/release.hpp>

#if defined(__CUDACC__) || defined(__HIP__)
#define WEFT_HOST_DEVICE __host__ __device__ inline __attribute__((always_inline))
#define WEFT_DEVICE __device__ inline __attribute__((always_inline))
#else
#define WEFT_HOST_DEVICE inline
#define WEFT_DEVICE inline
#endif

// A register array can only be indexed by constants, so every loop over one must be unrolled.
#if defined(__CUDA_ARCH__) || defined(__HIP_DEVICE_COMPILE__)
#define WEFT_UNROLL _Pragma("unroll")
#define WEFT_NO_UNROLL _Pragma("unroll 1")
#else
#define WEFT_UNROLL
#define WEFT_NO_UNROLL
#endif
