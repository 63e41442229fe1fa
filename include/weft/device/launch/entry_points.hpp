// The functions of gemm.hpp, once their types have been erased.
#pragma once

#include <cstddef>

#include <weft/device/call/request.hpp>
#include <weft/device/launch/launch_dispatch.hpp>
#include <weft/device/select/selection_cache.hpp>

namespace weft::detail {

// Calls action(problem, device), unless the request has been refused or C is empty.
template <class Answer, class Action>
Answer with_problem(const Request& request, const Answer& if_empty, const Action& action) {
  const Result<Problem>& problem = request.problem;
  if (!problem.ok()) return problem.status();
  if (problem.value().empty()) return if_empty;
  const Result<DeviceKernels> device = request.kernels_for(request.options.stream);
  if (!device.ok()) return device.status();
  return action(problem.value(), device.value());
}

// Launches what choose(problem, device) dispatches, and then the kernels of the epilogue's reductions.
template <class Choose>
Status run_chosen(const Request& request, const Kernel& workspace_kernel, const Choose& choose) {
  if (!request.room.ok()) return request.room;
  Shape subtile{1, 1};
  const Status status = with_problem(request, Status{}, [&](const Problem& problem, const DeviceKernels& device) {
    const Result<Dispatch> dispatch = choose(problem, device);
    if (!dispatch.ok()) return dispatch.status();
    if (request.prepare != nullptr) {
      if (Status prepared = request.prepare(request.call, request.options.stream); !prepared.ok()) return prepared;
    }
    subtile = dispatch.value().instance->subtile;
    return launch(dispatch.value(), problem, request.options, request.call, workspace_kernel, device);
  });
  return status.ok() && request.complete != nullptr ? request.complete(request.call, subtile, request.options.stream)
                                                    : status;
}

Status run_selected(const auto& catalog, const Request& request) {
  return run_chosen(request, catalog.workspace_kernel, [&](const Problem& problem, const DeviceKernels& device) {
    SelectionCache* cache = catalog.selections();
    const Result<Selection> selection = cache != nullptr ? cache->select(catalog, problem, request.options, device)
                                                         : select(catalog, problem, request.options, device);
    return selection.ok() ? Result<Dispatch>(selection.value().dispatch) : selection.status();
  });
}

inline Status run_instance(const Instance& instance, const Config& schedule, const Kernel& workspace_kernel,
                           const Request& request) {
  return run_chosen(request, workspace_kernel, [&](const Problem& problem, const DeviceKernels& device) {
    return dispatch_as(instance, schedule, problem, request.options, device);
  });
}

Status run_listed(const auto& catalog, const Config& config, const Request& request) {
  const Instance* instance = find_instance(catalog, config);
  if (instance == nullptr) return invalid_argument(to_string(config), " is not among the instances for these views");
  return run_instance(*instance, config, catalog.workspace_kernel, request);
}

Result<Choice> explain_selection(const auto& catalog, const Request& request) {
  const Result<Choice> nothing = Choice{catalog.instances.back().config, "C is empty, so nothing is launched"};
  return with_problem(request, nothing, [&](const Problem& problem, const DeviceKernels& device) -> Result<Choice> {
    const Result<Selection> selection = select(catalog, problem, request.options, device);
    if (!selection.ok()) return selection.status();
    return Choice{selection.value().dispatch.config,
                  reason_for(selection.value(), catalog, problem, request.options, device)};
  });
}

std::size_t largest_workspace(const auto& catalog, const Request& request) {
  using Bytes = Result<std::size_t>;
  return with_problem(request, Bytes(0),
                      [&](const Problem& problem, const DeviceKernels& device) {
                        std::size_t bytes = 0;
                        static_cast<void>(for_each_dispatch(
                            catalog, problem, request.options, device,
                            [&](const Dispatch& dispatch) { bytes = max(bytes, dispatch.workspace.bytes()); }));
                        return Bytes(request.reserved_bytes + bytes);
                      })
      .value();
}

inline std::size_t instance_workspace(const Instance& instance, const Config& schedule, const Request& request) {
  using Bytes = Result<std::size_t>;
  return with_problem(
             request, Bytes(0),
             [&](const Problem& problem, const DeviceKernels& device) {
               return Bytes(
                   request.reserved_bytes +
                   dispatch_as(instance, schedule, problem, request.options, device).value().workspace.bytes());
             })
      .value();
}

}  // namespace weft::detail
