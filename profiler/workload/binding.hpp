// A formula as an operation takes it.
#pragma once

#include <vector>

#include "instances/device.hpp"
#include "instances/operation.hpp"
#include "profiler/workload/formula.hpp"

namespace weft::profiler {

// Owns what the operation needs beyond the formula's own memory: a packed B, or a list of products.
class Binding {
 public:
  Binding(const catalog::Operation& operation, const Formula& formula, Stream stream);

  [[nodiscard]] const catalog::Operands& operands() const { return operands_; }

 private:
  void pack(const catalog::Operation& operation, const Formula& formula, Stream stream);
  void list(const catalog::Operation& operation, const Formula& formula);

  catalog::Operands operands_;
  std::vector<catalog::PackedInput> packed_batches_;
  catalog::DeviceBuffer packed_b_;
  catalog::DeviceBuffer products_;
};

// One for each expert, the empty ones too. Waits for the device.
std::vector<catalog::Operands> products_of(const Formula& formula);

// Throws Unsupported at a refusal of that kind, and std::runtime_error at any other.
void throw_unless_ok(const Status& status);

}  // namespace weft::profiler
