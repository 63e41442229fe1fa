// A Config as C++ spells it, which is also how a tuning file does. So no spelling here may ever change.
#pragma once

#include <charconv>
#include <cstddef>
#include <string>
#include <string_view>
#include <type_traits>

#include <weft/core/interface/config.hpp>
#include <weft/core/interface/status.hpp>

namespace weft::detail {

// Calls visit(name, pointer to member) in the order of the members.
template <class Visit>
void for_each_config_member(const Visit& visit) {
  visit("tile", &Config::tile);
  visit("b_staging", &Config::b_staging);
  visit("stages", &Config::stages);
  visit("ring", &Config::ring);
  visit("target", &Config::target);
  visit("warps", &Config::warps);
  visit("a_staging", &Config::a_staging);
  visit("c_staging", &Config::c_staging);
  visit("instruction", &Config::instruction);
  visit("main_loop", &Config::main_loop);
  visit("first_operand", &Config::first_operand);
  visit("alignment", &Config::alignment);
  visit("resident_blocks", &Config::resident_blocks);
  visit("cluster", &Config::cluster);
  visit("band", &Config::band);
  visit("stream_k", &Config::stream_k);
  visit("realign", &Config::realign);
  visit("fast_math", &Config::fast_math);
  visit("scale_sums", &Config::scale_sums);
  visit("split_k", &Config::split_k);
}

// The spellings of a type that has few values, by value.
template <class T>
inline constexpr const char* spellings[] = {"false", "true"};
template <>
inline constexpr const char* spellings<Staging>[] = {"weft::Staging::automatic", "weft::Staging::shared",
                                                     "weft::Staging::direct"};
template <>
inline constexpr const char* spellings<Target>[] = {
    "weft::Target::automatic",  "weft::Target::sm80",   "weft::Target::sm90",
    "weft::Target::gfx90a",     "weft::Target::gfx942", "weft::Target::sm89",
    "weft::Target::sm90_plain", "weft::Target::sm120",  "weft::Target::gfx950"};
template <>
inline constexpr const char* spellings<Instruction>[] = {
    "weft::Instruction::automatic",  "weft::Instruction::mma_sync",   "weft::Instruction::wgmma",
    "weft::Instruction::mfma_16x16", "weft::Instruction::mfma_32x32", "weft::Instruction::fma",
    "weft::Instruction::split_float"};
template <>
inline constexpr const char* spellings<MainLoop>[] = {"weft::MainLoop::automatic", "weft::MainLoop::multistage",
                                                      "weft::MainLoop::warp_specialised"};
template <>
inline constexpr const char* spellings<FirstOperand>[] = {"weft::FirstOperand::automatic", "weft::FirstOperand::a",
                                                          "weft::FirstOperand::b"};

inline std::string spelling_of(int value) { return text(value); }
inline std::string spelling_of(Shape shape) { return text("{", shape.m, ", ", shape.n, ", ", shape.k, "}"); }
template <class T>
std::string spelling_of(T value) {
  return spellings<T>[static_cast<int>(value)];
}

// What has its default value is left out, but for the tile, so that new members change no older config's code.
inline std::string code_of(const Config& config) {
  std::string code = "weft::Config{.tile = " + spelling_of(config.tile);
  const Config usual{.tile = config.tile};
  for_each_config_member([&](const char* name, auto member) {
    if (config.*member != usual.*member) code += text(", .", name, " = ", spelling_of(config.*member));
  });
  return code + "}";
}

// Each of these takes what it reads off the front of `code`, and tells whether that was there.
inline bool take(std::string_view& code, std::string_view expected) {
  const bool found = code.starts_with(expected);
  if (found) code.remove_prefix(expected.size());
  return found;
}

inline bool take_value(std::string_view& code, int& value) {
  const auto [end, error] = std::from_chars(code.data(), code.data() + code.size(), value);
  code.remove_prefix(static_cast<std::size_t>(end - code.data()));
  return error == std::errc{};
}

inline bool take_value(std::string_view& code, Shape& shape) {
  return take(code, "{") && take_value(code, shape.m) && take(code, ", ") && take_value(code, shape.n) &&
         take(code, ", ") && take_value(code, shape.k) && take(code, "}");
}

template <class T>
bool take_value(std::string_view& code, T& value) {
  const std::string_view word = code.substr(0, code.find_first_of(",}"));
  for (int i = 0; const char* spelling : spellings<T>) {
    value = static_cast<T>(i++);
    if (word == spelling) return take(code, word);
  }
  return false;
}

// The reverse of code_of.
inline Result<Config> config_of(std::string_view code) {
  Config config;
  bool readable = take(code, "weft::Config{");
  for_each_config_member([&](const char* name, auto member) {
    if (!readable || !take(code, text(".", name, " = "))) return;
    readable = take_value(code, config.*member) && (code == "}" || take(code, ", "));
  });
  if (readable && code == "}") return config;
  return unsupported("this release cannot read it from '", std::string(code.substr(0, 40)), "' on");
}

}  // namespace weft::detail
