// Arithmetic for epilogues. Host code can call it too, but only multiply_add and rounded_product give the same bits
// everywhere.
#pragma once

#include <weft/core/qualifiers.hpp>

namespace weft {

// 2 to the power of x, with a relative error of about 2^-22. A GPU gives 0 in place of a subnormal result.
WEFT_HOST_DEVICE float fast_exp2(float x) {
#if defined(__CUDA_ARCH__)
  float power = 0;
  asm("ex2.approx.ftz.f32 %0, %1;" : "=f"(power) : "f"(x));
  return power;
#elif defined(__HIP_DEVICE_COMPILE__)
  return __builtin_amdgcn_exp2f(x);
#else
  return __builtin_exp2f(x);
#endif
}

}  // namespace weft

namespace weft::detail {

// a * b + c, rounded once.
WEFT_HOST_DEVICE float multiply_add(float a, float b, float c) {
#if defined(__CUDA_ARCH__)
  return __fmaf_rn(a, b, c);
#else
  return __builtin_fmaf(a, b, c);
#endif
}

// a * b, which the compiler may not fuse with an addition that follows.
template <class Real>
WEFT_HOST_DEVICE Real rounded_product(Real a, Real b) {
#if defined(__CUDA_ARCH__)
  if constexpr (sizeof(Real) == sizeof(double)) {
    return __dmul_rn(a, b);
  } else {
    return __fmul_rn(a, b);
  }
#else
#if defined(__clang__) && !defined(__NVCC__)
#pragma clang fp contract(off)
#endif
  return a * b;
#endif
}

// These two have a relative error of about 2^-22. A GPU takes a subnormal for 0.
WEFT_HOST_DEVICE float fast_reciprocal(float x) {
#if defined(__CUDA_ARCH__)
  float reciprocal = 0;
  asm("rcp.approx.ftz.f32 %0, %1;" : "=f"(reciprocal) : "f"(x));
  return reciprocal;
#elif defined(__HIP_DEVICE_COMPILE__)
  return __builtin_amdgcn_rcpf(x);
#else
  return 1 / x;
#endif
}

WEFT_HOST_DEVICE float fast_rsqrt(float x) {
#if defined(__CUDA_ARCH__)
  float root = 0;
  asm("rsqrt.approx.ftz.f32 %0, %1;" : "=f"(root) : "f"(x));
  return root;
#elif defined(__HIP_DEVICE_COMPILE__)
  return __builtin_amdgcn_rsqf(x);
#else
  return 1 / __builtin_sqrtf(x);
#endif
}

// 1 / (1 + e^-x). Where the power overflows, its reciprocal is the 0 that is due.
WEFT_HOST_DEVICE float fast_sigmoid(float x) {
#if defined(__CUDA_ARCH__) || defined(__HIP_DEVICE_COMPILE__)
  constexpr float log2_e = 1.44269504F;
  return fast_reciprocal(1 + fast_exp2(-log2_e * x));
#else
  return 1 / (1 + __builtin_expf(-x));
#endif
}

// The relative error is at most 2^-11, which is that of NVIDIA's instruction.
WEFT_HOST_DEVICE float fast_tanh(float x) {
#if defined(__CUDA_ARCH__)
  float result = 0;
  asm("tanh.approx.f32 %0, %1;" : "=f"(result) : "f"(x));
  return result;
#elif defined(__HIP_DEVICE_COMPILE__)
  // Near 0 the difference cancels, and x itself is closer.
  return __builtin_fabsf(x) < 0x1p-7F ? x : multiply_add(2, fast_sigmoid(2 * x), -1);
#else
  return __builtin_tanhf(x);
#endif
}

}  // namespace weft::detail
