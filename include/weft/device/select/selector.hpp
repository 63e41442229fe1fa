// The choice among a catalog's instances: the one that a tuning names, or else the one with the lowest predicted time.
#pragma once

#include <string>

#include <weft/device/costs/amd_costs.hpp>
#include <weft/device/costs/cost_inputs_of.hpp>
#include <weft/device/costs/cost_model.hpp>
#include <weft/device/select/catalog.hpp>
#include <weft/device/select/tuned.hpp>

namespace weft::detail {

struct Selection {
  Dispatch dispatch{};
  double microseconds = 0;
  int candidates = 0;
  bool tuned = false;
};

inline double predicted_microseconds(const Dispatch& dispatch, const Problem& problem, const DeviceInfo& device) {
  return CostModel(cost_inputs_of(dispatch, problem, device), costs_for(device)).microseconds();
}

// Null if there is no tuning, or it does not know the problem.
const TunedEntry* tuned_entry(const auto& catalog, const Problem& problem, const Options& options) {
  if (options.tuning == nullptr) return nullptr;
  return instances_in(*options.tuning).find(problem_key(catalog.types, problem, options));
}

// The entry's tile under its schedule, or the reason why that cannot be run.
Result<Dispatch> dispatch_tuned(const auto& catalog, const TunedEntry& entry, const Problem& problem,
                                const Options& options, const DeviceKernels& device) {
  if (!entry.config.ok()) return entry.config.status();
  const Config& wanted = entry.config.value();
  const Instance* nearest = nullptr;
  int best = 0;
  for (const Instance& instance : catalog.instances) {
    const int score = is_left_out(instance, device) ? 0 : likeness(wanted, narrowed_to(instance, wanted.tile));
    if (score > best || (score == best && score > 0 && instance.widths.widest < nearest->widths.widest)) {
      best = score;
      nearest = &instance;
    }
  }
  if (nearest == nullptr) return unsupported("this build has no kernel with that tile, staging and alignment");
  if (const char* missing = missing_option(nearest->config, options)) return unsupported(missing);
  Result<Dispatch> dispatch = dispatch_as(*nearest, wanted, problem, options, device);
  const Status room = check_workspace(dispatch.value(), options);
  return room.ok() ? dispatch : room;
}

Result<Selection> select(const auto& catalog, const Problem& problem, const Options& options,
                         const DeviceKernels& device) {
  if (options.tuning != nullptr) {
    if (Status status = instances_in(*options.tuning).check(device.info()); !status.ok()) return status;
  }
  const auto predicted = [&](const Dispatch& dispatch) {
    return predicted_microseconds(dispatch, problem, device.info());
  };
  Selection best;
  const Status status = for_each_dispatch(catalog, problem, options, device, [&](const Dispatch& dispatch) {
    if (dispatch.workspace.bytes() > options.workspace.size()) return;
    const double microseconds = predicted(dispatch);
    if (best.candidates == 0 || microseconds < best.microseconds) best = {dispatch, microseconds, best.candidates};
    ++best.candidates;
  });
  if (!status.ok()) return status;
  if (best.candidates == 0) return unsupported("this build has no instance that takes the problem without a workspace");

  if (const TunedEntry* entry = tuned_entry(catalog, problem, options)) {
    const Result<Dispatch> tuned = dispatch_tuned(catalog, *entry, problem, options, device);
    if (tuned.status().code() == StatusCode::runtime_error) return tuned.status();
    if (tuned.ok()) best = {tuned.value(), predicted(tuned.value()), best.candidates, true};
  }
  return best;
}

inline std::string reason_for(const Selection& selection, const Catalog& catalog, const Problem& problem,
                              const Options& options, const DeviceKernels& device) {
  const Dispatch& dispatch = selection.dispatch;
  const Schedule& schedule = dispatch.schedule;
  const auto tenths = static_cast<std::int64_t>(min(selection.microseconds * 10, 1e18));
  std::string reason = text(
      selection.tuned ? "the tuning's choice, predicted at " : "the lowest predicted time, ", tenths / 10, ".",
      tenths % 10, " us, of the ", selection.candidates, " instances that take ", problem.m, " x ", problem.n, " x ",
      problem.k, ": ", schedule.tiles.m, " x ", schedule.tiles.n, " tiles on ", device.info().multiprocessors,
      " multiprocessors, with ", dispatch.kernel.kernel.shared_bytes, " bytes of shared memory for each block");
  if (problem.products > 1) {
    reason += text("; the tiles are those of ", problem.products,
                   problem.grouped ? " groups, if they are even" : " products");
  }
  if (schedule.cluster.k > 1) reason += text("; a cluster splits K ", schedule.cluster.k, " ways");
  if (schedule.split_k > 1)
    reason += text("; K is split ", schedule.split_k, " ways, and a second kernel adds the sums");
  if (dispatch.workspace.counter_bytes > 0) reason += "; stream-K shares out the last wave";
  if (dispatch.workspace.a_bytes > 0) reason += "; A is realigned in the workspace";
  if (dispatch.workspace.b_bytes > 0) reason += "; B is realigned in the workspace";

  const TunedEntry* entry = tuned_entry(catalog, problem, options);
  if (entry == nullptr)
    return options.tuning != nullptr ? reason + "; the tuning has no entry for this problem" : reason;
  const std::string named = entry->config.ok() ? to_string(entry->config.value()) : "a config";
  if (!selection.tuned) {
    reason += text("; the tuning names ", named,
                   ", which cannot be run: ", dispatch_tuned(catalog, *entry, problem, options, device).message());
  } else if (entry->config.value() != dispatch.config) {
    reason += text("; it is this build's nearest kernel to the tuning's ", named);
  }
  return reason;
}

}  // namespace weft::detail
