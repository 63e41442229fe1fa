// Asks the selector about each kernel by itself.
#pragma once

#include <weft/gemm.hpp>

#include "support/operations/selector_report.hpp"

namespace weft::support {

inline Prediction prediction_for(const detail::Instance& instance, detail::Catalog alone,
                                 const detail::Problem& problem, Options options, const detail::DeviceKernels& device) {
  if (const char* missing = detail::missing_option(instance.config, options)) return {instance.config, {}, missing};
  const auto admitted = detail::admit(instance, true, problem, options, device);
  if (!admitted.ok()) return {instance.config, {}, admitted.message()};
  if (const std::size_t bytes = admitted.value().workspace.bytes(); bytes > options.workspace.size()) {
    return {instance.config, {}, detail::text("it needs a workspace of ", bytes, " bytes to realign A or B")};
  }
  alone.instances = {&instance, 1};
  options.tuning = nullptr;
  const auto best = detail::select(alone, problem, options, device);
  if (!best.ok()) return {instance.config, {}, best.message()};
  return {best.value().dispatch.config, best.value().microseconds};
}

inline Result<SelectorReport> ask_selector(const detail::Catalog& catalog, const detail::Request& request) {
  const Result<SelectorReport> empty = detail::invalid_argument("C is empty, so there is nothing to choose");
  return detail::with_problem(
      request, empty,
      [&](const detail::Problem& problem, const detail::DeviceKernels& device) -> Result<SelectorReport> {
        const auto selection = detail::select(catalog, problem, request.options, device);
        if (!selection.ok()) return selection.status();
        const detail::Dispatch& chosen = selection.value().dispatch;
        SelectorReport report{
            .choice = chosen.config,
            .reason = detail::reason_for(selection.value(), catalog, problem, request.options, device),
            .regions = {std::begin(chosen.instance->regions.items), std::end(chosen.instance->regions.items)},
            .gpu = detail::gpu_key(device.info()),
            .problem = detail::problem_key(catalog.types, problem, request.options)};
        for (const detail::Instance& instance : catalog.instances) {
          report.predictions.push_back(prediction_for(instance, catalog, problem, request.options, device));
        }
        const Status status =
            detail::for_each_dispatch(catalog, problem, request.options, device, [&](const detail::Dispatch& dispatch) {
              if (dispatch.workspace.bytes() > request.options.workspace.size()) return;
              report.candidates.push_back({dispatch.config,
                                           detail::predicted_microseconds(dispatch, problem, device.info()),
                                           detail::cost_inputs_of(dispatch, problem, device.info())});
            });
        if (!status.ok()) return status;
        return report;
      });
}

}  // namespace weft::support
