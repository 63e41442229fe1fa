// One shape on the device: the calls that compute it, and their judge.
#pragma once

#include <cstddef>
#include <optional>
#include <vector>

#include "instances/device.hpp"
#include "instances/operation.hpp"
#include "profiler/cli/settings.hpp"
#include "profiler/measure/checker.hpp"
#include "profiler/measure/reference.hpp"
#include "profiler/workload/binding.hpp"
#include "profiler/workload/buffers.hpp"

namespace weft::profiler {

class Problem final : public Checker {
 public:
  Problem(const Settings& settings, const catalog::Operation& operation, const Extents& shape,
          std::size_t rotation_bytes, Stream stream);

  [[nodiscard]] const Buffers& buffers() const { return buffers_; }
  [[nodiscard]] int copies_of_b() const { return buffers_.copies_of_b(); }

  [[nodiscard]] Result<Choice> explain() const { return operation_.explain(operands(0), options_); }
  [[nodiscard]] Result<catalog::Survey> survey() const { return operation_.survey(operands(0), options_); }
  [[nodiscard]] Call through_selector() const;
  [[nodiscard]] Call instance(const Config& config) const;

  void poison() override;
  std::optional<Mismatch> first_mismatch(Tolerance tolerance) override { return reference_.first_mismatch(tolerance); }
  bool device_is_usable() override;

 private:
  [[nodiscard]] const catalog::Operands& operands(int copy) const {
    return bindings_[static_cast<std::size_t>(copy)].operands();
  }
  void allocate_workspace(const Settings& settings);

  const catalog::Operation& operation_;
  Buffers buffers_;
  Reference reference_;
  Options options_;
  std::vector<Binding> bindings_;
  catalog::DeviceBuffer workspace_;
};

}  // namespace weft::profiler
