// grouped_gemm on Hopper, with a workspace: one launch for the aligned entries, and one of a fallback for the others.
#pragma once

#include <cstddef>
#include <cstdint>
#include <span>

#include <weft/device/call/product_list.hpp>
#include <weft/device/launch/entry_points.hpp>
#include <weft/device/launch/instantiate.hpp>

namespace weft::detail {

inline constexpr std::size_t list_map_alignment = 128;

inline std::size_t list_workspace_size(std::int64_t count) {
  if (count <= 0 || count > max_group_extent) return 0;
  return static_cast<std::size_t>(count) * (2 * sizeof(TensorMap) + sizeof(Words<16>)) + list_map_alignment - 1;
}

// The workspace is large enough.
inline ListWorkspace divide_list_workspace(std::int64_t count, const std::span<std::byte>& workspace) {
  const auto address = reinterpret_cast<std::uintptr_t>(workspace.data());
  auto* maps = reinterpret_cast<TensorMap*>(workspace.data() + (round_up(address, list_map_alignment) - address));
  return {maps, maps + count, {reinterpret_cast<std::uint32_t*>(maps + 2 * count)}};
}

// The host cannot see the extents, so there is nothing to select by. The tile is the one that is fastest for many rows,
// and with few rows any tile waits for B. It has no rows if wgmma cannot take these types exactly.
constexpr Config aligned_list_config(const OperandFacts& facts) {
  if (for_amd || facts.element_bytes == 4 || (facts.element_bytes == 1 && !(facts.a_k_major && facts.b_k_major))) {
    return {.tile = {}};
  }
  const int k = 128 / facts.element_bytes;
  const Shape tile = facts.fp8 || facts.b_packed ? Shape{128, 128, k}
                     : facts.c_row_major         ? Shape{128, 256, k}
                                                 : Shape{256, 128, k};
  return {.tile = tile, .target = Target::sm90};
}

template <class CallType>
static constexpr Config list_config = aligned_list_config(facts_of<CallType>());

// Gives the entries that are left for the fallback.
template <class Entry, class Function>
static Result<Entries> run_aligned_entries(const Entry* list, std::int64_t count, const Options& options,
                                           const Function& epilogue) {
  auto call = make_list_call<true>(list, epilogue, divide_list_workspace(count, options.workspace));
  using CallType = decltype(call);
  if constexpr (list_config<CallType>.tile.m == 0 || !builds_for(Target::sm90)) {
    return Entries::all;
  } else {
    const Result<LoadedKernel> maps_kernel = load_for<ListMapsKernel<Entry>>(options.stream);
    call.form.maps_kernel = maps_kernel.value();
    const Status status =
        !maps_kernel.ok()
            ? maps_kernel.status()
            : run_instance(instance_of<list_config<CallType>, CallType, Policies>(), list_config<CallType>, {},
                           {make_list_problem(call, count, options), options, &call, &kernels_for});
    // Another GPU, or options that rule this kernel out.
    if (status.code() == StatusCode::unsupported) return Entries::all;
    return status.ok() ? Result<Entries>(Entries::unaligned) : status;
  }
}

template <class Entry, class Function>
static Status run_list(const Entry* list, std::int64_t count, const Options& options, const Function& epilogue) {
  auto call = make_list_call<false>(list, epilogue);
  const Result<Problem> problem = make_list_problem(call, count, options);
  if constexpr (!Mistake<decltype(call)>) {
    if (problem.ok() && problem.value().k > 0 && options.workspace.size() >= list_workspace_size(count)) {
      const Result<Entries> left = run_aligned_entries(list, count, options, epilogue);
      if (!left.ok()) return left.status();
      call.form.taken = left.value();
    }
  }
  return run_selected(catalog_of<decltype(call)>(), {problem, options, &call, &kernels_for});
}

}  // namespace weft::detail
