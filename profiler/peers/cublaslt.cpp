#include <cublasLt.h>

#include <array>
#include <cstdint>
#include <memory>
#include <stdexcept>
#include <utility>

#include "profiler/peers/cublas_support.hpp"
#include "profiler/peers/peers.hpp"
#include "profiler/peers/swiglu_pass.hpp"

namespace weft::profiler {
namespace {

using cublas::check;
using cublas::Owned;
using support::Element;
using support::Storage;
using support::Variant;

constexpr int algorithms_tried = 8;

// One for the process, and never destroyed: the CUDA runtime may be gone by the time static objects are.
cublasLtHandle_t library() {
  static auto* const handle = [] {
    cublasLtHandle_t created = nullptr;
    check(cublasLtCreate(&created), "start");
    return created;
  }();
  return handle;
}

// cuBLASLt is column-major, so it sees a row-major matrix as its transpose.
Owned<cublasLtMatrixLayout_t> layout_of(const support::DenseMatrix& matrix) {
  const std::int64_t inner = matrix.leading_dimension();
  const std::int64_t outer = matrix.storage == Storage::row ? matrix.rows : matrix.cols;
  cublasLtMatrixLayout_t created = nullptr;
  check(cublasLtMatrixLayoutCreate(&created, cublas::type_of(matrix.element), static_cast<std::uint64_t>(inner),
                                   static_cast<std::uint64_t>(outer), inner),
        "describe a matrix");
  Owned<cublasLtMatrixLayout_t> layout(created, cublasLtMatrixLayoutDestroy);
  if (matrix.batches > 1) {
    const auto set = [created](cublasLtMatrixLayoutAttribute_t attribute, auto value) {
      check(cublasLtMatrixLayoutSetAttribute(created, attribute, &value, sizeof value), "describe a batch");
    };
    set(CUBLASLT_MATRIX_LAYOUT_BATCH_COUNT, static_cast<std::int32_t>(matrix.batches));
    set(CUBLASLT_MATRIX_LAYOUT_STRIDED_BATCH_OFFSET, matrix.batch_stride());
  }
  return layout;
}

support::Formula with_codes(support::Formula formula) {
  formula.a = formula.a_codes;
  formula.b = formula.codes;
  formula.fast_math = false;
  return formula;
}

// From here on, `a` is cuBLASLt's left operand and `b` its right.
support::Formula in_cublas_order(support::Formula formula) {
  if (formula.c.storage == Storage::row) {
    std::swap(formula.a, formula.b);
    std::swap(formula.a_scales, formula.b_scales);
  }
  return formula;
}

Owned<cublasLtMatmulDesc_t> description_of(const support::Formula& formula) {
  const Element output = formula.c.element;
  const cudaDataType_t type_of_alpha = cublas::type_of(size_of(output) < sizeof(float) ? Element::f32 : output);
  cublasLtMatmulDesc_t created = nullptr;
  check(cublasLtMatmulDescCreate(&created, cublas::compute_type_of(formula), type_of_alpha), "describe the product");
  Owned<cublasLtMatmulDesc_t> description(created, cublasLtMatmulDescDestroy);
  // Each attribute has a size of its own, and takes no other.
  const auto set = [created]<class T>(cublasLtMatmulDescAttributes_t attribute, const T& value) {
    check(cublasLtMatmulDescSetAttribute(created, attribute, static_cast<const void*>(&value), sizeof(T)),
          "set an attribute of the product");
  };

  set(CUBLASLT_MATMUL_DESC_TRANSA, static_cast<std::int32_t>(cublas::transposition_of(formula.a, formula.c)));
  set(CUBLASLT_MATMUL_DESC_TRANSB, static_cast<std::int32_t>(cublas::transposition_of(formula.b, formula.c)));
  if (is_fp8(formula.a.element)) set(CUBLASLT_MATMUL_DESC_FAST_ACCUM, static_cast<std::int8_t>(formula.fast_math));
  if (formula.variant == Variant::bias_gelu) {
    set(CUBLASLT_MATMUL_DESC_EPILOGUE, static_cast<std::uint32_t>(CUBLASLT_EPILOGUE_GELU_BIAS));
    set(CUBLASLT_MATMUL_DESC_BIAS_POINTER, formula.bias.data);
  }
  if (is_scaled(formula.variant)) {
    set(CUBLASLT_MATMUL_DESC_A_SCALE_POINTER, formula.a_scales.data);
    set(CUBLASLT_MATMUL_DESC_B_SCALE_POINTER, formula.b_scales.data);
  }
  if (formula.variant == Variant::vector_scales) {
#if CUBLAS_VERSION >= 120900
    for (const auto mode : {CUBLASLT_MATMUL_DESC_A_SCALE_MODE, CUBLASLT_MATMUL_DESC_B_SCALE_MODE}) {
      set(mode, static_cast<std::int32_t>(CUBLASLT_MATMUL_MATRIX_SCALE_OUTER_VEC_32F));
    }
#else
    throw std::runtime_error("scales for each row and column need cuBLAS 12.9");
#endif
  }
  // C is row-major here, so the weights are on the left.
  if (is_fp8(formula.a.element) && formula.has_block_scales()) {
#if CUBLAS_VERSION >= 120900
    set(CUBLASLT_MATMUL_DESC_A_SCALE_POINTER, formula.group_scales.data);
    set(CUBLASLT_MATMUL_DESC_B_SCALE_POINTER, formula.a_block_scales.data);
    set(CUBLASLT_MATMUL_DESC_A_SCALE_MODE, static_cast<std::int32_t>(CUBLASLT_MATMUL_MATRIX_SCALE_BLK128x128_32F));
    set(CUBLASLT_MATMUL_DESC_B_SCALE_MODE, static_cast<std::int32_t>(CUBLASLT_MATMUL_MATRIX_SCALE_VEC128_32F));
#else
    throw std::runtime_error("block scales need cuBLAS 12.9");
#endif
  }
  return description;
}

// Writes to `output`, which need not be the formula's C.
class Matmul {
 public:
  Matmul(const Buffers& buffers, const support::DenseMatrix& output, bool of_codes, Stream stream)
      : buffers_(buffers),
        of_codes_(of_codes),
        output_(output.data),
        stream_(stream),
        description_(description_of(formula(0))),
        left_layout_(layout_of(formula(0).a)),
        right_layout_(layout_of(formula(0).b)),
        output_layout_(layout_of(output)) {}

