// Enqueues what a dispatch describes: the workspace's kernel, the GEMM and the sums of split-K.
#pragma once

#include <cstddef>
#include <cstdint>

#include <weft/device/launch/dispatch.hpp>

namespace weft::detail {

inline bool reads_b_once(const Schedule& schedule, const Problem& problem) {
  return schedule.tiles.m <= schedule.cluster.m * problem.b.batches;
}

// A prefetch takes as much of a multiprocessor's path to the L2 as a load does. So it pays only where memory is the
// limit: for a large B that is read once.
inline Handover handover_of(const Dispatch& dispatch, const Problem& problem, const Options& options,
                            const DeviceInfo& device) {
  constexpr std::int64_t gap_bytes = 32 << 10;  // that a multiprocessor could load between two kernels
  constexpr double least_prefetched_bytes = 8 << 20;
  const Schedule& schedule = dispatch.schedule;
  const int code_bits = dispatch.instance->b.code_bits;
  const int bits = code_bits > 0 ? code_bits : 8 * problem.b.element_bytes;
  const auto sharing = max<std::int64_t>(ceil_div(running_blocks(schedule), device.multiprocessors), 1);
  const std::int64_t k_block_bytes = sharing * schedule.tile.n * schedule.tile.k * bits / 8 / schedule.cluster.m;
  const auto k_blocks_in = [&](std::int64_t bytes) {
    return static_cast<int>((bytes + k_block_bytes / 2) / k_block_bytes);
  };
  const bool streams =
      problem.products == 1 && reads_b_once(schedule, problem) &&
      static_cast<double>(problem.n) * static_cast<double>(problem.k) * bits / 8 >= least_prefetched_bytes;
  // A block that converts B gains from only half of that, and from none unless it starts beside the previous kernel.
  const bool starts_beside = dispatch.kernel.resident_clusters[1] > device.multiprocessors;
  const std::int64_t early_bytes = code_bits == 0  ? gap_bytes
                                   : starts_beside ? min(sharing * gap_bytes / 2, gap_bytes)
                                                   : 0;
  return {.early_k_blocks = streams ? k_blocks_in(early_bytes) : 0,
          .late_k_blocks = k_blocks_in(gap_bytes),
          .constant_b = options.constant_b && dispatch.instance->loads_only_b && dispatch.workspace.b_bytes == 0};
}

inline Status launch(const Dispatch& dispatch, const Problem& problem, const Options& options, const void* call,
                     const Kernel& workspace_kernel, const DeviceKernels& device) {
  if (Status status = check_workspace(dispatch, options); !status.ok()) return status;
  const std::size_t workspace_bytes = dispatch.workspace.bytes();
  const Schedule& schedule = dispatch.schedule;
  LaunchRequest request{.problem = problem,
                        .schedule = schedule,
                        .slots = {},
                        .alpha = problem.k == 0 ? 0 : options.alpha,
                        .beta = options.beta,
                        .b_reuse = reads_b_once(schedule, problem) ? Reuse::none : Reuse::expected,
                        .handover = handover_of(dispatch, problem, options, device.info()),
                        .stages = stages_of(dispatch),
                        .stream = options.stream};
  if (workspace_bytes > 0) {
    const Status status = ready_workspace(dispatch.workspace, options.workspace, workspace_kernel, device, request);
    if (!status.ok()) return status;
  }
  const Instance& instance = *dispatch.instance;
  Status status = instance.launch(dispatch.kernel, request, call);
  if (!status.ok() || schedule.split_k == 1) return status;
  const Result<LoadedKernel> sums = device.load(instance.sums_kernel);
  return sums.ok() ? instance.launch_sums(sums.value(), instance.config, request, call) : sums.status();
}

}  // namespace weft::detail
