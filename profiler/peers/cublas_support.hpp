// What the peers from cuBLAS and cuBLASLt share.
#pragma once

#include <cublasLt.h>

#include <cstdint>
#include <memory>
#include <stdexcept>
#include <string>
#include <type_traits>

#include "support/reference/formula.hpp"

namespace weft::profiler::cublas {

inline constexpr std::uint64_t workspace_bytes = 256 << 20;

template <class Handle>
using Owned = std::unique_ptr<std::remove_pointer_t<Handle>, cublasStatus_t (*)(Handle)>;

inline void check(cublasStatus_t status, const char* action) {
  if (status == CUBLAS_STATUS_SUCCESS) return;
  throw std::runtime_error(std::string("cuBLAS could not ") + action + ": " + cublasLtGetStatusString(status));
}

inline cudaDataType_t type_of(support::Element element) {
  using support::Element;
  if (element == Element::bf16) return CUDA_R_16BF;
  if (element == Element::f16) return CUDA_R_16F;
  if (element == Element::f32) return CUDA_R_32F;
  if (element == Element::f64) return CUDA_R_64F;
  if (element == Element::e4m3) return CUDA_R_8F_E4M3;
  if (element == Element::int8) return CUDA_R_8I;
  if (element == Element::int32) return CUDA_R_32I;
  throw std::runtime_error("cuBLAS does not multiply " + std::string(name_of(element)));
}

inline cublasComputeType_t compute_type_of(const support::Formula& formula) {
  if (formula.c.element == support::Element::int32) return CUBLAS_COMPUTE_32I;
  if (formula.c.element == support::Element::f64) return CUBLAS_COMPUTE_64F;
  const bool tf32 = formula.fast_math && formula.a.element == support::Element::f32;
  return tf32 ? CUBLAS_COMPUTE_32F_FAST_TF32 : CUBLAS_COMPUTE_32F;
}

// cuBLAS is column-major, so it computes a row-major C as C' = B' * A'. Either way, an operand is transposed if it
// does not lie as C does.
inline cublasOperation_t transposition_of(const support::DenseMatrix& operand, const support::DenseMatrix& c) {
  return operand.storage == c.storage ? CUBLAS_OP_N : CUBLAS_OP_T;
}

}  // namespace weft::profiler::cublas
