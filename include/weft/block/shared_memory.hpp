// A kernel's way into its dynamic shared memory.
#pragma once

#include <weft/arch/arch.hpp>
#include <weft/core/plan.hpp>

namespace weft {

// All of it, however much the launch asked for.
template <class T>
WEFT_DEVICE SharedView<T> shared_memory() {
  return {reinterpret_cast<T*>(detail::dynamic_shared_memory()), detail::dynamic_shared_bytes() / detail::bytes_of<T>};
}

// Region I of a plan. The kernel fails if it was launched with less than the plan needs.
template <int I, class... Ts>
WEFT_DEVICE auto shared_region(const Plan<Ts...>& plan) {
  using T = std::remove_pointer_t<decltype(detail::get<I>(detail::Tuple<Ts*...>{}))>;
  if (detail::dynamic_shared_bytes() < plan.bytes) {
    detail::trap("the kernel was launched with less shared memory than its plan needs");
  }
  const Placement& region = plan.regions[I];
  return SharedView<T>(reinterpret_cast<T*>(detail::dynamic_shared_memory() + region.offset),
                       region.bytes / detail::bytes_of<T>);
}

}  // namespace weft
