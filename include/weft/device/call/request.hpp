// A call that has been checked, with its types erased.
#pragma once

#include <cstddef>
#include <cstdint>
#include <type_traits>

#include <weft/device/call/call.hpp>
#include <weft/device/call/described_overlap.hpp>
#include <weft/device/call/tensor_checks.hpp>
#include <weft/device/launch/device_kernels.hpp>
#include <weft/epilogue/protocol.hpp>

namespace weft::detail {

// All that the untyped half of weft::gemm needs. `call` points to a Call, which must outlive this.
struct Request {
  Result<Problem> problem;
  const Options& options;  // whose workspace is what is left beyond the reserved bytes
  const void* call;
  Result<DeviceKernels> (*kernels_for)(Stream);

  // These are for an epilogue with reductions. `complete` enqueues their kernels, after a GEMM with such subtiles.
  std::size_t reserved_bytes = 0;
  Status room{};
  Status (*complete)(const void* call, Shape subtile, Stream stream) = nullptr;

  // Enqueues what must come before the GEMM.
  Status (*prepare)(const void* call, Stream stream) = nullptr;
};

// Calls visit(tensor) for each of a fusion's reductions.
template <int I = 0, class Fusion, class Visit>
static void for_each_reduction(Fusion& fusion, const Visit& visit) {
  if constexpr (I < Fusion::traits.tensors) {
    auto& tensor = Fusion::template tensor<I>(fusion);
    if constexpr (std::remove_cvref_t<decltype(tensor)>::traits.reduces) visit(tensor);
    for_each_reduction<I + 1>(fusion, visit);
  }
}

template <class CallType>
static Status complete_reductions(const void* call, Shape subtile, Stream stream) {
  Status status;
  for_each_reduction(static_cast<const CallType*>(call)->fusion, [&](const auto& reduction) {
    const auto arguments = reduction.combination(subtile);
    if (!status.ok() || arguments.blocks == 0) return;
    const Result<LoadedKernel> kernel = load_for<std::remove_const_t<decltype(arguments)>>(stream);
    status = kernel.ok() ? kernel.value().launch(arguments.blocks, 1, stream, &arguments) : kernel.status();
  });
  return status;
}

// Gives the reductions the start of the workspace, and the GEMM the rest.
template <class CallType>
static Request with_reductions(CallType& call, const Problem& problem, const Options& options) {
  constexpr std::size_t alignment = 256;
  ReducedExtents extents{problem.m, problem.n / CallType::Fusion::traits.sources(), problem.products};
  if constexpr (CallType::kind.grouped) extents.offsets = call.form.offsets;
  const auto address = reinterpret_cast<std::uintptr_t>(options.workspace.data());
  std::size_t used = 0;
  for_each_reduction(call.fusion, [&](auto& reduction) {
    used += round_up(reduction.place(round_up(address, alignment) + used, extents), alignment);
  });
  const std::size_t reserved = used == 0 ? 0 : used + alignment;
  call.options_left = options;
  call.options_left.workspace = call.options_left.workspace.subspan(min(reserved, options.workspace.size()));
  const Status room = reserved <= options.workspace.size()
                          ? Status{}
                          : invalid_argument("the epilogue's reductions need a workspace of ", reserved,
                                             " bytes, but it has ", options.workspace.size());
  return {problem, call.options_left, &call, &kernels_for, reserved, room, &complete_reductions<CallType>};
}

template <class CallType>
TensorContext tensor_context([[maybe_unused]] const CallType& call, [[maybe_unused]] const Problem& problem) {
  TensorContext context{.c_strided = CallType::C::strided, .c_row_major = CallType::C::k_major, .inputs = {}};
  if constexpr (CallType::Fusion::traits.writes) {
    const auto table = [](const std::int32_t* data, std::int64_t count) {
      return StridedMemory{data, sizeof *data, 1, count, count};
    };
    context.inputs = {footprint_of(call.a).memory, footprint_of(call.b).memory, scales_memory(call.a),
                      scales_memory(call.b)};
    if constexpr (CallType::Form::grouped) context.inputs[4] = table(call.form.offsets, problem.products + 1);
    if constexpr (IsIndexed<typename CallType::A>) context.inputs[5] = table(call.a.rows.table, call.a.rows.count);
    if constexpr (IsIndexed<typename CallType::C>) context.inputs[6] = table(call.c.rows.table, call.c.rows.count);
  }
  return context;
}

template <class CallType>
Status check_epilogue_tensors(const CallType& call, const Problem& problem, const Options& options) {
  return check_fusion(call.fusion, problem, options, tensor_context(call, problem),
                      IndicesBelow<CallType::Fusion::traits.tensors>{});
}

// The result of a reduction is written even if C is empty.
template <class CallType, class A, class B, class C>
static Request make_request(CallType& call, const A& a, const B& b, const C& c, const Options& options) {
  constexpr bool reduces = CallType::Fusion::traits.reduces;
  Request request{make_problem(erase(a), erase(b), erase(c), options, CallType::kind), options, &call, &kernels_for};
  if (!request.problem.ok() || (request.problem.value().empty() && !reduces)) return request;
  Problem problem = request.problem.value();
  if constexpr (IsDescribed<typename CallType::C>) problem.c = footprint_of(call.c).memory;
  Status status;
  if constexpr (IsBlockScaled<typename CallType::A>) status = check_block_scales<Role::a>(call.a, problem, options);
  if constexpr (IsBlockScaled<typename CallType::B>)
    status = first_failure({status, check_block_scales<Role::b>(call.b, problem, options)});
  if (status.ok()) status = check_epilogue_tensors(call, problem, options);
  if constexpr (CallType::Form::grouped)
    status = first_failure({status, check_offsets(call.form.offsets, problem, options)});
  if constexpr (IsIndexed<typename CallType::A>)
    status = first_failure({status, check_indices(call.a.rows, problem, options)});
  if constexpr (IsIndexed<typename CallType::C>)
    status = first_failure({status, check_indices(call.c.rows, problem, options)});
  if constexpr (CallType::described) status = first_failure({status, check_described(call.a, call.b, call.c, options)});
  if constexpr (reduces) {
    if (status.ok()) return with_reductions(call, request.problem.value(), options);
  }
  if (!status.ok()) request.problem = status;
  return request;
}

template <Mistake CallType, class A, class B, class C>
static Request make_request(CallType&, const A&, const B&, const C&, const Options& options) {
  return {Problem{}, options, nullptr, nullptr};
}

}  // namespace weft::detail
