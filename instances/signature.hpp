// The view types of one GEMM call, as a run-time value.
#pragma once

#include <cstddef>
#include <cstdint>
#include <string>
#include <string_view>

#include <weft/core/elements.hpp>

namespace weft::catalog {

enum class Element : std::uint8_t { bf16, f16, f32 };

// How an operand lies in memory. Only B can be packed.
enum class Storage : std::uint8_t { row, col, packed };

struct Signature {
  Element input = Element::bf16;
  Element output = Element::bf16;
  Storage a = Storage::row;
  Storage b = Storage::col;
  Storage c = Storage::row;

  friend bool operator==(const Signature&, const Signature&) = default;
};

// Calls `function` with a value of the C++ type that `element` stands for.
template <class Function>
decltype(auto) visit(Element element, Function function) {
  if (element == Element::bf16) return function(bf16{});
  if (element == Element::f16) return function(f16{});
  return function(float{});
}

inline std::size_t size_of(Element element) {
  return visit(element, [](auto value) { return sizeof value; });
}

constexpr std::string_view name_of(Element element) {
  if (element == Element::bf16) return "bf16";
  return element == Element::f16 ? "f16" : "float";
}

constexpr std::string_view name_of(Storage storage) {
  if (storage == Storage::row) return "row";
  return storage == Storage::col ? "col" : "packed";
}

// As CMake's WEFT_OPERATIONS spells it, and fit for a test's name: "bf16_bf16_row_col_row".
inline std::string name_of(const Signature& signature) {
  std::string name(name_of(signature.input));
  for (const auto part :
       {name_of(signature.output), name_of(signature.a), name_of(signature.b), name_of(signature.c)}) {
    name.append("_").append(part);
  }
  return name;
}

}  // namespace weft::catalog
