// A call's operands and epilogue with their types, and its form: one product, a batch, or groups.
#pragma once

#include <cstdint>
#include <type_traits>

#include <weft/device/call/described_overlap.hpp>
#include <weft/device/call/forms.hpp>
#include <weft/device/call/type_checks.hpp>
#include <weft/device/call/views.hpp>
#include <weft/device/launch/device_kernels.hpp>
#include <weft/epilogue/fusion.hpp>

namespace weft::detail {

// The operands lie where the caller said. A launch moves them to where its Problem says.
template <class OperandA, class OperandB, class OperandC, class TransposedC, class FusionType, class FormType>
struct Call {
  using A = OperandA;
  using B = OperandB;
  using C = OperandC;
  using Fusion = FusionType;
  using Form = FormType;
  static constexpr CallKind kind{.grouped = Form::grouped && !Form::along_k,
                                 .along_k = Form::along_k,
                                 .gated = is_gated<Fusion>,
                                 .integer_c = std::is_integral_v<typename C::Value>};
  static constexpr bool bare = std::is_same_v<Form, OneProduct> && !has_tensors<Fusion> && !is_gated<Fusion>;
  static constexpr bool described = IsDescribed<A> || IsDescribed<B> || IsDescribed<C>;

  A a;
  B b;
  C c;
  TransposedC c_transposed;
  Fusion fusion;
  Form form;

  template <bool Transposed>
  [[nodiscard]] auto output() const {
    if constexpr (Transposed) {
      return c_transposed;
    } else {
      return c;
    }
  }
};

template <class A, class B, class C, class Function, class Form>
auto call_of(const A& a, const B& b, const C& c, const Function& epilogue, const Form& form) {
  const auto typed = [](const auto&... parts) { return Call<std::remove_cvref_t<decltype(parts)>...>{parts...}; };
  return typed(operand_of<Role::a>(a), operand_of<Role::b>(b), operand_of<Role::c>(c),
               operand_of<Role::c_transposed>(c), as_fused(epilogue), form);
}

template <class View>
inline constexpr bool is_batch<Result<View>> = is_batch<View>;

// Gives a Call, or the first Mistake in these types.
template <bool CallsFunctor = true, class A, class B, class C, class Function>
auto make_call(const A& a, const B& b, const C& c, const Function& epilogue) {
  using Found = decltype(first_mistake<A, B, C, Function, false, CallsFunctor>());
  if constexpr (Mistake<Found>) {
    return Found{};
  } else if constexpr (ViewTraits<A>::facts().groups > 0) {
    return call_of(a, b, Grouped<C>{c, a.offsets}, epilogue, RowGroups{{}, a.offsets});
  } else if constexpr (ViewTraits<A>::facts().groups_along_k > 0) {
    return call_of(a, GroupedAlongK<B>{b, a.offsets}, c, epilogue, KGroups{{}, a.offsets});
  } else {
    return call_of(a, b, c, epilogue, std::conditional_t<is_batch<C>, Batches, OneProduct>{});
  }
}

template <class Extra>
AnyView erase_extra(const Extra& extra) {
  const std::int64_t outer = Extra::row_major ? extra.rows : extra.cols;
  const std::int64_t inner = Extra::row_major ? extra.cols : extra.rows;
  const std::int64_t stride = Extra::by_row && Extra::by_column ? (Extra::row_major ? std::int64_t{extra.row_stride}
                                                                                    : std::int64_t{extra.column_stride})
                                                                : inner;
  return {.rows = extra.rows,
          .cols = extra.cols,
          .memory = {.data = extra.data,
                     .element_bytes = bytes_of<typename Extra::Value>,
                     .outer = outer,
                     .inner = inner,
                     .stride = stride,
                     .batches = extra.batches,
                     .batch_stride = extra.batch_stride},
          .batched = extra.batched};
}

// A tensor may be C itself only if both are matrices that lie alike.
template <class C, int... I, class... Extras>
Status check_extras([[maybe_unused]] const TupleItems<Indices<I...>, Extras...>& extras,
                    [[maybe_unused]] const Problem& problem, [[maybe_unused]] const Options& options) {
  return first_failure({check_extra(erase_extra(get<I>(extras)), Extras::by_row, Extras::by_column,
                                    C::strided && Extras::row_major == C::k_major, problem, options)...});
}

// All that the untyped half of weft::gemm needs. `call` points to a Call, which must outlive this.
struct Request {
  Result<Problem> problem;
  const Options& options;
  const void* call;
  Result<DeviceKernels> (*kernels_for)(Stream);
};

template <class CallType, class A, class B, class C>
static Request make_request(const CallType& call, const A& a, const B& b, const C& c, const Options& options) {
  Request request{make_problem(erase(a), erase(b), erase(c), options, CallType::kind), options, &call, &kernels_for};
  if (!request.problem.ok() || request.problem.value().empty()) return request;
  Problem problem = request.problem.value();
  if constexpr (IsDescribed<typename CallType::C>) problem.c = footprint_of(call.c).memory;
  Status status = check_extras<typename CallType::C>(call.fusion.extras, problem, options);
  if constexpr (CallType::Form::grouped)
    status = first_failure({status, check_offsets(call.form.offsets, problem, options)});
  if constexpr (IsIndexed<typename CallType::A>)
    status = first_failure({status, check_indices(call.a.rows, problem, options)});
  if constexpr (IsIndexed<typename CallType::C>)
    status = first_failure({status, check_indices(call.c.rows, problem, options)});
  if constexpr (CallType::described) status = first_failure({status, check_described(call.a, call.b, call.c, options)});
  if (!status.ok()) request.problem = status;
  return request;
}

template <Mistake CallType, class A, class B, class C>
static Request make_request(const CallType&, const A&, const B&, const C&, const Options& options) {
  return {Problem{}, options, nullptr, nullptr};
}

}  // namespace weft::detail
