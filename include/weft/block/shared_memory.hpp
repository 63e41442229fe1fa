// A kernel's way into its dynamic shared memory.
#pragma once

#include <cstddef>
#include <type_traits>

#include <weft/arch/arch.hpp>
#include <weft/core/plan.hpp>

namespace weft {
namespace detail {

template <int I, class... Ts>
WEFT_DEVICE auto region_in(std::byte* memory, const Plan<Ts...>& plan) {
  using T = std::remove_pointer_t<decltype(get<I>(Tuple<Ts*...>{}))>;
  if (dynamic_shared_bytes() < plan.bytes) trap("the kernel was launched with less shared memory than its plan needs");
  return SharedView<T>(reinterpret_cast<T*>(memory + plan.regions[I].offset), plan.regions[I].bytes / bytes_of<T>);
}

}  // namespace detail

// All of it, however much the launch asked for.
template <class T>
WEFT_DEVICE SharedView<T> shared_memory() {
  return {reinterpret_cast<T*>(detail::dynamic_shared_memory()), detail::dynamic_shared_bytes() / detail::bytes_of<T>};
}

// Region I of a plan. The kernel fails if it was launched with less than the plan needs.
template <int I, class... Ts>
WEFT_DEVICE auto shared_region(const Plan<Ts...>& plan) {
  return detail::region_in<I>(detail::dynamic_shared_memory(), plan);
}

}  // namespace weft
