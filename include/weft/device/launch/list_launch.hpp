// grouped_gemm makes one launch for the aligned entries, and one of a fallback for the others.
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
constexpr Config wgmma_list_config(const OperandFacts& facts) {
  if (for_amd || facts.element_bytes >= 4 || (facts.element_bytes == 1 && !(facts.a_k_major && facts.b_k_major))) {
    return {.tile = {}};
  }
  const int k = 128 / facts.element_bytes;
  const Shape tile = facts.fp8 || facts.b_packed ? Shape{128, 128, k}
                     : facts.c_row_major         ? Shape{128, 256, k}
                                                 : Shape{256, 128, k};
  return {.tile = tile, .target = Target::sm90};
}

// Only code for sm90 can write an entry's tensor maps, so everywhere else threads copy.
constexpr Config threads_list_config(const OperandFacts& facts) {
  const int k = max(64 / facts.element_bytes, 16);
  const bool small = for_amd || facts.b_packed || facts.element_bytes != 2;
  return {.tile = {small ? 64 : 128, 128, k},
          .target = facts.fp8 ? fp8_target_of(facts) : oldest_target,
          .warps = for_amd ? Shape{} : Shape{2, 4, 1},
          .main_loop = MainLoop::multistage};
}

template <class CallType>
static constexpr Config wgmma_config = wgmma_list_config(facts_of<CallType>());
template <class CallType>
static constexpr Config threads_config = threads_list_config(facts_of<CallType>());

template <Config config, class CallType>
static Status run_list_call(const CallType& call, std::int64_t count, const Options& options) {
  return run_instance(instance_of<config, CallType, Policies>(), config, {},
                      {make_list_problem(call, count, options), options, &call, &kernels_for});
}

template <class Entry, class Function>
static Status run_entries_by_tma(const Entry* list, std::int64_t count, const Options& options,
                                 const Function& epilogue) {
  using CallType = decltype(make_list_call<ListCopy::tma>(list, epilogue));
  if constexpr (wgmma_config<CallType>.tile.m > 0 && builds_for(Target::sm90)) {
    if (options.workspace.size() >= list_workspace_size(count)) {
      auto call = make_list_call<ListCopy::tma>(list, epilogue, divide_list_workspace(count, options.workspace));
      const Result<LoadedKernel> maps_kernel = load_for<ListMapsKernel<Entry>>(options.stream);
      call.form.maps_kernel = maps_kernel.value();
      return maps_kernel.ok() ? run_list_call<wgmma_config<CallType>>(call, count, options) : maps_kernel.status();
    }
  }
  return unsupported("TMA takes a list only on sm90, and with a workspace");
}

// It is unsupported if the options rule both kernels out.
template <class Entry, class Function>
static Status run_aligned_entries(const Entry* list, std::int64_t count, const Options& options,
                                  const Function& epilogue) {
  if (Status status = run_entries_by_tma(list, count, options, epilogue); status.code() != StatusCode::unsupported)
    return status;
  auto call = make_list_call<ListCopy::vectors>(list, epilogue);
  return run_list_call<threads_config<decltype(call)>>(call, count, options);
}

template <class Entry, class Function>
static Status run_list(const Entry* list, std::int64_t count, const Options& options, const Function& epilogue) {
  auto call = make_list_call<ListCopy::elements>(list, epilogue);
  const Result<Problem> problem = make_list_problem(call, count, options);
  if constexpr (!Mistake<decltype(call)>) {
    if (problem.ok() && problem.value().k > 0) {
      const Status status = run_aligned_entries(list, count, options, epilogue);
      if (!status.ok() && status.code() != StatusCode::unsupported) return status;
      call.form.taken = status.ok() ? Entries::unaligned : Entries::all;
    }
  }
  return run_selected(catalog_of<decltype(call)>(), {problem, options, &call, &kernels_for});
}

}  // namespace weft::detail