  [[nodiscard]] std::vector<cublasLtMatmulAlgo_t> algorithms() const {
    cublasLtMatmulPreference_t created = nullptr;
    check(cublasLtMatmulPreferenceCreate(&created), "create a preference");
    const Owned<cublasLtMatmulPreference_t> preference(created, cublasLtMatmulPreferenceDestroy);
    check(cublasLtMatmulPreferenceSetAttribute(created, CUBLASLT_MATMUL_PREF_MAX_WORKSPACE_BYTES,
                                               &cublas::workspace_bytes, sizeof cublas::workspace_bytes),
          "take the workspace's size");

    std::array<cublasLtMatmulHeuristicResult_t, algorithms_tried> results{};
    int count = 0;
    check(cublasLtMatmulAlgoGetHeuristic(library(), description_.get(), left_layout_.get(), right_layout_.get(),
                                         output_layout_.get(), output_layout_.get(), created, algorithms_tried,
                                         results.data(), &count),
          "find an algorithm");
    std::vector<cublasLtMatmulAlgo_t> found;
    for (std::size_t i = 0; i < static_cast<std::size_t>(count); ++i) {
      if (results[i].state == CUBLAS_STATUS_SUCCESS) found.push_back(results[i].algo);
    }
    if (found.empty()) throw std::runtime_error("cuBLASLt has no algorithm for this problem");
    return found;
  }

  void enqueue(const cublasLtMatmulAlgo_t& algorithm, int copy) const {
    const support::Formula now = formula(copy);
    const std::int32_t one = 1;
    const double wide_alpha = now.alpha;
    const void* alpha = &now.alpha;
    if (now.c.element == Element::int32) alpha = &one;
    if (now.c.element == Element::f64) alpha = &wide_alpha;
    // Zero has the same bits in every type.
    const double beta = 0;
    check(cublasLtMatmul(library(), description_.get(), alpha, now.a.data, left_layout_.get(), now.b.data,
                         right_layout_.get(), &beta, output_, output_layout_.get(), output_, output_layout_.get(),
                         &algorithm, workspace_.data(), workspace_.size(), stream_),
          "multiply");
  }

 private:
  [[nodiscard]] support::Formula formula(int copy) const {
    return in_cublas_order(of_codes_ ? with_codes(buffers_.formula(copy)) : buffers_.formula(copy));
  }

  const Buffers& buffers_;
  bool of_codes_;
  void* output_;
  Stream stream_;
  Owned<cublasLtMatmulDesc_t> description_;
  Owned<cublasLtMatrixLayout_t> left_layout_;
  Owned<cublasLtMatrixLayout_t> right_layout_;
  Owned<cublasLtMatrixLayout_t> output_layout_;
  support::DeviceBuffer workspace_{cublas::workspace_bytes};
};

std::vector<Call> algorithms_into(const support::DenseMatrix& output, const Buffers& buffers, Stream stream,
                                  bool of_codes = false) {
  const auto matmul = std::make_shared<const Matmul>(buffers, output, of_codes, stream);
  std::vector<Call> calls;
  for (const cublasLtMatmulAlgo_t& algorithm : matmul->algorithms()) {
    calls.emplace_back([matmul, algorithm](int copy) { matmul->enqueue(algorithm, copy); });
  }
  return calls;
}

}  // namespace

std::vector<Call> cublaslt_block_algorithms(const Buffers& buffers, Stream stream) {
  return algorithms_into(buffers.formula(0).c, buffers, stream, true);
}

std::vector<Call> cublaslt_algorithms(const Buffers& buffers, Stream stream) {
  const support::Formula formula = buffers.formula(0);
  if (formula.variant != Variant::swiglu) return algorithms_into(formula.c, buffers, stream);

  const auto pass = std::make_shared<const SwigluPass>(formula.c);
  std::vector<Call> calls = algorithms_into(pass->input(), buffers, stream);
  for (Call& call : calls) {
    call = [multiply = std::move(call), pass, stream](int copy) {
      multiply(copy);
      pass->enqueue(stream);
    };
  }
  return calls;
}

}  // namespace weft::profiler
