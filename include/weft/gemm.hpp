// Weft's front door: c = epilogue(alpha * a * b + beta * c), where a is m x k, b is k x n and c is m x n.
//
//   weft::Status status = weft::gemm(weft::row_major(a, m, k), weft::col_major(b, k, n), weft::row_major(c, m, n));
//
// A and B are both bf16 or both f16, C is the same or float, and sums are float. B may also come from weft::pack.
// The epilogue is a device functor from float to float. A call only enqueues: it never allocates on the device or
// waits.
#pragma once

#include <cstddef>
#include <vector>

#include <weft/device/entry_points.hpp>
#include <weft/device/instantiate.hpp>
#include <weft/device/pack.hpp>

namespace weft {
namespace detail {

template <class A, class B, class C, class Function = Identity>
using CallOf = decltype(make_call(std::declval<A>(), std::declval<B>(), std::declval<C>(), std::declval<Function>()));

template <class A, class B, class C>
Request request(const A& a, const B& b, const C& c, const Options& options) {
  return {erase(a), erase(b), erase(c), options};
}

}  // namespace detail

// Takes every shape, leading dimension and element-aligned pointer, and chooses the kernel.
template <class A, class B, class C, class Function = Identity, class Unit = detail::ThisUnit>
Status gemm(const A& a, const B& b, const C& c, const Options& options = {}, const Function& epilogue = {}) {
  auto call = detail::make_call(a, b, c, epilogue);
  return detail::run_selected(detail::catalog_of<decltype(call), Unit>(), detail::request(a, b, c, options), &call);
}

// Compiles the one kernel that `config` describes, and refuses what that kernel cannot take.
template <Config config, class Parts = Policies, class A, class B, class C, class Function = Identity,
          class Unit = detail::ThisUnit>
Status gemm(const A& a, const B& b, const C& c, const Options& options = {}, const Function& epilogue = {}) {
  auto call = detail::make_call(a, b, c, epilogue);
  return detail::run_instance(detail::instance_of<config, decltype(call), Parts, Unit>(), config,
                              detail::workspace_kernel_for<config, Unit>(), detail::request(a, b, c, options), &call);
}

// What gemm chooses among for views of these types.
template <class A, class B, class C, class Unit = detail::ThisUnit>
std::vector<Config> instances(const A&, const B&, const C&) {
  return detail::list_instances(detail::catalog_of<detail::CallOf<A, B, C>, Unit>());
}

// Runs one of the instances. Its schedule (cluster, band, stream_k and realign) may have been changed.
template <class A, class B, class C, class Function = Identity, class Unit = detail::ThisUnit>
Status gemm_with(const Config& instance, const A& a, const B& b, const C& c, const Options& options = {},
                 const Function& epilogue = {}) {
  auto call = detail::make_call(a, b, c, epilogue);
  return detail::run_listed(detail::catalog_of<decltype(call), Unit>(), instance, detail::request(a, b, c, options),
                            &call);
}

// The instance that gemm would run on the current device, and why.
template <class A, class B, class C, class Unit = detail::ThisUnit>
Result<Choice> explain(const A& a, const B& b, const C& c, const Options& options = {}) {
  return detail::explain_selection(detail::catalog_of<detail::CallOf<A, B, C>, Unit>(),
                                   detail::request(a, b, c, options));
}

// Enough workspace for any of the instances on the current device, or 0 for a call that would be refused.
// Pass the epilogue that gemm will get: with another, this compiles kernels of its own.
template <class A, class B, class C, class Function = Identity, class Unit = detail::ThisUnit>
std::size_t workspace_size(const A& a, const B& b, const C& c, const Options& options = {},
                           const Function& /*epilogue*/ = {}) {
  return detail::largest_workspace(detail::catalog_of<detail::CallOf<A, B, C, Function>, Unit>(),
                                   detail::request(a, b, c, options));
}

// The same for gemm<config>, which needs one only for stream_k and realign.
template <Config config, class Parts = Policies, class A, class B, class C, class Function = Identity,
          class Unit = detail::ThisUnit>
std::size_t workspace_size(const A& a, const B& b, const C& c, const Options& options = {},
                           const Function& /*epilogue*/ = {}) {
  return detail::instance_workspace(detail::instance_of<config, detail::CallOf<A, B, C, Function>, Parts, Unit>(),
                                    config, detail::request(a, b, c, options));
}

}  // namespace weft
