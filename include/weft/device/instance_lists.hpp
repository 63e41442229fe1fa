// The kernels that the front door compiles for a call. Each costs every caller time to compile, so the lists are short.
#pragma once

#include <initializer_list>

#include <weft/grid/resolve.hpp>

namespace weft::detail {

// What a call's types and the build's flags say.
struct ListFacts {
  OperandFacts operands;
  bool a_along_k;  // contiguous along K
  bool b_along_k;
  bool sm80;
  bool sm90;
};

class InstanceList {
 public:
  constexpr explicit InstanceList(const ListFacts& facts) : operands_(facts.operands) {
    const bool plain = operands_.a_plain && (operands_.b_plain || operands_.b_packed);
    const bool along_k = facts.a_along_k && facts.b_along_k;
    if (facts.sm90 && plain) operands_.b_packed ? add_hopper_packed() : add_hopper();
    if (facts.sm80 && plain) operands_.b_packed ? add_ampere_packed() : add_ampere();
    for (const Target target : {Target::sm90, Target::sm80}) {
      if (!(target == Target::sm90 ? facts.sm90 : facts.sm80)) continue;
      if (along_k && plain) operands_.b_packed ? add_decode_packed(target) : add_decode(target);
      add_shared_fallback(target, along_k && plain && !operands_.b_packed && operands_.c_row_major);
    }
    if (for_amd && plain) add_cdna(facts);
    if (for_amd) add_cdna_fallback();
    add_direct_fallback();
  }

  [[nodiscard]] constexpr int size() const { return size_; }
  constexpr Config operator[](int i) const { return configs_[i]; }

 private:
  static constexpr Staging shared = Staging::shared;
  static constexpr Staging direct = Staging::direct;
  static constexpr MainLoop multistage = MainLoop::multistage;

  // Sizes that are not powers of two fill the chip where the others leave a partial round, or fit an odd M.
  // A warp stores whole lines of C by itself only if they run along the tile's wider side.
  constexpr void add_hopper() {
    add(Target::sm90, {{.tile = operands_.c_row_major ? Shape{128, 256, 64} : Shape{256, 128, 64}},
                       {.tile = {128, 160, 64}},
                       {.tile = {144, 128, 64}},
                       {.tile = {128, 128, 64}},
                       {.tile = {128, 96, 64}},
                       {.tile = {96, 128, 64}},
                       {.tile = {64, 128, 64}},
                       {.tile = {64, 64, 128}},
                       {.tile = {16, 64, 128}, .resident_blocks = 2}});
  }

  constexpr void add_hopper_packed() {
    add(Target::sm90, {{.tile = {256, 128, 64}, .ring = 4},
                       {.tile = {128, 128, 64}},
                       {.tile = {64, 64, 128}, .stages = 4},
                       {.tile = {32, 64, 256}, .stages = 3, .warps = {1, 4, 2}},
                       {.tile = {32, 64, 128}, .stages = 4, .ring = 4, .resident_blocks = 2}});
  }

  // The first needs 144 KB, so GPUs with less step down to the second.
  constexpr void add_ampere() {
    add(Target::sm80, {{.tile = {128, 256, 64}, .stages = 3, .warps = {2, 4, 1}},
                       {.tile = {128, 128, 64}, .warps = {2, 4, 1}},
                       {.tile = {64, 64, 64}, .warps = {2, 2, 1}}});
  }

  constexpr void add_ampere_packed() {
    add(Target::sm80, {{.tile = {128, 128, 64}, .ring = 2, .warps = {2, 4, 1}}, {.tile = {32, 64, 128}, .ring = 3}});
  }

  // Two stages must fit in 64 KB. A direct B leaves all of that to A, so its tiles can be twice as deep.
  constexpr void add_cdna(const ListFacts& facts) {
    if (!operands_.b_packed) {
      add(Target::gfx90a, {{.tile = {256, 128, 32}},
                           {.tile = {128, 128, 64}, .instruction = Instruction::mfma_32x32},
                           {.tile = {64, 64, 64}, .resident_blocks = 2}});
    }
    if (!facts.b_along_k) return;
    add(Target::gfx90a, {{.tile = {128, 128, 64}, .b_staging = direct, .ring = 2},
                         {.tile = {32, 64, 128}, .b_staging = direct, .ring = 3, .resident_blocks = 2}});
    if (!facts.a_along_k) return;
    add(Target::gfx90a,
        {{.tile = {16, 16, 256}, .b_staging = direct, .ring = 4, .a_staging = direct, .resident_blocks = 2}});
  }

  // The same kernel needs more registers on sm80.
  static constexpr int unspilled(Target target, int blocks) { return target == Target::sm90 ? blocks : blocks - 1; }

  // With few rows the only cost is reading B, so these give B to every warp's ring and split K over the warps.
  constexpr void add_decode(Target target) {
    add(target, {{.tile = {8, 16, 512},
                  .b_staging = direct,
                  .ring = 2,
                  .warps = {1, 1, 8},
                  .a_staging = direct,
                  .resident_blocks = unspilled(target, 3)},
                 {.tile = {16, 16, 256},
                  .b_staging = direct,
                  .ring = 2,
                  .warps = {1, 1, 4},
                  .a_staging = direct,
                  .resident_blocks = unspilled(target, 4)},
                 {.tile = {32, 32, 256},
                  .b_staging = direct,
                  .stages = 4,
                  .ring = 4,
                  .warps = {1, 2, 4},
                  .main_loop = multistage}});
  }

  constexpr void add_decode_packed(Target target) {
    add(target, {{.tile = {8, 16, 512},
                  .ring = 2,
                  .warps = {1, 1, 8},
                  .a_staging = direct,
                  .resident_blocks = unspilled(target, 3)},
                 {.tile = {16, 16, 256}, .ring = 4, .warps = {1, 1, 4}, .main_loop = multistage, .resident_blocks = 3},
                 {.tile = {16, 16, 512},
                  .stages = 3,
                  .ring = 3,
                  .warps = {1, 1, 8},
                  .main_loop = multistage,
                  .resident_blocks = 2}});
  }

  // The fallbacks take any problem. The direct one also runs whatever the architecture flags.
  // The tall tile is 1.4 times as fast, but has too few registers for any layouts but a linear layer's.
  constexpr void add_shared_fallback(Target target, bool linear_layer) {
    const bool tall = target == Target::sm90 && linear_layer;
    add(target, {{.tile = {tall ? 256 : 128, 128, 64},
                  .b_staging = shared,
                  .warps = tall                     ? Shape{16, 1, 1}
                           : target == Target::sm90 ? Shape{8, 2, 1}
                                                    : Shape{4, 2, 1},
                  .first_operand = FirstOperand::a,
                  .alignment = 2}});
  }

  constexpr void add_cdna_fallback() {
    add(Target::gfx90a, {{.tile = {64, 64, 32}, .b_staging = shared, .alignment = 2}});
  }

  constexpr void add_direct_fallback() {
    add(oldest_target, {{.tile = {for_amd ? 32 : 64, 64, 32},
                         .b_staging = direct,
                         .stages = 2,
                         .ring = 2,
                         .c_staging = direct,
                         .alignment = 2}});
  }

  constexpr void add(Target target, std::initializer_list<Config> configs) {
    for (const Config& config : configs) configs_[size_++] = resolve(config, operands_, target);
  }

  OperandFacts operands_;
  Array<Config, 24> configs_{};
  int size_ = 0;
};

}  // namespace weft::detail
