// One shape on the device: the calls that compute it, and their judge.
#pragma once

#include <cstddef>
#include <optional>
#include <vector>

#include "profiler/cli/settings.hpp"
#include "profiler/measure/checker.hpp"
#include "profiler/measure/verifier.hpp"
#include "profiler/workload/binding.hpp"
#include "profiler/workload/buffers.hpp"
#include "support/operations/operation.hpp"
#include "support/runtime/device.hpp"

namespace weft::profiler {

class Problem final : public Checker {
 public:
  // If it is to be timed, it gets enough copies of B to evict the caches.
  Problem(const Settings& settings, const support::Operation& operation, const Extents& shape, Stream stream);

  [[nodiscard]] const Buffers& buffers() const { return buffers_; }
  [[nodiscard]] int copies_of_b() const { return buffers_.copies_of_b(); }

  [[nodiscard]] Result<Choice> explain() const { return operation_.explain(operands(0), options_); }
  [[nodiscard]] Result<support::SelectorReport> selector_report() const {
    return operation_.selector_report(operands(0), options_);
  }
  [[nodiscard]] Call through_selector() const;
  [[nodiscard]] Call instance(const Config& config) const;
  // Its A is the first K columns of that problem's C, if there is one. An alpha keeps the values of a chain in range.
  void multiply_result_of(const Problem* previous, int copy) const;

  // Makes the call, and compares its result with the reference.
  [[nodiscard]] double relative_error_of(const Call& call) const {
    call(0);
    return verifier_.relative_error();
  }

  void poison() override;
  std::optional<Mismatch> first_mismatch(Tolerance tolerance) override { return verifier_.first_mismatch(tolerance); }
  bool device_is_usable() override;

 private:
  [[nodiscard]] const support::Operands& operands(int copy) const {
    return bindings_[static_cast<std::size_t>(copy)].operands();
  }
  void allocate_workspace(const Settings& settings);

  const support::Operation& operation_;
  Buffers buffers_;
  Verifier verifier_;
  Options options_;
  std::vector<Binding> bindings_;
  support::DeviceBuffer workspace_;
};

}  // namespace weft::profiler
