// One shape's buffers on the device, and the calls that multiply them.
#pragma once

#include <cstddef>
#include <memory>
#include <optional>
#include <vector>

#include "instances/device.hpp"
#include "instances/operation.hpp"
#include "profiler/checker.hpp"
#include "profiler/reference.hpp"
#include "profiler/settings.hpp"

namespace weft::profiler {

class Problem final : public Checker {
 public:
  // B exists in equal copies that total `rotation_bytes`, so that no launch finds its own in the cache.
  Problem(const Settings& settings, const catalog::Operation& operation, const Extents& shape,
          std::size_t rotation_bytes, Stream stream);

  [[nodiscard]] int copies_of_b() const { return copies_; }
  [[nodiscard]] const DenseMatrix& a() const { return a_; }
  [[nodiscard]] DenseMatrix b(int copy) const;
  [[nodiscard]] const DenseMatrix& c() const { return c_; }

  [[nodiscard]] Result<Choice> explain() const { return operation_.explain(operands_.front(), options_); }
  [[nodiscard]] Call front_door() const;
  [[nodiscard]] Call instance(const Config& config) const;

  void poison() override;
  std::optional<Mismatch> first_mismatch(Tolerance tolerance) override { return reference_->first_mismatch(tolerance); }
  bool device_is_usable() override;

 private:
  void* allocate(std::size_t bytes) { return buffers_.emplace_back(bytes).data(); }
  void pack_every_copy();
  void allocate_workspace(const Settings& settings);

  const catalog::Operation& operation_;
  Options options_;
  DenseMatrix a_;
  DenseMatrix b_;
  DenseMatrix c_;
  int copies_;
  std::vector<catalog::DeviceBuffer> buffers_;
  std::vector<catalog::Operands> operands_;
  std::unique_ptr<Reference> reference_;
};

}  // namespace weft::profiler
