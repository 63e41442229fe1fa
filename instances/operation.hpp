// Weft's front door behind an interface that includes no kernels, so that its callers compile quickly.
#pragma once

#include <any>
#include <cstddef>
#include <cstdint>
#include <span>
#include <vector>

#include <weft/core/config.hpp>
#include <weft/core/status.hpp>
#include <weft/device/options.hpp>

#include "instances/signature.hpp"

namespace weft::catalog {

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

// Holds a weft::PackedMatrix of the signature's input type.
using PackedInput = std::any;

// An operation whose B is packed reads `packed_b` and ignores `b`. The others do the reverse.
struct Operands {
  InputMatrix a{};
  InputMatrix b{};
  OutputMatrix c{};
  PackedInput packed_b{};
};

// Each member forwards to the function of the same name in <weft/gemm.hpp>.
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
  [[nodiscard]] virtual std::size_t workspace_size(const Operands& operands, const Options& options) const = 0;

  // `storage` says how `b` lies before packing: by row or by column.
  [[nodiscard]] virtual std::size_t packed_size(const InputMatrix& b, Storage storage) const = 0;
  [[nodiscard]] virtual Result<PackedInput> pack(const InputMatrix& b, Storage storage, std::span<std::byte> buffer,
                                                 Stream stream) const = 0;
};

// The operations in this build. CMake's WEFT_OPERATIONS chooses them.
std::span<const Operation* const> operations();

// Null if this build left the operation out.
inline const Operation* find_operation(const Signature& signature) {
  for (const Operation* operation : operations()) {
    if (operation->signature() == signature) return operation;
  }
  return nullptr;
}

}  // namespace weft::catalog
