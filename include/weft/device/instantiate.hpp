// The only templates that make kernels.
#pragma once

#include <weft/device/catalog.hpp>
#include <weft/device/instance_lists.hpp>

namespace weft::detail {

namespace {

// Translation units may be compiled with different architecture flags. As a template argument, this tells which, and
// keeps the linker from giving one unit another's kernels.
struct ThisUnit {
  static constexpr Target default_target = builds_for(Target::sm90) ? Target::sm90 : oldest_target;

  static constexpr bool asks_for(Target target) { return builds_for(target); }
};

}  // namespace

template <class CallType, class Unit>
inline constexpr InstanceList instance_list{{facts_of<CallType>, CallType::Form::listed, CallType::bare,
                                             Unit::asks_for(Target::sm80), Unit::asks_for(Target::sm90)}};

template <class CallType, class Unit, int... I>
const Catalog& catalog_of(Indices<I...>) {
  static const Instance instances[] = {
      make_instance<instance_list<CallType, Unit>[I], true, CallType, Policies, Unit>()...};
  static const Catalog catalog{instances,
                               kernel_of<WorkspaceKernel<facts_of<CallType>.element_bytes>, Unit>(),
                               {facts_of<CallType>, packed_element<typename CallType::A::Value>,
                                packed_element<typename CallType::C::Value>, has_tensors<typename CallType::Fusion>}};
  return catalog;
}

template <class CallType, class Unit>
const Catalog& catalog_of() {
  return catalog_of<CallType, Unit>(IndicesBelow<instance_list<CallType, Unit>.size()>{});
}

template <Config config, class CallType, class Parts, class Unit>
const Instance& instance_of() {
  static_assert(config.tile.m > 0 && config.tile.n > 0 && config.tile.k > 0, "a tile needs all three extents");
  constexpr Config resolved = without_schedule(resolve(config, facts_of<CallType>, Unit::default_target));
  static const Instance instance = make_instance<resolved, splits_k(config), CallType, Parts, Unit>();
  return instance;
}

template <Config config, class CallType, class Unit>
Kernel workspace_kernel_for() {
  if constexpr (config.stream_k || config.realign) {
    return kernel_of<WorkspaceKernel<facts_of<CallType>.element_bytes>, Unit>();
  } else {
    return {};
  }
}

}  // namespace weft::detail
