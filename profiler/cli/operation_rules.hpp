// What the command line asks of the grammar of operations.
#pragma once

#include <algorithm>
#include <cstddef>
#include <iterator>
#include <map>
#include <sstream>
#include <string>
#include <string_view>
#include <vector>

#include "support/operations/signature.hpp"

namespace weft::profiler {

inline std::vector<std::string> words_of(std::string_view list) {
  std::istringstream words{std::string(list)};
  return {std::istream_iterator<std::string>(words), {}};
}

inline bool has_word(std::string_view list, std::string_view word) {
  const std::vector<std::string> words = words_of(list);
  return std::ranges::find(words, word) != words.end();
}

inline bool excludes(support::Variant variant, std::string_view word) {
  return has_word(rule_of(variant).excludes, word);
}

// The elements that `wanted` accepts, by name.
template <class Predicate>
std::map<std::string, support::Element> elements_where(Predicate wanted) {
  std::map<std::string, support::Element> elements;
  for (std::size_t i = 0; i < std::size(support::element_rules); ++i) {
    const support::ElementRule& rule = support::element_rules[i];
    if (wanted(rule)) elements.emplace(rule.name, static_cast<support::Element>(i));
  }
  return elements;
}

inline std::map<std::string, support::Element> input_types() {
  return elements_where([](const support::ElementRule& rule) { return !rule.outputs.empty(); });
}

inline std::map<std::string, support::Element> output_types() {
  return elements_where([](const support::ElementRule& output) {
    return std::ranges::any_of(support::element_rules,
                               [&](const auto& input) { return has_word(input.outputs, output.name); });
  });
}

// By the value that --epilogue takes.
inline std::map<std::string, support::Variant> epilogues() {
  std::map<std::string, support::Variant> variants;
  for (std::size_t i = 0; i < std::size(support::variant_rules); ++i) {
    const auto variant = static_cast<support::Variant>(i);
    std::string name(name_of(variant));
    std::ranges::replace(name, '_', '-');
    if (has_epilogue(variant)) variants.emplace(name, variant);
  }
  return variants;
}

inline std::map<std::string, int> group_sizes() {
  std::map<std::string, int> sizes;
  for (const std::string& size : words_of(support::group_sizes)) sizes.emplace(size, std::stoi(size));
  return sizes;
}

inline support::Element default_output(const support::Signature& signature) {
  std::vector<std::string> outputs = words_of(rule_of(signature.input).outputs);
  std::erase_if(outputs, [&](const std::string& output) { return excludes(signature.variant, output); });
  return outputs.empty() ? signature.input : output_types().at(outputs.front());
}

}  // namespace weft::profiler
