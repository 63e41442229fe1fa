// The view types and the epilogue of one GEMM call, as a run-time value.
#pragma once

#include <array>
#include <cstddef>
#include <cstdint>
#include <optional>
#include <string>
#include <string_view>
#include <type_traits>

#include <weft/core/elements.hpp>
#include <weft/core/interface/status.hpp>
#include <weft/formats/quantised/quantisation.hpp>

#include "support/operations/grammar.hpp"

namespace weft::support {

// How an operand lies in memory. Only B can be packed, or lie by columns with block scales, which A then has too.
enum class Storage : std::uint8_t { row, col, packed, blocks };

struct Signature {
  Element input = Element::bf16;
  Element output = Element::bf16;
  Storage a = Storage::row;
  Storage b = Storage::col;
  Storage c = Storage::row;
  Variant variant = Variant::plain;
  std::optional<Quantisation> quantisation{};  // of B, which is then packed

  friend bool operator==(const Signature&, const Signature&) = default;
};

// Calls `function` with a value of the C++ type that `element` stands for.
template <class Function>
decltype(auto) visit(Element element, Function function) {
  if (element == Element::bf16) return function(bf16{});
  if (element == Element::f16) return function(f16{});
  if (element == Element::e4m3) return function(e4m3{});
  if (element == Element::e5m2) return function(e5m2{});
  if (element == Element::e4m3_fnuz) return function(e4m3_fnuz{});
  if (element == Element::e5m2_fnuz) return function(e5m2_fnuz{});
  if (element == Element::int8) return function(std::int8_t{});
  if (element == Element::int32) return function(std::int32_t{});
  if (element == Element::f64) return function(double{});
  return function(float{});
}

template <class T>
Element element_of() {
  int index = 0;
  while (!visit(static_cast<Element>(index), [](auto value) { return std::is_same_v<decltype(value), T>; })) ++index;
  return static_cast<Element>(index);
}

inline std::size_t size_of(Element element) {
  return visit(element, [](auto value) { return sizeof value; });
}

constexpr bool is_16_bit(Element element) { return element == Element::bf16 || element == Element::f16; }
constexpr bool is_fnuz(Element element) { return element == Element::e4m3_fnuz || element == Element::e5m2_fnuz; }
constexpr bool is_fp8(Element element) {
  return element == Element::e4m3 || element == Element::e5m2 || is_fnuz(element);
}

constexpr bool is_nonlinear(Variant variant) { return variant == Variant::bias_gelu || variant == Variant::swiglu; }
constexpr bool is_scaled(Variant variant) {
  return variant == Variant::tensor_scales || variant == Variant::vector_scales;
}
constexpr bool has_epilogue(Variant variant) { return rule_of(variant).option == "--epilogue"; }
constexpr bool is_grouped(Variant variant) { return variant == Variant::experts || variant == Variant::list; }

constexpr std::string_view name_of(Element element) { return rule_of(element).name; }
constexpr std::string_view name_of(Variant variant) { return rule_of(variant).name; }

constexpr std::string_view name_of(Storage storage) {
  constexpr std::array names{"row", "col", "packed", "blocks"};
  return names.at(static_cast<std::size_t>(storage));
}

inline constexpr Quantisation mxfp4_codes{Codes::e2m1, 32};
inline constexpr Quantisation nvfp4_codes{Codes::e2m1, 16};

// Such as "int4", or "mxfp4".
constexpr std::string_view name_of_codes(const Quantisation& quantisation) {
  constexpr std::array names{"int4", "int8", "e4m3", "mxfp4"};
  return quantisation == nvfp4_codes ? "nvfp4" : names.at(static_cast<std::size_t>(quantisation.codes));
}

// Such as "int4g128", or "int8g0z" for a scale and a zero point for each column.
inline std::string name_of(const Quantisation& quantisation) {
  std::string name(name_of_codes(quantisation));
  if (quantisation.codes == Codes::e2m1) return name;
  return name + detail::text("g", quantisation.group_size, quantisation.zero_points ? "z" : "");
}

// As CMake's WEFT_OPERATIONS spells it, and fit for a test's name: "bf16_bf16_row_col_row_swiglu".
inline std::string name_of(const Signature& signature) {
  std::string name(name_of(signature.input));
  const std::string b = signature.quantisation ? name_of(*signature.quantisation) : std::string(name_of(signature.b));
  for (const auto part : {name_of(signature.output), name_of(signature.a), std::string_view(b), name_of(signature.c)}) {
    name.append("_").append(part);
  }
  if (signature.variant != Variant::plain) name.append("_").append(name_of(signature.variant));
  return name;
}

}  // namespace weft::support
