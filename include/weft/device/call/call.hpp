// A call's operands and epilogue with their types, and its form: one product, a batch, or groups.
#pragma once

#include <cstdint>
#include <type_traits>

#include <weft/device/call/forms.hpp>
#include <weft/device/call/type_checks.hpp>
#include <weft/device/call/views.hpp>
#include <weft/epilogue/fusion/fusion.hpp>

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
                                 .sources = Fusion::traits.sources(),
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

// A call with a reordered B. What it multiplies is a copy of A in the workspace, whose columns are in B's order, and so
// these members hide those of the caller's A.
template <class Given>
struct ReorderedCall : Given {
  using Copy = StridedOperand<const typename Given::A::Value, true>;
  using A =
      std::conditional_t<Given::Form::grouped, GroupedOperand<Copy, false>,
                         std::conditional_t<std::is_same_v<typename Given::Form, Batches>, BatchedOperand<Copy>, Copy>>;

  A a{};
  Problem problem{};  // with the copy as A
  Options options{};  // with what the copy leaves of the workspace
};

template <class A, class B, class C, class Function, class Form>
auto call_of(const A& a, const B& b, const C& c, const Function& epilogue, const Form& form) {
  const auto typed = [](const auto&... parts) {
    using Given = Call<std::remove_cvref_t<decltype(parts)>...>;
    if constexpr (quantisation_of<typename Given::B>.reordered) {
      return ReorderedCall<Given>{{parts...}};
    } else {
      return Given{parts...};
    }
  };
  return typed(operand_of<Role::a>(a), converted_to<ValueOf<Role::a, A>>(operand_of<Role::b>(b)),
               operand_of<Role::c>(c), operand_of<Role::c_transposed>(c), as_fusion(epilogue), form);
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
    return call_of(a, b, Grouped<C>{c, offsets_of(a)}, epilogue, RowGroups{{}, offsets_of(a)});
  } else if constexpr (ViewTraits<A>::facts().groups_along_k > 0) {
    return call_of(a, GroupedAlongK<B>{b, offsets_of(a)}, c, epilogue, KGroups{{}, offsets_of(a)});
  } else {
    return call_of(a, b, c, epilogue, std::conditional_t<is_batch<C>, Batches, OneProduct>{});
  }
}

}  // namespace weft::detail
