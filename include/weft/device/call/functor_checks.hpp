// Whether the kernel can call an epilogue's functors, as epilogue/fusion.hpp says that it will.
#pragma once

#include <cstdint>
#include <type_traits>
#include <utility>

#include <weft/epilogue/fusion.hpp>
#include <weft/grid/rules.hpp>

namespace weft::detail {

struct NotCallable {};

// The question stands in a function for both sides, because clang hides device functions from all others.
template <class Function, class... Arguments>
WEFT_HOST_DEVICE constexpr auto call_result() {
  if constexpr (requires { std::declval<const Function&>()(std::declval<Arguments>()...); }) {
    return std::type_identity<decltype(std::declval<const Function&>()(std::declval<Arguments>()...))>{};
  } else {
    return std::type_identity<NotCallable>{};
  }
}

template <class Function, class... Arguments>
struct CallResult : decltype(call_result<Function, Arguments...>()) {};

template <class Function, class... Arguments>
using ResultOf = typename CallResult<Function, Arguments...>::type;

// nvcc's host compiler gets device functions without their bodies, and stand-ins for device lambdas, so its answers
// would be wrong. By then nvcc's own front end has checked the call.
struct DeducingFunctor {
  template <class T>
  WEFT_DEVICE auto operator()(T x) const {
    return x;
  }
};

// It is a template so that each of the two compilers answers for itself.
template <class Any>
inline constexpr bool sees_device_code = !std::is_void_v<ResultOf<DeducingFunctor, Any*>>;

struct FunctorFacts {
  bool is_object = true;
  bool callable = true;
  bool gate_callable = true;
  bool gives_numbers = true;
  bool truncated = false;  // a result that is no integer would go into an int32 C
  FusionTraits traits{};
};

// What a fusion makes of an element: NotCallable or void if it cannot. A function on tiles is checked where it is
// called.
template <class Fusion, class Number>
struct Outcome : std::type_identity<Number> {};

template <class Function, class... Extras, class Number>
struct Outcome<Step<Function, by_element, Extras...>, Number>
    : CallResult<Function, Number&, const typename Extras::Number&...> {};

template <class First, class Second, class Number,
          class Between = std::remove_cvref_t<typename Outcome<First, Number>::type>>
using ChainOutcome = std::conditional_t<std::is_same_v<Between, NotCallable> || std::is_void_v<Between>,
                                        std::type_identity<NotCallable>, Outcome<Second, Between>>;

template <class First, class Second, class Number>
struct Outcome<Chain<First, Second>, Number> : ChainOutcome<First, Second, Number> {};

template <class Number, class Given>
constexpr void note_result(FunctorFacts& facts, bool& callable) {
  callable = callable && !std::is_same_v<Given, NotCallable>;
  facts.gives_numbers = facts.gives_numbers && requires { static_cast<Number>(std::declval<Given>()); };
  facts.truncated = facts.truncated || (std::is_integral_v<Number> && !std::is_integral_v<std::remove_cvref_t<Given>>);
}

template <class Function, class ValueC, bool Called>
constexpr FunctorFacts functor_facts() {
  if constexpr (std::is_function_v<Function>) {
    return {.is_object = false};
  } else {
    using Fusion = decltype(as_fusion(std::declval<const Function&>()));
    using Number = std::conditional_t<std::is_same_v<ValueC, std::int32_t>, std::int32_t, float>;
    FunctorFacts facts{.traits = Fusion::traits};
    if constexpr (Called && sees_device_code<Fusion>) {
      if constexpr (is_gated<Fusion>) {
        note_result<Number, typename Outcome<decltype(Fusion::first), Number>::type>(facts, facts.callable);
        note_result<Number, ResultOf<decltype(Fusion::gate), Number&, const Number&>>(facts, facts.gate_callable);
        note_result<Number, typename Outcome<decltype(Fusion::second), Number>::type>(facts, facts.callable);
      } else {
        note_result<Number, typename Outcome<Fusion, Number>::type>(facts, facts.callable);
      }
    }
    return facts;
  }
}

// `listed` is for grouped_gemm.
template <int Reported = no_rule>
constexpr BrokenRule functor_rules(const FunctorFacts& facts, bool listed) {
  WEFT_RULE(facts.is_object, "the epilogue must be an object with an operator(), not a function");
  WEFT_RULE(facts.callable,
            "the epilogue's functor needs a const operator() that takes an element of C, as a float or for an int32 C "
            "as an int32, and then one value for each tensor that fuse was given");
  WEFT_RULE(facts.gate_callable, "the epilogue's gate needs a const operator() that takes two numbers");
  WEFT_RULE(facts.gives_numbers, "the epilogue's functor must return a number");
  WEFT_RULE(!facts.truncated, "the epilogue must give integers for an int32 C");
  WEFT_RULE(!listed || facts.traits.sources() == 1, "the epilogue cannot be gated in grouped_gemm");
  WEFT_RULE(!listed || (facts.traits.only_scalars && !facts.traits.on_tiles),
            "the epilogue takes only scalars in grouped_gemm, whose products differ in their extents, and no on_tiles");
  WEFT_RULE(facts.traits.sources() * facts.traits.columns <= 256,
            "behind a gate, the Columns of on_tiles are at most 128");
  return {};
}

}  // namespace weft::detail
