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

template <int I, class... Values>
using ValueAt = decltype(get<I>(std::declval<Tuple<std::remove_cvref_t<Values>...>>()));

// A chain deduces its result, so asking it would be an error if a link cannot be called. The links are asked instead.
template <class First, class Second, int... Early, int... Late, class Number, class... Values>
struct CallResult<Chained<First, Second, Indices<Early...>, Indices<Late...>>, Number, Values...> {
  using Between = ResultOf<First, std::remove_cvref_t<Number>&, ValueAt<Early, Values...>...>;
  // NOLINTNEXTLINE(readability-identifier-naming): it is std::type_identity's name
  using type = typename std::conditional_t<
      std::is_same_v<Between, NotCallable> || std::is_void_v<Between>, std::type_identity<NotCallable>,
      CallResult<Second, Between, ValueAt<int{sizeof...(Early)} + Late, Values...>...>>::type;
};

struct FunctorFacts {
  bool is_object = true;
  bool callable = true;
  bool gate_callable = true;
  bool gives_numbers = true;
  bool truncated = false;  // a result that is no integer would go into an int32 C
  bool gated = false;
  bool only_scalars = true;
};

template <class Number, class Given>
constexpr void note_result(FunctorFacts& facts, bool& callable) {
  callable = !std::is_same_v<Given, NotCallable>;
  facts.gives_numbers = facts.gives_numbers && requires { static_cast<Number>(std::declval<Given>()); };
  facts.truncated = facts.truncated || (std::is_integral_v<Number> && !std::is_integral_v<std::remove_cvref_t<Given>>);
}

template <class Fusion, class Number, bool Called, class Sequence, class... Extras>
constexpr FunctorFacts fusion_facts(const TupleItems<Sequence, Extras...>*) {
  FunctorFacts facts{.gated = is_gated<Fusion>, .only_scalars = (... && (!Extras::by_row && !Extras::by_column))};
  if constexpr (Called && sees_device_code<Fusion>) {
    using Given = ResultOf<decltype(Fusion::function), Number&, const typename Extras::Number&...>;
    note_result<Number, Given>(facts, facts.callable);
    if constexpr (is_gated<Fusion>) {
      note_result<Number, ResultOf<decltype(Fusion::gate), Number&, const Number&>>(facts, facts.gate_callable);
    }
  }
  return facts;
}

template <class Function, class ValueC, bool Called>
constexpr FunctorFacts functor_facts() {
  if constexpr (std::is_function_v<Function>) {
    return {.is_object = false};
  } else {
    using Fusion = decltype(as_fused(std::declval<const Function&>()));
    using Number = std::conditional_t<std::is_same_v<ValueC, std::int32_t>, std::int32_t, float>;
    return fusion_facts<Fusion, Number, Called>(static_cast<const decltype(Fusion::extras)*>(nullptr));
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
  WEFT_RULE(!listed || !facts.gated, "the epilogue cannot be gated in grouped_gemm");
  WEFT_RULE(!listed || facts.only_scalars,
            "the epilogue takes only scalars in grouped_gemm, whose products differ in their extents");
  return {};
}

}  // namespace weft::detail
