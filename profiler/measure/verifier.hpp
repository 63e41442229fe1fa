// Compares C with the float64 reference, which stays on the device, where it costs milliseconds.
#pragma once

#include <cstdint>
#include <optional>

#include "profiler/measure/checker.hpp"
#include "support/reference/formula.hpp"
#include "support/runtime/device.hpp"

namespace weft::profiler {

// Judges a formula of normally distributed matrices. Where the whole reference would take over `budget` multiply-adds,
// it cuts C into small rectangles, the strata, and computes one scattered element of each, and elements along the last
// row and column. No element of C may still be poisoned in either case.
class Verifier {
 public:
  static constexpr double default_budget = 1LL << 32;

  Verifier(const support::Formula& formula, Stream stream, double budget = default_budget);

  // Waits for the stream.
  [[nodiscard]] std::optional<Mismatch> first_mismatch(Tolerance tolerance) const;
  // The root mean square of the samples' errors, over that of their values. It waits too.
  [[nodiscard]] double relative_error() const;

 private:
  support::Formula formula_;
  Stream stream_;
  std::int64_t stratum_rows_ = 1;
  std::int64_t stratum_cols_ = 1;
  support::DeviceBuffer expected_;
  support::DeviceBuffer first_wrong_{sizeof(std::uint64_t)};
  support::DeviceBuffer mismatch_{sizeof(Mismatch)};
};

}  // namespace weft::profiler
