// A call's operands and epilogue with their types, and its form: one product, a batch, or groups.
#pragma once

#include <cstdint>
#include <type_traits>

#include <weft/device/call/forms.hpp>
#include <weft/device/call/type_checks.hpp>
#include <weft/device/call/views.hpp>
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
                                 .gated = Fusion::traits.sources() == 2,
                                 .integer_c = std::is_integral_v<typename C::Value>};
  static constexpr bool bare = std::is_same_v<Form, OneProduct> && Fusion::traits.bare();
  static constexpr bool described = IsDescribed<A> || IsDescribed<B> || IsDescribed<C>;

  A a;
  B b;
  C c;
  TransposedC c_transposed;
  Fusion fusion;
  Form form;
  std::conditional_t<Fusion::traits.reduces, Options, NoState> options_left{};  // by the reductions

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
               operand_of<Role::c_transposed>(c), as_fusion(epilogue), form);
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

}  // namespace weft::detail
