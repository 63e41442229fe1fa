// weft::gemm and its companions behind an interface that includes no kernels, so that its callers compile quickly.
#pragma once

#include <any>
#include <cstddef>
#include <cstdint>
#include <span>
#include <vector>

#include <weft/core/interface/config.hpp>
#include <weft/core/interface/status.hpp>
#include <weft/device/call/options.hpp>

#include "support/operations/convolution_shape.hpp"
#include "support/operations/selector_report.hpp"
#include "support/operations/signature.hpp"

namespace weft::support {

// A matrix on the device whose element type and layout are those of an operation's signature.
template <class Void>
struct UntypedMatrix {
  Void* data = nullptr;
  std::int64_t rows = 0;
  std::int64_t cols = 0;
  std::int64_t leading_dimension = 0;
};

using InputMatrix = UntypedMatrix<const void>;
using OutputMatrix = UntypedMatrix<void>;

// All are column-major.
struct QuantisedInput {
  InputMatrix codes{};
  InputMatrix scales{};
  InputMatrix zero_points{};
  InputMatrix global_scales{};
};

// Holds a weft::PackedMatrix or weft::QuantisedMatrix of the signature's input type.
using PackedInput = std::any;

// In elements, from one batch or expert to the next.
struct Strides {
  std::int64_t a = 0;
  std::int64_t b = 0;
  std::int64_t c = 0;
};

// An operation whose B is packed reads `packed_b` and ignores `b`. The others do the reverse.
struct Operands {
  InputMatrix a{};
  InputMatrix b{};
  OutputMatrix c{};
  PackedInput packed_b{};

  // If B's storage is `blocks`. Both are column-major, and B's are for 128 columns.
  InputMatrix a_block_scales{};
  InputMatrix b_block_scales{};

  // Each of the rest is read only by the variants named. All pointers are to the device.
  const void* bias = nullptr;             // bias_gelu: one of C's type for each column
  const float* a_scales = nullptr;        // tensor_scales: one; vector_scales: one for each row
  const float* b_scales = nullptr;        // tensor_scales: one; vector_scales: one for each column
  std::int64_t count = 1;                 // batched, experts, list
  Strides strides{};                      // batched; experts, for B
  const std::int32_t* offsets = nullptr;  // experts
  const void* products = nullptr;         // list, in place of the matrices: see Operation::list
  ConvolutionShape convolution{};         // conv, whose `a` points to the images
};

// Each member but `list` and `selector_report` forwards to the function of the same name in <weft/gemm.hpp>. A list has
// only `gemm`: it has no instances, and refuses to run or explain one.
class Operation {
 public:
  Operation() = default;
  Operation(const Operation&) = delete;
  Operation& operator=(const Operation&) = delete;
  virtual ~Operation() = default;

  [[nodiscard]] virtual Signature signature() const = 0;
  [[nodiscard]] virtual std::vector<Config> instances() const = 0;

  virtual Status gemm(const Operands& operands, const Options& options) const = 0;
  virtual Status gemm_with(const Config& instance, const Operands& operands, const Options& options) const = 0;
  [[nodiscard]] virtual Result<Choice> explain(const Operands& operands, const Options& options) const = 0;
  [[nodiscard]] virtual Result<SelectorReport> selector_report(const Operands& operands,
                                                               const Options& options) const = 0;
  [[nodiscard]] virtual std::size_t workspace_size(const Operands& operands, const Options& options) const = 0;

  // `storage` says how `b` lies before packing: by row or by column.
  [[nodiscard]] virtual std::size_t packed_size(const InputMatrix& b, Storage storage) const = 0;
  [[nodiscard]] virtual Result<PackedInput> pack(const InputMatrix& b, Storage storage, std::span<std::byte> buffer,
                                                 Stream stream) const = 0;

  // For a signature whose B is quantised. The others refuse.
  [[nodiscard]] virtual std::size_t packed_size(const QuantisedInput& b) const = 0;
  [[nodiscard]] virtual Result<PackedInput> pack(const QuantisedInput& b, std::span<std::byte> buffer,
                                                 Stream stream) const = 0;

  // The bytes of an array of weft::Product, on the host.
  [[nodiscard]] virtual std::vector<std::byte> list(std::span<const Operands> products) const = 0;
};

// CMake's WEFT_OPERATIONS chooses them.
std::span<const Operation* const> all_operations();

// Those that are plain products of 16-bit matrices.
inline std::span<const Operation* const> operations() {
  static const std::vector<const Operation*> plain = [] {
    std::vector<const Operation*> found;
    for (const Operation* operation : all_operations()) {
      const Signature signature = operation->signature();
      if (signature.variant == Variant::plain && is_16_bit(signature.input) && !signature.quantisation) {
        found.push_back(operation);
      }
    }
    return found;
  }();
  return plain;
}

// Null if this build left the operation out.
inline const Operation* find_operation(const Signature& signature) {
  for (const Operation* operation : all_operations()) {
    if (operation->signature() == signature) return operation;
  }
  return nullptr;
}

}  // namespace weft::support
