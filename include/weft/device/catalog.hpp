// A set of instances, and the choice among them.
#pragma once

#include <cstddef>
#include <cstdint>
#include <span>
#include <vector>

#include <weft/device/cost_model.hpp>
#include <weft/device/describe.hpp>
#include <weft/device/dispatch.hpp>
#include <weft/device/problem_key.hpp>
#include <weft/device/tuned.hpp>

namespace weft::detail {

struct Catalog {
  std::span<const Instance> instances;
  Kernel workspace_kernel;
  CallTypes types;
};

// Calls visit(config) for each schedule that the front door considers for an instance.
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
Configs list_instances(const Catalog& catalog) {
  Configs configs;
  for (const Instance& instance : catalog.instances) {
    for_each_schedule(instance, [&](const Config& config) { configs.push_back(config); });
  }
  return configs;
}

inline const Instance* find_instance(const Catalog& catalog, const Config& config) {
  for (const Instance& instance : catalog.instances) {
    if (instance.config == without_schedule(config)) return &instance;
  }
  return nullptr;
}

// Calls visit(dispatch) for each way to run the problem, however much workspace it takes. If there is none, it returns
// the refusal of the last instance with the right staging: the lists end with those that refuse the least.
template <class Visit>
Status for_each_dispatch(const Catalog& catalog, const Problem& problem, const Options& options, DeviceKernels& device,
                         const Visit& visit) {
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

struct Selection {
  Dispatch dispatch{};
  double microseconds = 0;
  int candidates = 0;
  bool tuned = false;
};

inline Result<Selection> select(const Catalog& catalog, const Problem& problem, const Options& options,
                                DeviceKernels& device) {
  std::string tuned;
  if (options.tuning != nullptr) {
    if (Status status = instances_in(*options.tuning).check(device.info()); !status.ok()) return status;
    tuned = instances_in(*options.tuning).find(problem_key(catalog.types, problem, options));
  }
  Selection best;
  const Status status = for_each_dispatch(catalog, problem, options, device, [&](const Dispatch& dispatch) {
    if (dispatch.workspace.bytes() > options.workspace.size()) return;
    const double microseconds = CostModel(dispatch, problem, device.info()).microseconds();
    const bool named = !tuned.empty() && tuned == code_of(dispatch.config);
    if (named || best.candidates == 0 || (!best.tuned && microseconds < best.microseconds)) {
      best = {dispatch, microseconds, best.candidates, named};
    }
    ++best.candidates;
  });
  if (!status.ok()) return status;
  if (best.candidates == 0) return unsupported("this build has no instance that takes the problem without a workspace");
  return best;
}

// A model calls with the same few shapes again and again, and weighing every instance costs more than a launch.
class SelectionCache {
 public:
  static Result<Selection> select(const Catalog& catalog, const Problem& problem, const Options& options,
                                  DeviceKernels& device) {
    thread_local std::vector<Entry> entries(capacity);
    const Key key{
        &catalog,
        device.info(),
        {problem.m, problem.n, problem.k, problem.a.stride, problem.b.stride, problem.c.stride, problem.members,
         problem.a.plane_stride, problem.b.plane_stride},
        {problem.a.address() % 16, problem.b.address() % 16, problem.c.address() % 16, options.workspace.size()},
        options.b_staging,
        options.batch_invariant,
        options.fast_math,
        options.tuning != nullptr ? instances_in(*options.tuning).checksum : 0};
    Entry& entry = entries[key.hash() % capacity];
    if (entry.key == key) return entry.selection;
    Result<Selection> selection = detail::select(catalog, problem, options, device);
    if (selection.ok()) entry = {key, selection.value()};
    return selection;
  }

 private:
  static constexpr std::size_t capacity = 251;

  // All that a selection depends on.
  struct Key {
    const Catalog* catalog;
    DeviceInfo device;
    Array<std::int64_t, 9> sizes;
    Array<std::size_t, 4> memory;
    Staging b_staging;
    bool batch_invariant;
    bool fast_math;
    std::uint64_t tuning;

    friend bool operator==(const Key&, const Key&) = default;

    [[nodiscard]] std::size_t hash() const {
      auto value = reinterpret_cast<std::size_t>(catalog) + static_cast<std::size_t>(device.ordinal);
      const auto mix = [&](auto part) { value = value * 1000003 + static_cast<std::size_t>(part); };
      for (const std::int64_t size : sizes.items) mix(size);
      for (const std::size_t bytes : memory.items) mix(bytes);
      mix(b_staging);
      mix(batch_invariant);
      mix(fast_math);
      mix(tuning);
      return value;
    }
  };

  struct Entry {
    Key key{};
    Selection selection{};
  };
};

}  // namespace weft::detail
