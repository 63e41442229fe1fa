// A float64 reference. It stays on the device, where it costs milliseconds.
#pragma once

#include <cstdint>
#include <optional>

#include "instances/device.hpp"
#include "profiler/measure/checker.hpp"
#include "profiler/workload/formula.hpp"

namespace weft::profiler {

// Judges a formula of normally distributed matrices. Where the whole reference would take over `budget` multiply-adds,
// it cuts C into small cells and computes one scattered element of each, and elements along the last row and column.
// No element of C may still be poisoned in either case.
class Reference {
 public:
  static constexpr double default_budget = 1LL << 32;

  Reference(const Formula& formula, Stream stream, double budget = default_budget);

  // Waits for the stream.
  [[nodiscard]] std::optional<Mismatch> first_mismatch(Tolerance tolerance) const;

 private:
  Formula formula_;
  Stream stream_;
  std::int64_t cell_rows_ = 1;
  std::int64_t cell_cols_ = 1;
  catalog::DeviceBuffer expected_;
  catalog::DeviceBuffer first_wrong_{sizeof(std::uint64_t)};
  catalog::DeviceBuffer mismatch_{sizeof(Mismatch)};
};

}  // namespace weft::profiler
