// The kernels that the front door compiles for a call. Each costs every caller time to compile, so the lists are short.
#pragma once

#include <initializer_list>

#include <weft/grid/resolve.hpp>

namespace weft::detail {

// What a call's types and the build's flags say.
struct ListFacts {
  OperandFacts operands;
  bool k_contiguous;  // in both A and B
  bool sm80;
  bool sm90;
};

class InstanceList {
 public:
  constexpr explicit InstanceList(const ListFacts& facts) : operands_(facts.operands) {
    const bool plain = operands_.a_plain && (operands_.b_plain || operands_.b_packed);
    if (facts.sm90 && plain) add_hopper(facts);
    if (facts.sm80 && plain) add_ampere();
    add_fallbacks();
  }

  [[nodiscard]] constexpr int size() const { return size_; }
  constexpr Config operator[](int i) const { return configs_[i]; }

 private:
  static constexpr Staging shared = Staging::shared;
  static constexpr Staging direct = Staging::direct;

  constexpr void add_hopper(const ListFacts& facts) {
    if (operands_.b_packed) {
      add(Target::sm90, {{.tile = {256, 128, 64}}, {.tile = {128, 128, 64}}, {.tile = {16, 64, 128}}});
      return;
    }
    add(Target::sm90, {{.tile = {128, 256, 64}}, {.tile = {128, 128, 64}}, {.tile = {16, 64, 128}}});
    if (facts.k_contiguous) {
      add(Target::sm90, {{.tile = {8, 32, 256}, .b_staging = direct, .warps = {1, 1, 8}, .a_staging = direct}});
    }
  }

  constexpr void add_ampere() {
    if (operands_.b_packed) {
      add(Target::sm80, {{.tile = {128, 128, 32}}, {.tile = {16, 32, 256}, .warps = {1, 1, 8}}});
      return;
    }
    add(Target::sm80, {{.tile = {128, 128, 32}, .warps = {2, 2, 1}},
                       {.tile = {32, 64, 64}},
                       {.tile = {16, 32, 256}, .b_staging = direct, .warps = {1, 1, 8}}});
  }

  // These take any problem, in any build for sm80 or later.
  constexpr void add_fallbacks() {
    add(Target::sm80, {{.tile = {64, 64, 32}, .b_staging = direct, .ring = 2, .alignment = 2},
                       {.tile = {128, 128, 32}, .b_staging = shared, .stages = 3, .alignment = 2}});
  }

  constexpr void add(Target target, std::initializer_list<Config> configs) {
    for (const Config& config : configs) configs_[size_++] = resolve(config, operands_, target);
  }

  OperandFacts operands_;
  Array<Config, 64> configs_{};
  int size_ = 0;
};

}  // namespace weft::detail
