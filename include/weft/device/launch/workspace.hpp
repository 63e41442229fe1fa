// How a call divides its workspace, and the launch that readies it.
#pragma once

#include <cstddef>
#include <cstdint>
#include <span>

#include <weft/device/launch/device_kernels.hpp>
#include <weft/device/launch/instance.hpp>
#include <weft/device/launch/workspace_kernel.hpp>

namespace weft::detail {

// An operand's copy in the workspace. Its stride is whole cache lines, unless its contiguous extent is too short for
// that to pay.
inline StridedMemory realigned(const StridedMemory& operand, const void* data = nullptr) {
  const int size = operand.element_bytes;
  const std::int64_t inner = round_up(operand.inner, 16 / size);
  return {data, size, operand.outer, inner, inner < 512 / size ? inner : round_up(inner, 128 / size)};
}

// The parts lie in this order. Any of them may be empty.
struct WorkspacePlan {
  static constexpr std::size_t alignment = 256;

  std::size_t a_bytes = 0;
  std::size_t b_bytes = 0;
  std::size_t counter_bytes = 0;
  std::size_t partial_bytes = 0;

  // The caller's pointer may have any alignment.
  [[nodiscard]] std::size_t bytes() const {
    const std::size_t parts = padded(a_bytes) + padded(b_bytes) + padded(counter_bytes) + partial_bytes;
    return parts == 0 ? 0 : parts + alignment - 1;
  }

  static std::size_t padded(std::size_t bytes) { return round_up(bytes, alignment); }
};

// Points the operand to its copy.
inline WorkspaceJob::Realignment realign(StridedMemory& operand, std::byte* copy) {
  const StridedMemory from = operand;
  const int size = from.element_bytes;
  operand = realigned(from, copy);
  const std::int64_t vectors = operand.inner * size / 16;
  return {{static_cast<const std::uint8_t*>(from.data), from.outer, from.inner * size, from.stride * size},
          {reinterpret_cast<std::uint8_t*>(copy), operand.outer, operand.inner * size, operand.stride * size},
          Divisor(vectors),
          operand.outer * vectors,
          from.meets({8})};
}

// Enqueues the WorkspaceKernel if there is work for it, and points the request to what it will have written.
inline Status ready_workspace(const WorkspacePlan& plan, const std::span<std::byte>& workspace,
                              const Kernel& workspace_kernel, const DeviceKernels& device, LaunchRequest& request) {
  const auto address = reinterpret_cast<std::uintptr_t>(workspace.data());
  std::byte* next = workspace.data() + (WorkspacePlan::padded(address) - address);
  const auto take = [&](std::size_t bytes) { return std::exchange(next, next + WorkspacePlan::padded(bytes)); };

  WorkspaceJob::Arguments arguments{};
  if (plan.a_bytes > 0) arguments.realignments[0] = realign(request.problem.a, take(plan.a_bytes));
  if (plan.b_bytes > 0) arguments.realignments[1] = realign(request.problem.b, take(plan.b_bytes));
  arguments.counters = reinterpret_cast<int*>(take(plan.counter_bytes));
  arguments.counter_count = static_cast<int>(plan.counter_bytes / sizeof(int));
  request.slots = {next, plan.counter_bytes > 0 ? arguments.counters : nullptr};
  if (plan.a_bytes + plan.b_bytes + plan.counter_bytes == 0) return {};

  const Result<LoadedKernel> loaded = device.load(workspace_kernel);
  if (!loaded.ok()) return loaded.status();
  const LoadedKernel& kernel = loaded.value();
  const std::int64_t vectors = max(arguments.realignments[0].vectors, arguments.realignments[1].vectors);
  const std::int64_t wanted = ceil_div(vectors, WorkspaceJob::threads * WorkspaceJob::vectors_per_thread);
  arguments.blocks = static_cast<int>(max<std::int64_t>(min<std::int64_t>(wanted, kernel.resident_clusters[1]), 1));
  return kernel.launch(arguments.blocks, 1, request.stream, &arguments);
}

}  // namespace weft::detail
