// Whether the kernel can call an epilogue's functors, as epilogue/fusion/fusion.hpp says that it will.
#pragma once

#include <cstdint>
#include <type_traits>
#include <utility>

#include <weft/epilogue/fusion/gate.hpp>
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
  bool callable_on_tiles = true;
  bool gate_callable = true;
  bool gives_numbers = true;
  bool of_doubles = false;  // C is
  bool rounded = false;     // to float, for a C of double
  bool truncated = false;   // a result that is no integer would go into an int32 C
  FusionTraits traits{};
};

struct NotCallableOnTiles {};

// It asks with one layout, whichever the kernels have.
template <class Function, int Columns, class Number, class ValueC, class... Extras>
WEFT_HOST_DEVICE constexpr auto tile_result() {
  using Layout = SubtileLayout<RowsOfFourLanes<2>, max(Columns, 16), false>;
  using At = const SubtileAt<Layout, ValueC, Columns>&;
  using Tile = ResultOf<Function, RegisterTile<Number, Layout>&, At,
                        const decltype(std::declval<const Extras&>().open(
                            std::declval<At>(),
                            std::declval<decltype(std::declval<const Extras&>().start(std::declval<At>()))&>()))&...>;
  if constexpr (requires { typename std::remove_cvref_t<Tile>::Value; }) {
    return std::type_identity<typename std::remove_cvref_t<Tile>::Value>{};
  } else {
    return std::type_identity<NotCallableOnTiles>{};
  }
}

// What a fusion makes of an element: NotCallable, NotCallableOnTiles or void if it cannot.
template <class Fusion, class Number, class ValueC>
struct Outcome;

template <class Function, int Columns, class... Extras, class Number, class ValueC>
struct Outcome<Step<Function, Columns, Extras...>, Number, ValueC>
    : decltype(tile_result<Function, Columns, Number, ValueC, Extras...>()) {};

template <class Function, class... Extras, class Number, class ValueC>
struct Outcome<Step<Function, by_element, Extras...>, Number, ValueC>
    : CallResult<Function, Number&, const typename Extras::Number&...> {};

template <class Given>
inline constexpr bool ends_chain =
    std::is_same_v<Given, NotCallable> || std::is_same_v<Given, NotCallableOnTiles> || std::is_void_v<Given>;

template <class Between, class Second, class ValueC>
using Continued =
    std::conditional_t<ends_chain<Between>, std::type_identity<Between>, Outcome<Second, Between, ValueC>>;

template <class First, class Second, class Number, class ValueC>
struct Outcome<Chain<First, Second>, Number, ValueC>
    : Continued<std::remove_cvref_t<typename Outcome<First, Number, ValueC>::type>, Second, ValueC> {};

template <class Number, class Given>
constexpr void note_result(FunctorFacts& facts, bool& callable) {
  callable = callable && !std::is_same_v<Given, NotCallable>;
  facts.callable_on_tiles = facts.callable_on_tiles && !std::is_same_v<Given, NotCallableOnTiles>;
  facts.gives_numbers = facts.gives_numbers && requires { static_cast<Number>(std::declval<Given>()); };
  facts.rounded =
      facts.rounded || (std::is_same_v<Number, double> && std::is_same_v<std::remove_cvref_t<Given>, float>);
  facts.truncated = facts.truncated || (std::is_integral_v<Number> && !std::is_integral_v<std::remove_cvref_t<Given>>);
}

template <class Function, class ValueC, bool Called>
constexpr FunctorFacts functor_facts() {
  if constexpr (std::is_function_v<Function>) {
    return {.is_object = false};
  } else {
    using Fusion = decltype(as_fusion(std::declval<const Function&>()));
    using Number = NumberOf<ValueC>;
    FunctorFacts facts{.traits = Fusion::traits};
    facts.of_doubles = std::is_same_v<Number, double>;
    if constexpr (Called && sees_device_code<Fusion>) {
      if constexpr (is_gated<Fusion>) {
        note_result<Number, typename Outcome<decltype(Fusion::first), Number, ValueC>::type>(facts, facts.callable);
        note_result<Number, ResultOf<decltype(Fusion::gate), Number&, const Number&>>(facts, facts.gate_callable);
        note_result<Number, typename Outcome<decltype(Fusion::second), Number, ValueC>::type>(facts, facts.callable);
      } else {
        note_result<Number, typename Outcome<Fusion, Number, ValueC>::type>(facts, facts.callable);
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
            "the epilogue's functor needs a const operator() that takes an element of C, as a float unless C is int32 "
            "or double, and then one value for each tensor that fuse was given");
  WEFT_RULE(facts.callable_on_tiles,
            "the function of on_tiles needs a const operator() that takes a tile, its place, and one argument for each "
            "tensor, and returns a tile");
  WEFT_RULE(facts.gate_callable, "the epilogue's gate needs a const operator() that takes two numbers");
  WEFT_RULE(facts.gives_numbers, "the epilogue's functor must return a number");
  WEFT_RULE(!facts.truncated, "the epilogue must give integers for an int32 C");
  WEFT_RULE(facts.of_doubles || !facts.traits.doubles, "the epilogue's tensors can be double only if C is");
  WEFT_RULE(!facts.of_doubles || (facts.traits.by_elements() && !facts.traits.writes),
            "the epilogue of a C of double takes functors, and tensors that it reads, but no gate, on_tiles or output");
  WEFT_RULE(!facts.rounded,
            "the epilogue must give doubles for a C of double, but gives floats, as Weft's activations do");
  WEFT_RULE(!listed || facts.traits.sources() == 1, "the epilogue cannot be gated in grouped_gemm");
  WEFT_RULE(!listed || (facts.traits.only_scalars && !facts.traits.on_tiles),
            "the epilogue takes only scalars in grouped_gemm, whose products differ in their extents, and no on_tiles");
  WEFT_RULE(facts.traits.sources() * facts.traits.columns <= 256,
            "behind a gate, the Columns of on_tiles are at most 128");
  return {};
}

}  // namespace weft::detail
