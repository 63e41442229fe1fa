// What the element types of A, B and C must satisfy.
#pragma once

#include <cstdint>
#include <type_traits>

#include <weft/arch/matrix_rules.hpp>
#include <weft/arch/targets.hpp>
#include <weft/grid/rules.hpp>

namespace weft::detail {

template <class T>
inline constexpr bool is_input_element = is_half<T> || is_fp8<T> || is_int8<T> || std::is_same_v<T, RealOf<T>>;

template <class A, class B, class C, int Reported = no_rule>
constexpr BrokenRule element_rules(bool block_scaled) {
  constexpr bool same_inputs = std::is_same_v<A, B>;
  constexpr bool c_like_a = std::is_same_v<C, A>;
  constexpr bool any_a = std::is_same_v<C, float> || is_fp8<C>;
  constexpr bool int32_c = std::is_same_v<C, std::int32_t>;
  WEFT_RULE(is_input_element<A>, "A's elements must be bf16, f16, float, double, std::int8_t or fp8");
  WEFT_RULE(is_input_element<B>, "B's elements must be bf16, f16, float, double, std::int8_t or fp8");
  WEFT_RULE(!block_scaled || (is_fp8<A> && is_fp8<B>),
            "A and B must be fp8 when one is block_scaled. For an A of bf16 or f16, pack weft::block_fp8 as B");
  WEFT_RULE(same_inputs || (is_fp8<A> && is_fp8<B>),
            "A and B must have the same element type, or both be fp8. A quantised B takes an A of bf16 or f16, "
            "or of fp8 if it has 4 bits, is not reordered, and its groups have at least 32 elements (64 on AMD)");
  WEFT_RULE(bytes_of<A> < 8 || c_like_a, "C's elements must be double when A and B are");
  WEFT_RULE(is_fp8<A> || is_int8<A> || any_a || c_like_a, "C's elements must be float or fp8, or have the type of A's");
  WEFT_RULE(!is_fp8<A> || any_a || is_half<C>, "C's elements must be float, bf16, f16 or fp8 when A and B are fp8");
  WEFT_RULE(!is_int8<A> || any_a || is_half<C> || int32_c,
            "C's elements must be std::int32_t, float, bf16, f16 or fp8 when A and B are int8");
  WEFT_RULE(for_amd || (!is_fnuz<A> && !is_fnuz<B>), "A and B cannot be FNUZ types on NVIDIA: use e4m3 or e5m2");
  WEFT_RULE(is_fnuz<A> == is_fnuz<B>, "A and B must both be FNUZ types, for gfx942, or both e4m3 or e5m2, for gfx950");
  return {};
}

template <class A, class B, class C>
constexpr bool check_elements() {
  return !element_rules<A, B, C>(false);
}

}  // namespace weft::detail
