// A set of instances, and the ways in which they can run a problem.
#pragma once

#include <cstddef>
#include <cstdint>
#include <span>

#include <weft/device/select/candidates.hpp>
#include <weft/device/select/describe.hpp>
#include <weft/device/select/problem_key.hpp>

namespace weft::detail {

class SelectionCache;

// The functions that take one do so as `auto`, so that a file which names its own config never instantiates them.
struct Catalog {
  std::span<const Instance> instances;
  Kernel workspace_kernel;
  CallTypes types;
  SelectionCache* (*selections)();  // the calling thread's, or null while that ends
};

// Whether the code that this device runs has left the instance out, or there is no device to ask.
inline bool is_left_out(const Instance& instance, const Result<DeviceKernels>& device) {
  return instance.exclusive && !(device.ok() && device.value().load(instance.kernel).ok());
}

// A template, so that only its callers compile the container.
template <class Configs>
Configs list_instances(const auto& catalog, const Result<DeviceKernels>& device) {
  Configs configs;
  for (const Instance& instance : catalog.instances) {
    if (is_left_out(instance, device)) continue;
    for_each_schedule(instance, [&](const Config& config) {
      if (config.split_k == 1) configs.push_back(config);
    });
    Config alone = instance.config;
    alone.realign = true;
    const Widths& widths = instance.widths;
    for (int width = widths.least_dense(); width < widths.widest; width += widths.step) {
      configs.push_back(with_width_of(alone, width));
    }
  }
  return configs;
}

const Instance* find_instance(const auto& catalog, const Config& config) {
  const Instance* found = nullptr;
  for (const Instance& instance : catalog.instances) {
    if (narrowed_to(instance, config.tile) != without_schedule(config)) continue;
    if (found == nullptr || instance.widths.widest < found->widths.widest) found = &instance;
  }
  return found;
}

// Calls visit(dispatch) for each way to run the problem, however much workspace it takes. If there is none, it returns
// the refusal of the last instance with the right staging: the lists end with those that refuse the least.
template <class Visit>
Status for_each_dispatch(const auto& catalog, const Problem& problem, const Options& options,
                         const DeviceKernels& device, const Visit& visit) {
  Status refusal = unsupported("no instance has the b_staging that the options ask for");
  for (const Instance& instance : catalog.instances) {
    if (options.b_staging != Staging::automatic && options.b_staging != instance.config.b_staging) continue;
    if (missing_option(instance.config, options) != nullptr) continue;
    const Result<Dispatch> admitted = admit(instance, true, problem, options, device);
    if (admitted.status().code() == StatusCode::runtime_error) return admitted.status();
    if (admitted.ok() || !refusal.ok()) refusal = admitted.status();
    if (!admitted.ok()) continue;
    for_each_schedule(instance, [&](const Config& config) {
      if (options.batch_invariant && shares_tiles(config)) return;
      for_each_width_and_split(admitted.value(), config, problem, visit);
    });
  }
  return refusal;
}

}  // namespace weft::detail
