// A whole mixture-of-experts layer: y[t] is the sum, over token t's experts e, of weight * gate(x[t] * gate_up[e]) *
// down[e].
//
//   weft::expert_layer(weft::row_major(x, tokens, hidden), weft::routing(top_experts, top_weights, top_k),
//                      weft::batched(weft::col_major(gate_up, hidden, 2 * inner), experts),
//                      weft::batched(weft::col_major(down, inner, hidden), experts),
//                      weft::row_major(y, tokens, hidden), {.workspace = workspace});
//
// It sorts on the device, gathers the tokens as it multiplies them, and only enqueues.
#pragma once

#include <cstddef>
#include <cstdint>
#include <span>
#include <type_traits>

#include <weft/experts/combine.hpp>
#include <weft/experts/layer.hpp>
#include <weft/experts/sort.hpp>
#include <weft/gemm.hpp>

namespace weft {

// Both tables are tokens x top_k, row-major, in device memory.
template <class Index, class Weight>
struct Routing {
  static_assert(std::is_integral_v<Index> && std::is_signed_v<Index> && sizeof(Index) >= 4,
                "the routing's experts are signed integers of 32 or 64 bits");
  static_assert(std::is_same_v<Weight, float> || detail::is_half<Weight>,
                "the routing's weights are float, bf16 or f16");

  const Index* experts;
  const Weight* weights;
  int top_k;
};

template <class Index, class Weight>
auto routing(const Index* experts, const Weight* weights, int top_k) {
  return Routing<Index, detail::Element<Weight>>{experts, reinterpret_cast<const detail::Element<Weight>*>(weights),
                                                 top_k};
}

namespace detail {

template <class X, class Index, class Weight, class GateUp, class Down>
ExpertLayer erase_layer(const X& x, const Routing<Index, Weight>& routing, const GateUp& gate_up, const Down& down) {
  const auto table = [&](const auto* data) {
    return AnyView{x.rows, routing.top_k, {data, sizeof *data, x.rows, routing.top_k, routing.top_k}};
  };
  return {erase(x), erase(gate_up), erase(down), table(routing.experts), table(routing.weights)};
}

}  // namespace detail

// What expert_layer needs, or 0 for a layer that would be refused.
template <class T, class Index, class Weight, class GateUp, class Down>
std::size_t workspace_size(const Matrix<T, Layout::row_major>& x, const Routing<Index, Weight>& routing,
                           const Batch<GateUp>& gate_up, const Batch<Down>& down) {
  const detail::ExpertLayer layer = detail::erase_layer(x, routing, gate_up, down);
  return layer.check().ok() ? detail::ExpertWorkspace(layer).bytes() : 0;
}

// The experts' matrices are batches of anything that can be a B: plain, packed or quantised. `gate` is a gated
// epilogue, and `after_down` is the second product's.
template <class Given, class T, class Index, class Weight, class GateUp, class Down, class Gate = decltype(swiglu()),
          class AfterDown = Identity>
static Status expert_layer(const Matrix<Given, Layout::row_major>& x, const Routing<Index, Weight>& routing,
                           const Batch<GateUp>& gate_up, const Batch<Down>& down, const Matrix<T, Layout::row_major>& y,
                           const Options& options, const Gate& gate = swiglu(), const AfterDown& after_down = {}) {
  static_assert(std::is_same_v<std::remove_const_t<Given>, T> && (detail::is_half<T> || std::is_same_v<T, float>),
                "x and y are both bf16, f16 or float, and y is not const");
  static_assert(detail::is_gated<Gate>, "an expert layer's gate comes from swiglu() or gated()");
  static_assert(!Gate::traits.writes && !decltype(detail::as_fusion(after_down))::traits.writes,
                "an expert layer's epilogues have no outputs or reductions");
  const detail::ExpertLayer layer = detail::erase_layer(x, routing, gate_up, down);
  Status status = layer.check();
  if (status.ok()) status = layer.check_output(detail::erase(y), options);
  if (!status.ok() || y.rows == 0 || y.cols == 0) return status;
  const detail::ExpertWorkspace parts(layer);
  if (options.workspace.size() < parts.bytes()) {
    return detail::invalid_argument("this expert layer needs a workspace of ", parts.bytes(), " bytes, but has ",
                                    options.workspace.size());
  }

  const std::span<std::byte> memory = detail::ExpertWorkspace::aligned(options.workspace);
  auto* offsets = reinterpret_cast<std::int32_t*>(memory.data() + parts.offsets);
  auto* tokens = reinterpret_cast<std::int32_t*>(memory.data() + parts.tokens);
  auto* rows = reinterpret_cast<std::int32_t*>(memory.data() + parts.rows);
  const std::int64_t pairs = layer.pairs();
  const std::int64_t stride = layer.output_stride();
  const auto inner =
      row_major(reinterpret_cast<T*>(memory.data() + parts.inner), pairs, layer.down.rows, layer.inner_stride());
  const auto products = row_major(reinterpret_cast<T*>(memory.data() + parts.products), pairs, y.cols, stride);
  Options for_gemm = options;
  for_gemm.workspace = memory.subspan(parts.end);

  status = launch<detail::SortByExpert<Index>>({.blocks = layer.experts(), .stream = options.stream}, routing.experts,
                                               static_cast<int>(pairs), detail::BasicDivisor<int>(routing.top_k),
                                               static_cast<int>(layer.experts()), offsets, tokens, rows, options.fault);
  if (status.ok()) status = gemm(grouped(gather(x, tokens, pairs), offsets), gate_up, inner, for_gemm, gate);
  if (status.ok()) status = gemm(grouped(inner, offsets), down, products, for_gemm, after_down);
  if (!status.ok()) return status;

  using Combine = detail::CombineExperts<T, Weight>;
  const std::int64_t vectors = stride / Combine::width;
  return launch<Combine>({.blocks = detail::ceil_div(y.rows * vectors, Combine::threads), .stream = options.stream},
                         detail::StridedOperand<const T, true>{products.data, pairs, stride, stride, {}}, rows,
                         routing.weights, routing.top_k, detail::Divisor(vectors),
                         detail::operand_of<detail::Role::c>(y));
}

}  // namespace weft
