// A set of instances, and the ways in which they can run a problem.
#pragma once

#include <cstddef>
#include <cstdint>
#include <span>

#include <weft/device/launch/dispatch.hpp>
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

// Calls visit(config) for each schedule that the selector considers for an instance.
template <class Visit>
void for_each_schedule(const Instance& instance, const Visit& visit) {
  constexpr Shape clusters[] = {{1, 1, 1}, {2, 1, 1}, {1, 2, 1}, {1, 4, 1}, {1, 1, 2},
                                {1, 1, 3}, {1, 1, 4}, {1, 1, 6}, {1, 1, 8}, {2, 1, 2}};
  Config config = instance.config;
  config.realign = true;
  for (const bool stream_k : {false, true}) {
    for (const Shape cluster : clusters) {
      config.stream_k = stream_k;
      config.cluster = cluster;
      // Stream-K is for long runs, in which only pairs that share the wider operand pay.
      const Shape pair = config.tile.m > config.tile.n ? Shape{1, 2, 1} : Shape{2, 1, 1};
      if (stream_k && cluster != pair && cluster != Shape{1, 1, 1}) continue;
      if (schedule_fault(instance, config) == nullptr) visit(config);
    }
  }
}

// A template, so that only its callers compile the container.
template <class Configs>
Configs list_instances(const auto& catalog) {
  Configs configs;
  for (const Instance& instance : catalog.instances) {
    for_each_schedule(instance, [&](const Config& config) { configs.push_back(config); });
  }
  return configs;
}

const Instance* find_instance(const auto& catalog, const Config& config) {
  for (const Instance& instance : catalog.instances) {
    if (instance.config == without_schedule(config)) return &instance;
  }
  return nullptr;
}

// Calls visit(dispatch) for each way to run the problem, however much workspace it takes. If there is none, it returns
// the refusal of the last instance with the right staging: the lists end with those that refuse the least.
template <class Visit>
Status for_each_dispatch(const auto& catalog, const Problem& problem, const Options& options,
                         const DeviceKernels& device, const Visit& visit) {
  Status refusal = unsupported("no instance has the b_staging that the options ask for");
  for (const Instance& instance : catalog.instances) {
    if (options.b_staging != Staging::automatic && options.b_staging != instance.config.b_staging) continue;
    if (instance.config.fast_math && !options.fast_math) continue;
    const Result<Dispatch> admitted = admit(instance, true, problem, options, device);
    if (admitted.status().code() == StatusCode::runtime_error) return admitted.status();
    if (admitted.ok() || !refusal.ok()) refusal = admitted.status();
    if (!admitted.ok()) continue;
    for_each_schedule(instance, [&](const Config& config) {
      if (options.batch_invariant && splits_k(config)) return;
      const Dispatch dispatch = scheduled(admitted.value(), config, problem);
      if (dispatch.schedule.resident_clusters > 0) visit(dispatch);
    });
  }
  return refusal;
}

}  // namespace weft::detail
