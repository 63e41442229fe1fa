#include <cublas_v2.h>

#include <algorithm>
#include <cstddef>
#include <functional>
#include <memory>
#include <stdexcept>
#include <vector>

#include "profiler/peers/cublas_support.hpp"
#include "profiler/peers/peers.hpp"
#include "profiler/workload/binding.hpp"

namespace weft::profiler {
namespace {

using cublas::check;
using support::Operands;

// One for the process, and never destroyed: the CUDA runtime may be gone by the time static objects are.
cublasHandle_t library() {
  static auto* const handle = [] {
    cublasHandle_t created = nullptr;
    check(cublasCreate(&created), "start");
    return created;
  }();
  return handle;
}

// The largest come first, so that the launch ends on small ones.
std::vector<Operands> busy_experts(const support::Formula& formula) {
  std::vector<Operands> products = products_of(formula);
  std::erase_if(products, [](const Operands& product) { return product.c.rows == 0; });
  std::ranges::sort(products, std::greater{}, [](const Operands& product) { return product.c.rows; });
  return products;
}

// cuBLAS reads sizes from the host, one for each group of equal products, and pointers from the device.
// C is row-major, so B is its left operand, and an expert's rows are its n.
class GroupedGemm {
 public:
  GroupedGemm(const Buffers& buffers, bool merge_equal, Stream stream) : formula_(buffers.formula(0)), stream_(stream) {
    for (const Operands& product : busy_experts(formula_)) {
      const auto rows = static_cast<int>(product.c.rows);
      if (!merge_equal || n_.empty() || n_.back() != rows) add_group(rows);
      ++group_sizes_.back();
      ++products_;
    }
    for (int copy = 0; copy < buffers.copies_of_b(); ++copy) upload_pointers(busy_experts(buffers.formula(copy)));
  }

  void enqueue(int copy) const {
    void* const* pointers = pointers_[static_cast<std::size_t>(copy)].as<void*>();
    const cudaDataType_t type = cublas::type_of(formula_.c.element);
    // Setting the stream drops the workspace, so it comes first.
    check(cublasSetStream(library(), stream_), "take a stream");
    check(cublasSetWorkspace(library(), workspace_.data(), workspace_.size()), "take a workspace");
    check(cublasGemmGroupedBatchedEx(library(), left_transpositions_.data(), right_transpositions_.data(), m_.data(),
                                     n_.data(), k_.data(), alphas_.data(), pointers, type, left_strides_.data(),
                                     pointers + products_, type, k_.data(), betas_.data(), pointers + 2 * products_,
                                     type, m_.data(), static_cast<int>(group_sizes_.size()), group_sizes_.data(),
                                     cublas::compute_type_of(formula_)),
          "multiply in groups");
  }

 private:
  void add_group(int rows) {
    left_transpositions_.push_back(cublas::transposition_of(formula_.b, formula_.c));
    right_transpositions_.push_back(CUBLAS_OP_N);
    m_.push_back(static_cast<int>(formula_.b.cols));
    n_.push_back(rows);
    k_.push_back(static_cast<int>(formula_.b.rows));
    left_strides_.push_back(static_cast<int>(formula_.b.leading_dimension()));
    alphas_.push_back(formula_.alpha);
    betas_.push_back(0);
    group_sizes_.push_back(0);
  }

  // All of the left operands, then the right ones, then the results.
  void upload_pointers(const std::vector<Operands>& products) {
    std::vector<const void*> pointers(3 * products_);
    for (std::size_t i = 0; i < products_; ++i) {
      pointers[i] = products[i].b.data;
      pointers[products_ + i] = products[i].a.data;
      pointers[2 * products_ + i] = products[i].c.data;
    }
    const support::DeviceBuffer& buffer = pointers_.emplace_back(pointers.size() * sizeof(void*));
    support::copy_to_device(buffer.data(), static_cast<const void*>(pointers.data()), buffer.size());
  }

  support::Formula formula_;
  Stream stream_;
  std::size_t products_ = 0;
  std::vector<cublasOperation_t> left_transpositions_;
  std::vector<cublasOperation_t> right_transpositions_;
  std::vector<int> m_;
  std::vector<int> n_;
  std::vector<int> k_;
  std::vector<int> left_strides_;
  std::vector<float> alphas_;
  std::vector<float> betas_;
  std::vector<int> group_sizes_;
  std::vector<support::DeviceBuffer> pointers_;
  support::DeviceBuffer workspace_{cublas::workspace_bytes};
};

}  // namespace

std::vector<Call> cublas_grouped_algorithms(const Buffers& buffers, Stream stream) {
  // cuBLAS cannot see the pointers, so it would not refuse those that are not aligned: it would fault.
  if (const support::DenseMatrix b = buffers.formula(0).b; b.rows % 8 != 0 || b.cols % 8 != 0) {
    throw std::runtime_error("cuBLAS's grouped GEMM is timed only where N and K are multiples of 8");
  }
  std::vector<Call> calls;
  for (const bool merge_equal : {false, true}) {
    const auto gemm = std::make_shared<const GroupedGemm>(buffers, merge_equal, stream);
    calls.emplace_back([gemm](int copy) { gemm->enqueue(copy); });
  }
  return calls;
}

}  // namespace weft::profiler
