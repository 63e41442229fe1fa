// How a tuning file spells a problem. Files hold these keys, so they must never change.
#pragma once

#include <cstdint>
#include <string>
#include <type_traits>

#include <weft/device/call/problem.hpp>
#include <weft/formats/packed/matrix.hpp>
#include <weft/grid/resolve.hpp>

namespace weft::detail {

// As a PackedRecord numbers them. Double, which cannot be packed, comes after those.
template <class T>
inline constexpr std::uint32_t key_element = std::is_same_v<T, double> ? 10 : packed_element<T>;

// What decides a call's list of instances. The elements are numbered by key_element.
struct CallTypes {
  OperandFacts operands;
  std::uint32_t a_element;
  std::uint32_t c_element;
  bool tensors;
};

inline std::string problem_key(const CallTypes& types, const Problem& problem, const Options& options) {
  constexpr const char* elements[] = {"int32", "bf16",     "f16",      "float", "int8",  "e4m3",
                                      "e5m2",  "e4m3fnuz", "e5m2fnuz", "e8m0",  "double"};
  const OperandFacts& facts = types.operands;
  std::string key = text(elements[types.a_element], "_", elements[types.c_element]);
  key += !facts.a_plain ? "_other" : facts.a_k_major ? "_row" : "_col";
  if (facts.code_bits > 0) {
    constexpr const char* names[] = {"_int4g", "_int8g", "_e4m3g", "_e2m1g"};
    const Quantisation& quantisation = facts.quantisation;
    key += text(names[static_cast<int>(quantisation.codes)], quantisation.group_size,
                quantisation.zero_points ? "z" : "", quantisation.reordered ? "r" : "");
    if (facts.own_scales != 0) key += text("s", elements[facts.own_scales]);
  } else {
    key += facts.b_packed ? "_packed" : !facts.b_plain ? "_other" : facts.b_k_major ? "_col" : "_row";
  }
  if (facts.block_scaled) key += text("_blocks", facts.b_block_width);
  key += text(facts.c_row_major ? "_row" : "_col", facts.b_ranges > 1 ? "_gated" : "", types.tensors ? "_tensors" : "",
              problem.grouped   ? "_grouped"
              : problem.along_k ? "_along_k"
                                : "",
              options.fast_math ? "_fast" : "", options.split_float ? "_split" : "",
              options.batch_invariant ? "_invariant" : "");
  return key + text(" ", problem.products, "x", problem.m, "x", problem.n, "x", problem.k);
}

}  // namespace weft::detail
