#include <cublasLt.h>

#include <array>
#include <cstdint>
#include <memory>
#include <stdexcept>
#include <string>
#include <type_traits>

#include "profiler/gpu.hpp"

namespace weft::profiler {
namespace {

using catalog::Element;
using catalog::Storage;

constexpr int algorithms_tried = 8;
constexpr std::uint64_t workspace_bytes = 256 << 20;

template <class Handle>
using Owned = std::unique_ptr<std::remove_pointer_t<Handle>, cublasStatus_t (*)(Handle)>;

void check(cublasStatus_t status, const char* action) {
  if (status == CUBLAS_STATUS_SUCCESS) return;
  throw std::runtime_error(std::string("cuBLASLt could not ") + action + ": " + cublasLtGetStatusString(status));
}

// One for the process, and never destroyed: the CUDA runtime may be gone by the time static objects are.
cublasLtHandle_t library() {
  static auto* const handle = [] {
    cublasLtHandle_t created = nullptr;
    check(cublasLtCreate(&created), "start");
    return created;
  }();
  return handle;
}

cudaDataType_t type_of(Element element) {
  if (element == Element::bf16) return CUDA_R_16BF;
  return element == Element::f16 ? CUDA_R_16F : CUDA_R_32F;
}

// cuBLASLt is column-major, so it sees a row-major matrix as its transpose.
Owned<cublasLtMatrixLayout_t> layout_of(const DenseMatrix& matrix) {
  const std::int64_t inner = matrix.leading_dimension();
  const std::int64_t outer = matrix.storage == Storage::row ? matrix.rows : matrix.cols;
  cublasLtMatrixLayout_t layout = nullptr;
  check(cublasLtMatrixLayoutCreate(&layout, type_of(matrix.element), static_cast<std::uint64_t>(inner),
                                   static_cast<std::uint64_t>(outer), inner),
        "describe a matrix");
  return {layout, cublasLtMatrixLayoutDestroy};
}

// A row-major C is computed as C' = B' * A'. Either way, an operand is transposed if it does not lie as C does.
class Matmul {
 public:
  Matmul(const Problem& problem, Stream stream)
      : problem_(problem),
        stream_(stream),
        swapped_(problem.c().storage == Storage::row),
        left_layout_(layout_of(left(0))),
        right_layout_(layout_of(right(0))),
        c_layout_(layout_of(problem.c())) {
    cublasLtMatmulDesc_t description = nullptr;
    check(cublasLtMatmulDescCreate(&description, CUBLAS_COMPUTE_32F, CUDA_R_32F), "describe the product");
    description_.reset(description);
    set_transpose(CUBLASLT_MATMUL_DESC_TRANSA, left(0));
    set_transpose(CUBLASLT_MATMUL_DESC_TRANSB, right(0));
  }

  [[nodiscard]] std::vector<cublasLtMatmulAlgo_t> algorithms() const {
    cublasLtMatmulPreference_t created = nullptr;
    check(cublasLtMatmulPreferenceCreate(&created), "create a preference");
    const Owned<cublasLtMatmulPreference_t> preference(created, cublasLtMatmulPreferenceDestroy);
    check(cublasLtMatmulPreferenceSetAttribute(created, CUBLASLT_MATMUL_PREF_MAX_WORKSPACE_BYTES, &workspace_bytes,
                                               sizeof workspace_bytes),
          "take the workspace's size");

    std::array<cublasLtMatmulHeuristicResult_t, algorithms_tried> results{};
    int count = 0;
    check(cublasLtMatmulAlgoGetHeuristic(library(), description_.get(), left_layout_.get(), right_layout_.get(),
                                         c_layout_.get(), c_layout_.get(), created, algorithms_tried, results.data(),
                                         &count),
          "find an algorithm");
    std::vector<cublasLtMatmulAlgo_t> found;
    for (std::size_t i = 0; i < static_cast<std::size_t>(count); ++i) {
      if (results[i].state == CUBLAS_STATUS_SUCCESS) found.push_back(results[i].algo);
    }
    if (found.empty()) throw std::runtime_error("cuBLASLt has no algorithm for this problem");
    return found;
  }

  void enqueue(const cublasLtMatmulAlgo_t& algorithm, int copy) const {
    const float alpha = 1;
    const float beta = 0;
    void* c = problem_.c().data;
    check(cublasLtMatmul(library(), description_.get(), &alpha, left(copy).data, left_layout_.get(), right(copy).data,
                         right_layout_.get(), &beta, c, c_layout_.get(), c, c_layout_.get(), &algorithm,
                         workspace_.data(), workspace_.size(), stream_),
          "multiply");
  }

 private:
  [[nodiscard]] DenseMatrix left(int copy) const { return swapped_ ? problem_.b(copy) : problem_.a(); }
  [[nodiscard]] DenseMatrix right(int copy) const { return swapped_ ? problem_.a() : problem_.b(copy); }

  void set_transpose(cublasLtMatmulDescAttributes_t attribute, const DenseMatrix& operand) const {
    const std::int32_t operation = operand.storage == problem_.c().storage ? CUBLAS_OP_N : CUBLAS_OP_T;
    check(cublasLtMatmulDescSetAttribute(description_.get(), attribute, &operation, sizeof operation),
          "set a transposition");
  }

  const Problem& problem_;
  Stream stream_;
  bool swapped_;
  Owned<cublasLtMatrixLayout_t> left_layout_;
  Owned<cublasLtMatrixLayout_t> right_layout_;
  Owned<cublasLtMatrixLayout_t> c_layout_;
  Owned<cublasLtMatmulDesc_t> description_{nullptr, cublasLtMatmulDescDestroy};
  catalog::DeviceBuffer workspace_{workspace_bytes};
};

}  // namespace

std::vector<Call> cublaslt_algorithms(const Problem& problem, Stream stream) {
  const auto matmul = std::make_shared<const Matmul>(problem, stream);
  std::vector<Call> calls;
  for (const cublasLtMatmulAlgo_t& algorithm : matmul->algorithms()) {
    calls.emplace_back([matmul, algorithm](int copy) { matmul->enqueue(algorithm, copy); });
  }
  return calls;
}

}  // namespace weft::profiler
