// The request of a call with a reordered B: it gives a copy of A the start of the workspace, and writes that first.
#pragma once

#include <cstddef>
#include <cstdint>

#include <weft/device/call/request.hpp>
#include <weft/formats/quantised/reorder_kernel.hpp>

namespace weft::detail {

inline constexpr std::size_t reordered_alignment = 256;

// The caller's pointer may have any alignment.
inline std::size_t reordered_bytes(const StridedMemory& copy) {
  return copy.empty() ? 0 : copy.span_bytes() * static_cast<std::size_t>(copy.batches) + reordered_alignment - 1;
}

template <class Given>
static Status reorder_a(const void* erased_call, Stream stream) {
  using Body = ReorderKernel<typename Given::A>;
  const Given& given = *static_cast<const Given*>(erased_call);
  const Problem& problem = static_cast<const ReorderedCall<Given>&>(given).problem;
  const Result<LoadedKernel> kernel = load_for<Body>(stream);
  if (!kernel.ok()) return kernel.status();

  const std::int64_t row_runs = ceil_div(problem.k, Body::run_length);
  const std::int64_t runs = problem.a.batches * problem.m * row_runs;
  typename Body::Arguments arguments{
      .a = given.a,
      .aligned = given.a.memory().meets({.vector_bytes = 16}),
      .copy = static_cast<typename Body::Value*>(const_cast<void*>(problem.a.data)),
      .order = given.b.order(),
      .order_stride = problem.b.batch_stride / bytes_of<std::int32_t>,
      .offsets = nullptr,
      .groups = static_cast<int>(problem.products),
      .k = static_cast<int>(problem.k),
      .row_runs = Divisor(row_runs),
      .rows = Divisor(problem.m),
      .runs = runs,
      .blocks = static_cast<int>(min<std::int64_t>(runs, kernel.value().resident_clusters[1])),
      .fault = problem.fault};
  if constexpr (Given::Form::grouped) arguments.offsets = given.form.offsets;
  return kernel.value().launch(arguments.blocks, 1, stream, &arguments);
}

template <class Given, class A, class B, class C>
static Request make_request(ReorderedCall<Given>& call, const A& a, const B& b, const C& c, const Options& options) {
  Request given = make_request(static_cast<Given&>(call), a, b, c, options);
  if (!given.problem.ok() || given.problem.value().empty() || given.problem.value().k == 0) return given;

  Problem& problem = call.problem = given.problem.value();
  const std::int64_t batches = problem.grouped ? 1 : problem.products;
  if (problem.m > max_span_bytes / 2 / round_up(problem.k, 8) / batches) {
    given.problem = unsupported("a reordered B needs a copy of A, which would be over 2^50 bytes");
    return given;
  }
  const auto workspace = given.options.workspace;
  problem.a = reordered_copy(batches, problem.m, problem.k);
  // NOLINTNEXTLINE(performance-no-int-to-ptr): workspace_size has no workspace, and reads only the alignment
  problem.a.data = reinterpret_cast<const void*>(round_up(memory_of(workspace).address(), reordered_alignment));
  const std::size_t bytes = reordered_bytes(problem.a);
  call.options = given.options;
  call.options.workspace = workspace.subspan(min(bytes, workspace.size()));

  const std::size_t reserved = given.reserved_bytes + bytes;
  const Status room = reserved <= options.workspace.size()
                          ? Status{}
                          : invalid_argument("a reordered B needs a workspace of ", reserved,
                                             " bytes for a copy of A, but it has ", options.workspace.size());
  return {problem, call.options, given.call, given.kernels_for, reserved, room, given.complete, &reorder_a<Given>};
}

}  // namespace weft::detail
