// The only templates that make GEMM kernels. arch/kernel.hpp says why they are static.
#pragma once

#include <type_traits>

#include <weft/device/select/selection_cache.hpp>
#include <weft/device/tables/instance_list.hpp>
#include <weft/grid/config_checks.hpp>

namespace weft::detail {

// As the initialiser of the variable below, this would crash nvcc 12.4.
template <class CallType>
static constexpr InstanceList make_instance_list() {
  return InstanceList({.operands = facts_of<CallType>(),
                       .any_alignment = CallType::Form::listed,
                       .bare = CallType::bare,
                       .elementwise_product = is_elementwise_product<CallType>,
                       .grouped = CallType::kind.grouped},
                      &builds_for);
}

template <class CallType>
static constexpr InstanceList instance_list = make_instance_list<CallType>();

template <class CallType, int... I>
static const Catalog& catalog_of(Indices<I...>) {
  static const Instance instances[] = {
      make_instance<instance_list<CallType>[I], instance_list<CallType>.variation(I), CallType, Policies>()...};
  static const Catalog catalog{instances,
                               kernel_of<WorkspaceKernel<facts_of<CallType>().element_bytes>>(),
                               {facts_of<CallType>(), key_element<typename CallType::A::Value>,
                                key_element<typename CallType::C::Value>, CallType::Fusion::traits.tensors > 0},
                               &per_thread<SelectionCache>};
  return catalog;
}

template <class CallType>
static const Catalog& catalog_of() {
  if constexpr (Mistake<CallType>) {
    CallType::report();
    static const Catalog none{};
    return none;
  } else {
    return catalog_of<CallType>(IndicesBelow<instance_list<CallType>.size()>{});
  }
}

template <int Line>
struct BadConfig {
  static void report() { config_rules<Line>({}, {}, {}); }
};

// The line of the first rule that `config` breaks. A mistake in the call's types comes before those.
template <Config config, class CallType, class Parts>
static constexpr int rule_broken_by() {
  if constexpr (Mistake<CallType>) {
    return no_rule;
  } else {
    constexpr ConfigFacts facts{.operands = facts_of<CallType, Parts>(),
                                .c_bytes = bytes_of<typename CallType::C::Value>,
                                .own_pipeline = replaces_pipeline<Parts>,
                                .own_epilogue = replaces_epilogue<Parts>};
    return config_rules(config, facts, default_target).line;
  }
}

// CallType, unless the config is a Mistake for it.
template <Config config, class CallType, class Parts, int Line = rule_broken_by<config, CallType, Parts>()>
using Checked = std::conditional_t<Line == no_rule, CallType, BadConfig<Line>>;

template <Config config, class CallType, class Parts>
static const Instance& instance_of() {
  constexpr Config resolved = without_schedule(resolve(config, facts_of<CallType, Parts>(), default_target));
  static const Instance instance =
      make_instance<resolved, Variation{shares_tiles(config), (config.split_k > 1)}, CallType, Parts>();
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
