// The only templates that make GEMM kernels. arch/kernel.hpp says why they are static.
#pragma once

#include <weft/device/select/instance_lists.hpp>
#include <weft/device/select/selection_cache.hpp>

namespace weft::detail {

template <class CallType>
static constexpr InstanceList instance_list{
    {facts_of<CallType>(), CallType::Form::listed, CallType::bare, builds_for(Target::sm80), builds_for(Target::sm90)}};

template <class CallType, int... I>
static const Catalog& catalog_of(Indices<I...>) {
  static const Instance instances[] = {make_instance<instance_list<CallType>[I], true, CallType, Policies>()...};
  static const Catalog catalog{instances,
                               kernel_of<WorkspaceKernel<facts_of<CallType>().element_bytes>>(),
                               {facts_of<CallType>(), packed_element<typename CallType::A::Value>,
                                packed_element<typename CallType::C::Value>, has_tensors<typename CallType::Fusion>},
                               &per_thread<SelectionCache>};
  return catalog;
}

template <class CallType>
static const Catalog& catalog_of() {
  return catalog_of<CallType>(IndicesBelow<instance_list<CallType>.size()>{});
}

template <Config config, class CallType, class Parts>
static const Instance& instance_of() {
  static_assert(config.tile.m > 0 && config.tile.n > 0 && config.tile.k > 0, "a tile needs all three extents");
  constexpr Config resolved = without_schedule(resolve(config, facts_of<CallType>(), default_target));
  static const Instance instance = make_instance<resolved, splits_k(config), CallType, Parts>();
  return instance;
}

template <Config config, class CallType>
static Kernel workspace_kernel_for() {
  if constexpr (config.stream_k || config.realign) {
    return kernel_of<WorkspaceKernel<facts_of<CallType>().element_bytes>>();
  } else {
    return {};
  }
}

}  // namespace weft::detail
