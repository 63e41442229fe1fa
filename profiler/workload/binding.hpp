// A formula as an operation takes it.
#pragma once

#include <vector>

#include "support/operations/operation.hpp"
#include "support/reference/formula.hpp"
#include "support/runtime/device.hpp"

namespace weft::profiler {

// Owns what the operation needs beyond the formula's own memory: a packed B, or a list of products.
class Binding {
 public:
  Binding(const support::Operation& operation, const support::Formula& formula, Stream stream);

  [[nodiscard]] const support::Operands& operands() const { return operands_; }

 private:
  void pack(const support::Operation& operation, const support::Formula& formula, Stream stream);
  void list(const support::Operation& operation, const support::Formula& formula);

  support::Operands operands_;
  std::vector<support::PackedInput> packed_batches_;
  support::DeviceBuffer packed_b_;
  support::DeviceBuffer products_;
};

// One for each expert, the empty ones too. Waits for the device.
std::vector<support::Operands> products_of(const support::Formula& formula);

// Throws Unsupported at a refusal of that kind, and std::runtime_error at any other.
void throw_unless_ok(const Status& status);

}  // namespace weft::profiler
