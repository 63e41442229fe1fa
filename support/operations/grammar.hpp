// The grammar of operation names: <input>_<output>_<A>_<B>_<C>[_<variant>], such as bf16_bf16_row_col_row_swiglu.
//
// These tables are the only statement of the words and of which go together. cmake/OperationNames.cmake reads them
// from this file for the build and for script/run, so a row keeps to one line and every field is a string. A list is
// words with spaces between them.
#pragma once

#include <cstddef>
#include <cstdint>
#include <string_view>

namespace weft::support {

enum class Element : std::uint8_t { bf16, f16, f32, e4m3, e5m2, e4m3_fnuz, e5m2_fnuz, int8, int32, f64 };

struct ElementRule {
  std::string_view name;
  // The types of C that go with this type of A and B. The default is the first that the variant allows.
  std::string_view outputs{};
  // The codes to which a B may be quantised beside an A of this type, and `blocks` if both may have block scales.
  std::string_view codes{};
  // Where only some GPUs multiply this type, the target that stands for them.
  std::string_view target{};
};

// In the order of Element.
inline constexpr ElementRule element_rules[] = {
    {.name = "bf16", .outputs = "bf16 float", .codes = "int4 int8 e4m3 mxfp4 nvfp4"},
    {.name = "f16", .outputs = "f16 float", .codes = "int4 int8 e4m3 mxfp4 nvfp4"},
    {.name = "float", .outputs = "float"},
    {.name = "e4m3", .outputs = "bf16 f16 float", .codes = "int4 mxfp4 blocks", .target = "sm90"},
    {.name = "e5m2", .outputs = "bf16 f16 float", .target = "sm90"},
    {.name = "e4m3_fnuz", .outputs = "bf16 f16 float", .codes = "int4 blocks", .target = "gfx942"},
    {.name = "e5m2_fnuz", .outputs = "bf16 f16 float", .target = "gfx942"},
    {.name = "int8", .outputs = "int32 bf16 f16 float"},
    {.name = "int32"},
    {.name = "double", .outputs = "double"},
};

// What a call does beyond one plain product. Operands tells what each reads.
enum class Variant : std::uint8_t {
  plain,
  bias_gelu,
  swiglu,
  tensor_scales,
  vector_scales,
  batched,
  experts,
  list,
  conv
};

struct VariantRule {
  std::string_view name;
  // The profiler's option that asks for it. The value of --epilogue is the name, with dashes for underscores.
  std::string_view option{};
  // What it does not go with: `int32` or `double` as C's type, `col` as the layout of A or C, or a `quantised` B.
  std::string_view excludes{};
};

// In the order of Variant. Where two options are given, as --list is with --experts, the later row holds.
inline constexpr VariantRule variant_rules[] = {
    {.name = "plain"},
    {.name = "bias_gelu", .option = "--epilogue", .excludes = "int32 double"},
    {.name = "swiglu", .option = "--epilogue", .excludes = "int32 double"},
    {.name = "tensor_scales", .option = "--epilogue", .excludes = "int32 double"},
    {.name = "vector_scales", .option = "--epilogue", .excludes = "int32 double"},
    {.name = "batched", .option = "--batch"},
    {.name = "experts", .option = "--experts", .excludes = "col"},
    {.name = "list", .option = "--list", .excludes = "col quantised"},
    {.name = "conv", .option = "--conv", .excludes = "col quantised"},
};

// A quantised B is spelt <codes>g<group size>, with a z after it if it has zero points. mxfp4 and
// nvfp4 stand alone.
inline constexpr std::string_view group_sizes = "0 32 64 128";

constexpr const ElementRule& rule_of(Element element) { return element_rules[static_cast<std::size_t>(element)]; }
constexpr const VariantRule& rule_of(Variant variant) { return variant_rules[static_cast<std::size_t>(variant)]; }

}  // namespace weft::support
