// weft::gemm: c = epilogue(alpha * a * b + beta * c), where a is m x k, b is k x n and c is m x n.
//
//   weft::Status status = weft::gemm(weft::row_major(a, m, k), weft::col_major(b, k, n), weft::row_major(c, m, n));
//
// docs/operations.md has the element types and the views for batches, groups and packed weights, and docs/epilogues.md
// the epilogues. A call only enqueues: it never allocates on the device or waits.
#pragma once

#include <cstddef>
#include <cstdint>
#include <vector>

#include <weft/device/call/call.hpp>
#include <weft/device/call/reordered_request.hpp>
#include <weft/device/launch/entry_points.hpp>
#include <weft/device/launch/instantiate.hpp>
#include <weft/device/launch/list_launch.hpp>
#include <weft/epilogue/fusion/ready_made.hpp>
#include <weft/formats/packed/pack.hpp>

namespace weft {

// Takes every shape, leading dimension and element-aligned pointer, and chooses the kernel.
template <class A, class B, class C, class Function = Identity>
static Status gemm(const A& a, const B& b, const C& c, const Options& options = {}, const Function& epilogue = {}) {
  auto call = detail::make_call(a, b, c, epilogue);
  return detail::run_selected(detail::catalog_of<decltype(call)>(), detail::make_request(call, a, b, c, options));
}

// Compiles the one kernel that `config` describes, and refuses what that kernel cannot take.
template <Config config, class Parts = Policies, class A, class B, class C, class Function = Identity>
static Status gemm(const A& a, const B& b, const C& c, const Options& options = {}, const Function& epilogue = {}) {
  auto call = detail::make_call<!detail::replaces_epilogue<Parts>>(a, b, c, epilogue);
  using Call = detail::Checked<config, decltype(call), Parts>;
  if constexpr (detail::Mistake<Call>) {
    Call::report();
    return {};
  } else {
    return detail::run_instance(detail::instance_of<config, Call, Parts>(), config,
                                detail::workspace_kernel_for<config, Call>(),
                                detail::make_request(call, a, b, c, options));
  }
}

// Multiplies a list of products. The list is in device memory, and the host never reads it. So an entry
// that makes no sense is a fault on the device (see Options::fault), and a C that overlaps something else goes unseen.
template <class A, class B, class C, class Function = Identity>
static Status grouped_gemm(const Product<A, B, C>* products, std::int64_t count, const Options& options = {},
                           const Function& epilogue = {}) {
  return detail::run_list(products, count, options, epilogue);
}

// The workspace with which grouped_gemm gives the aligned entries TMA and wgmma on Hopper.
template <class A, class B, class C>
std::size_t workspace_size(const Product<A, B, C>* /*products*/, std::int64_t count) {
  return detail::list_workspace_size(count);
}

// Give the functions below the epilogue that gemm will get: with another, they compile kernels of their own.

// What gemm chooses among for views of these types, on the current device.
template <class A, class B, class C, class Function = Identity>
static std::vector<Config> instances(const A& a, const B& b, const C& c, const Function& epilogue = {}) {
  return detail::list_instances<std::vector<Config>>(
      detail::catalog_of<decltype(detail::make_call(a, b, c, epilogue))>(), detail::kernels_for(nullptr));
}

// Runs one of the instances. Its schedule (cluster, band, stream_k, split_k and realign) may have been changed.
template <class A, class B, class C, class Function = Identity>
static Status gemm_with(const Config& instance, const A& a, const B& b, const C& c, const Options& options = {},
                        const Function& epilogue = {}) {
  auto call = detail::make_call(a, b, c, epilogue);
  return detail::run_listed(detail::catalog_of<decltype(call)>(), instance,
                            detail::make_request(call, a, b, c, options));
}

// The instance that gemm would run on the current device, and why.
template <class A, class B, class C, class Function = Identity>
static Result<Choice> explain(const A& a, const B& b, const C& c, const Options& options = {},
                              const Function& epilogue = {}) {
  auto call = detail::make_call(a, b, c, epilogue);
  return detail::explain_selection(detail::catalog_of<decltype(call)>(), detail::make_request(call, a, b, c, options));
}

// Enough workspace for any of the instances, and for any split of K that gemm may choose, on the current device. It is
// 0 for a call that would be refused.
template <class A, class B, class C, class Function = Identity>
static std::size_t workspace_size(const A& a, const B& b, const C& c, const Options& options = {},
                                  const Function& epilogue = {}) {
  auto call = detail::make_call(a, b, c, epilogue);
  return detail::largest_workspace(detail::catalog_of<decltype(call)>(), detail::make_request(call, a, b, c, options));
}

// The same for gemm<config>, which needs one only for stream_k, split_k and realign.
template <Config config, class Parts = Policies, class A, class B, class C, class Function = Identity>
static std::size_t workspace_size(const A& a, const B& b, const C& c, const Options& options = {},
                                  const Function& epilogue = {}) {
  auto call = detail::make_call<!detail::replaces_epilogue<Parts>>(a, b, c, epilogue);
  using Call = detail::Checked<config, decltype(call), Parts>;
  if constexpr (detail::Mistake<Call>) {
    Call::report();
    return {};
  } else {
    return detail::instance_workspace(detail::instance_of<config, Call, Parts>(), config,
                                      detail::make_request(call, a, b, c, options));
  }
}

}  // namespace weft
