#include "profiler/measure/problem.hpp"

#include <algorithm>
#include <cmath>

#include "profiler/measure/device_timers.hpp"
#include "profiler/workload/fill.hpp"

namespace weft::profiler {
namespace {

std::size_t rotation_bytes([[maybe_unused]] const Settings& settings) {
  if constexpr (!support::emulated) {
    if (!settings.check_only) return bytes_that_evict_caches();
  }
  return 0;
}

}  // namespace

Problem::Problem(const Settings& settings, const support::Operation& operation, const Extents& shape, Stream stream)
    : operation_(operation),
      buffers_(settings.workload, shape, rotation_bytes(settings), stream),
      verifier_(buffers_.formula(0), stream),
      options_{.stream = stream,
               .alpha = buffers_.formula(0).alpha,
               .b_staging = settings.b_staging,
               .batch_invariant = settings.batch_invariant,
               .constant_b = settings.constant_b,
               .fast_math = settings.workload.fast_math,
               .tuning = settings.tuning ? &*settings.tuning : nullptr,
               .split_float = settings.workload.split_float} {
  for (int copy = 0; copy < copies_of_b(); ++copy) bindings_.emplace_back(operation, buffers_.formula(copy), stream);
  if (!settings.no_workspace) allocate_workspace(settings);
  support::synchronize(stream);
}

void Problem::allocate_workspace(const Settings& settings) {
  // Instances that the selector passes over may need more than it asks for.
  constexpr std::size_t generous = std::size_t{support::emulated ? 16 : 256} << 20;
  const std::size_t asked = operation_.workspace_size(operands(0), options_);
  const std::size_t bytes = settings.runs_instances() ? std::max(asked, generous) : asked;
  if (bytes > 0) workspace_ = support::DeviceBuffer(bytes);
  options_.workspace = workspace_.bytes();
}

Call Problem::through_selector() const {
  return [this](int copy) { throw_unless_ok(operation_.gemm(operands(copy), options_)); };
}

Call Problem::instance(const Config& config) const {
  return [this, config](int copy) { throw_unless_ok(operation_.gemm_with(config, operands(copy), options_)); };
}

void Problem::multiply_result_of(const Problem* previous, int copy) const {
  support::Operands chained = operands(copy);
  if (previous != nullptr) {
    chained.a.data = previous->operands(0).c.data;
    chained.a.leading_dimension = previous->operands(0).c.leading_dimension;
  }
  Options options = options_;
  options.alpha = 1 / std::sqrt(static_cast<float>(chained.a.cols));
  throw_unless_ok(operation_.gemm(chained, options));
}

void Problem::poison() {
  profiler::poison(buffers_.formula(0).c, options_.stream);
  fill_with_nan(workspace_.data(), workspace_.size(), options_.stream);
}

bool Problem::device_is_usable() {
  try {
    support::synchronize(options_.stream);
    return true;
  } catch (const support::DeviceError&) {
    return false;
  }
}

}  // namespace weft::profiler
