// The kernels that the selector compiles for a call. Each costs every caller time to compile, so the lists are short.
#pragma once

#include <initializer_list>

#include <weft/grid/resolve.hpp>

namespace weft::detail {

// What a call's types and the build's flags say.
struct ListFacts {
  OperandFacts operands;
  bool any_alignment;  // the host cannot see the matrices
  bool bare;           // one product, with no tensors in its epilogue
  bool sm80;
  bool sm90;
};

// A tile's K is written as for 16-bit elements. Other types get as many bytes.
class InstanceList {
 public:
  constexpr explicit InstanceList(const ListFacts& facts) : operands_(facts.operands), bare_(facts.bare) {
    if (operands_.code_bits > 0) {
      add_quantised(facts);
      return;
    }
    if (for_amd) {
      const Target target = operands_.fp8 ? fp8_target : oldest_target;
      if (!facts.any_alignment) add_cdna(target);
      add(target, {{.tile = {64, 64, 32}, .b_staging = shared, .alignment = operands_.element_bytes}});
    }
    const bool sm90 = !for_amd && (facts.sm90 || operands_.fp8);
    const bool sm80 = facts.sm80 && !operands_.fp8;
    if (sm90 && !facts.any_alignment) add_hopper();
    if (sm80 && !facts.any_alignment) add_ampere();
    for (const Target target : {Target::sm90, Target::sm80}) {
      if (!(target == Target::sm90 ? sm90 : sm80)) continue;
      if (!facts.any_alignment) add_decode(target);
      add_shared_fallback(target);
    }
    add_direct_fallback();
  }

  [[nodiscard]] constexpr int size() const { return size_; }
  constexpr Config operator[](int i) const { return configs_[i]; }

 private:
  static constexpr Staging shared = Staging::shared;
  static constexpr Staging direct = Staging::direct;
  static constexpr MainLoop multistage = MainLoop::multistage;

  static constexpr Target sm80 = Target::sm80;
  static constexpr Target sm90 = Target::sm90;

  [[nodiscard]] constexpr bool plain() const { return operands_.a_plain && (operands_.b_plain || operands_.b_packed); }
  [[nodiscard]] constexpr bool k_major() const { return operands_.a_k_major && operands_.b_k_major; }
  [[nodiscard]] constexpr bool is_half() const { return operands_.element_bytes == 2; }
  [[nodiscard]] constexpr bool is_float() const { return operands_.element_bytes == 4; }

  constexpr void add_hopper() {
    if (is_float()) return add_float(sm90);
    if (!is_half() && !k_major()) return;
    if (!plain()) return add(sm90, {{.tile = {128, 128, 32}}});
    if (operands_.gated) return add_hopper_gated();
    if (operands_.b_packed) return add_hopper_packed();
    // A warp stores contiguous runs of C by itself only if C is contiguous along the tile's wider side.
    add(sm90,
        {{.tile = operands_.c_row_major ? Shape{128, 256, 64} : Shape{256, 128, 64}, .fast_math = operands_.fp8}});
    if (operands_.fp8) {
      // Promotion takes registers for a second 64 x 128 of accumulators. Three warpgroups hide its pauses better than
      // two.
      add(sm90, {{.tile = {256, 128, 64}, .first_operand = FirstOperand::a},
                 {.tile = {192, 128, 64}, .first_operand = FirstOperand::a},
                 {.tile = {128, 128, 64}, .fast_math = true},
                 {.tile = {128, 128, 64}},
                 {.tile = {128, 96, 64}}});
    } else {
      // Sizes that are not powers of two fill the chip where the others leave a partial wave, or fit an odd M.
      add(sm90, {{.tile = {128, 160, 64}},
                 {.tile = {144, 128, 64}},
                 {.tile = {128, 128, 64}},
                 {.tile = {128, 96, 64}},
                 {.tile = {96, 128, 64}}});
    }
    add(sm90, {{.tile = {64, 128, 64}}, {.tile = {64, 64, 128}}, {.tile = {16, 64, 128}, .resident_blocks = 2}});
    if (!is_half()) add(sm90, {{.tile = {32, 64, 128}, .resident_blocks = 2}});
  }

  constexpr void add_hopper_packed() {
    add(sm90, {{.tile = {256, 128, 64}, .ring = 4, .fast_math = operands_.fp8},
               {.tile = {128, 128, 64}},
               {.tile = {64, 64, 128}, .stages = 4},
               {.tile = {32, 64, 256}, .stages = 3, .warps = {1, 4, 2}},
               {.tile = {32, 64, 128}, .stages = 4, .ring = 4, .resident_blocks = 2}});
  }

  // A warp holds both halves, so a B that is the first operand needs twice the columns.
  constexpr void add_hopper_gated() {
    if (operands_.b_packed)
      return add(sm90, {{.tile = {operands_.fp8 ? 48 : 96, 256, 64}, .ring = 2}, {.tile = {32, 128, 64}, .ring = 4}});
    add(sm90, {{.tile = {128, 256, 64}, .fast_math = operands_.fp8},
               {.tile = {128, 128, 64}},
               {.tile = {64, 128, 64}},
               {.tile = {16, 128, 64}, .resident_blocks = 2}});
  }

  // The first needs 144 KB, so GPUs with less step down to the second.
  constexpr void add_ampere() {
    if (is_float()) return add_float(sm80);
    if (!is_half() && !k_major()) return;
    if (operands_.b_packed) {
      add(sm80, {{.tile = {128, 128, 64}, .ring = 2, .warps = {2, 4, 1}}, {.tile = {32, 64, 128}, .ring = 3}});
    } else if (!plain()) {
      add(sm80, {{.tile = {128, 128, 32}, .warps = {2, 4, 1}}});
    } else {
      add(sm80, {{.tile = {128, 256, 64}, .stages = 3, .warps = {2, 4, 1}},
                 {.tile = {128, 128, 64}, .warps = {2, 4, 1}},
                 {.tile = {64, 64, 64}, .warps = {2, 2, 1}}});
    }
  }

  // The exact ones, then tf32.
  constexpr void add_float(Target target) {
    if (!operands_.b_packed) add(target, {{.tile = {128, 128, 32}, .warps = {2, 4, 1}, .main_loop = multistage}});
    add(target, {{.tile = {16, 64, 64}, .warps = {1, 2, 4}, .main_loop = multistage}});
    if (target == sm90 && k_major() && plain() && !operands_.b_packed) {
      add(target, {{.tile = {128, 256, 64}, .fast_math = true}, {.tile = {64, 128, 64}, .fast_math = true}});
    } else {
      add(target,
          {{.tile = {128, 128, 32}, .warps = {2, 4, 1}, .instruction = Instruction::mma_sync, .fast_math = true}});
    }
  }

  // Two stages must fit in 64 KB. A direct B leaves all of that to A, so its tiles can be twice as deep.
  constexpr void add_cdna(Target target) {
    if (!is_half() && !k_major()) return;
    if (!plain()) return add(target, {{.tile = {128, 64, 32}}});
    if (!operands_.b_packed) {
      add(target, {{.tile = {256, 128, 32}},
                   {.tile = {128, 128, 64}, .instruction = Instruction::mfma_32x32},
                   {.tile = {64, 64, 64}, .resident_blocks = 2}});
    }
    if (!operands_.b_k_major) return;
    add(target, {{.tile = {128, 128, 64}, .b_staging = direct, .ring = 2},
                 {.tile = {32, 64, 128}, .b_staging = direct, .ring = 3, .resident_blocks = 2}});
    if (!operands_.a_k_major || operands_.gated) return;
    add(target, {{.tile = {16, 16, 256}, .b_staging = direct, .ring = 4, .a_staging = direct, .resident_blocks = 2}});
  }

  // With few rows, most instructions go to converting B, so those tiles scale their accumulators.
  constexpr void add_quantised(const ListFacts& facts) {
    if (for_amd) {
      add(oldest_target,
          {{.tile = {16, 128, 128}, .ring = 2, .scale_sums = true}, {.tile = {64, 128, 128}, .ring = 2}});
    }
    if (!for_amd && facts.sm90 && operands_.a_plain) add_hopper_quantised();
    if (!for_amd && (facts.sm80 || !operands_.a_plain)) {
      add(sm80, {{.tile = {16, 32, 512}, .ring = 2, .warps = {1, 1, 4}, .scale_sums = true},
                 {.tile = {64, 128, 64}, .ring = 2, .warps = {1, 4, 1}}});
    }
    for (const Staging staging : {shared, direct}) {
      add(oldest_target, {{.tile = {for_amd ? 16 : 32, for_amd ? 128 : 64, for_amd ? 128 : 64},
                           .b_staging = staging,
                           .stages = 2,
                           .ring = 2,
                           .warps = for_amd ? Shape{1, 4, 1} : Shape{},  // none along K, for batch_invariant
                           .c_staging = direct,
                           .alignment = operands_.element_bytes}});
    }
  }

  constexpr void add_hopper_quantised() {
    const auto narrow = [](Shape tile, Shape warps, int blocks) {
      return Config{.tile = tile, .b_staging = shared, .warps = warps, .resident_blocks = blocks, .scale_sums = true};
    };
    // A box of TMA has an outer extent of at most 256.
    if (operands_.a_k_major) {
      add(sm90, {narrow({8, 32, 1024}, {1, 1, 8}, 1), narrow({8, 32, 512}, {1, 1, 4}, 2),
                 narrow({16, 32, 512}, {1, 1, 4}, 2)});
    }
    // The scales of small groups take registers, and so do batches, tensors and wide codes.
    const bool few_scales = operands_.quantisation.group_size % 128 == 0;
    const bool light = few_scales && operands_.code_bits == 4;
    if (operands_.gated) {
      return add(sm90, {narrow({32, 128, 128}, {1, 4, 1}, 2),
                        {.tile = {64, 128, 64}, .b_staging = shared, .warps = {1, 4, 1}},
                        {.tile = {32, 128, 128}, .ring = 2, .warps = {1, 4, 2}, .scale_sums = true},
                        {.tile = {light ? 112 : 64, 256, 64}, .b_staging = shared},
                        {.tile = {64, 256, 64}, .stages = 6, .ring = light ? 6 : 2}});
    }
    add(sm90,
        {narrow({32, 128, 128}, {1, 8, 1}, bare_ && few_scales ? 2 : 1),
         {.tile = {32, 64, 256}, .b_staging = shared, .warps = {1, 4, 2}},
         {.tile = {64, 64, 256}, .b_staging = shared, .warps = {1, 4, 2}},
         {.tile = {64, 128, 128}, .b_staging = shared},
         {.tile = {128, 64, 128}, .b_staging = shared},
         {.tile = {128, 128, 128}, .b_staging = shared},
         {.tile = {32, 64, few_scales ? 1024 / operands_.code_bits : 128}, .stages = 6, .ring = 6, .warps = {1, 4, 2}},
         {.tile = {128, 128, 64}, .stages = 8, .ring = 6}});
    if (bare_) add(sm90, {{.tile = {256, 128, 64}, .ring = 4}});
    if (operands_.a_k_major) {
      add(sm90, {{.tile = {8, 32, 4096 / operands_.code_bits},
                  .stages = 3,
                  .ring = 2,
                  .warps = {1, 1, 8},
                  .main_loop = multistage,
                  .resident_blocks = bare_ && light ? 2 : 1,
                  .scale_sums = true}});
    }
  }

  // The same kernel needs more registers on sm80, for batches or tensors, and for fp8, which Hopper's mma.sync takes
  // only as f16.
  [[nodiscard]] constexpr int unspilled(Target target, int blocks) const {
    return target == sm90 && bare_ && !operands_.fp8 ? blocks : blocks - 1;
  }

  // With few rows the only cost is reading B, so these give B to every warp's ring and split K over the warps.
  constexpr void add_decode(Target target) {
    if (!plain() || !k_major() || is_float()) return;
    const auto both_direct = [&](Shape tile, int warps, int blocks) {
      return Config{.tile = tile,
                    .b_staging = direct,
                    .ring = 2,
                    .warps = {1, 1, warps},
                    .a_staging = direct,
                    .resident_blocks = unspilled(target, blocks)};
    };
    if (operands_.gated) return add(target, {both_direct({8, 32, 256}, 4, 3)});
    add(target, {both_direct({8, 16, 512}, 8, 3)});
    if (operands_.b_packed) {
      add(target,
          {{.tile = {16, 16, 256}, .ring = 4, .warps = {1, 1, 4}, .main_loop = multistage, .resident_blocks = 3},
           {.tile = {16, 16, 512},
            .stages = 3,
            .ring = 3,
            .warps = {1, 1, 8},
            .main_loop = multistage,
            .resident_blocks = 2}});
    } else {
      add(target, {both_direct({16, 16, 256}, 4, 4),
                   {.tile = {32, 32, 256},
                    .b_staging = direct,
                    .stages = 4,
                    .ring = 4,
                    .warps = {1, 2, 4},
                    .main_loop = multistage}});
    }
  }

  // The fallbacks take any problem, with batch_invariant too, so they round as mma.sync does.
  // The tall tile is 1.4 times as fast, but has too few registers for anything but a linear layer.
  constexpr void add_shared_fallback(Target target) {
    Shape tile{128, 128, is_half() ? 64 : 32};
    Shape warps{4, 2, 1};
    if (is_float() || operands_.fp8) {
      tile.m = 64;
    } else if (target == sm90 && is_half() && plain() && k_major() && !operands_.b_packed && operands_.c_row_major &&
               bare_) {
      tile.m = 256;
      warps = {16, 1, 1};
    } else if (!operands_.a_plain) {
      tile = {64, 128, 32};
    } else if (target == sm90 && (is_half() || k_major())) {
      warps = {8, 2, 1};
    }
    add(target, {{.tile = tile,
                  .b_staging = shared,
                  .warps = warps,
                  .instruction = operands_.fp8 ? Instruction::mma_sync : Instruction::automatic,
                  .first_operand = FirstOperand::a,
                  .alignment = operands_.element_bytes}});
  }

  // Unless it is for fp8, this one runs whatever the architecture flags.
  constexpr void add_direct_fallback() {
    add(operands_.fp8 ? fp8_target : oldest_target,
        {{.tile = {for_amd ? 32 : 64, 64, for_amd || is_half() ? 32 : 16},
          .b_staging = direct,
          .stages = 2,
          .ring = 2,
          .c_staging = direct,
          .instruction = operands_.fp8 && !for_amd ? Instruction::mma_sync : Instruction::automatic,
          .alignment = operands_.element_bytes}});
  }

  constexpr void add(Target target, std::initializer_list<Config> configs) {
    for (Config config : configs) {
      config.tile.k = config.tile.k * 2 / operands_.element_bytes;
      configs_[size_++] = resolve(config, operands_, target);
    }
  }

  OperandFacts operands_;
  bool bare_;
  Array<Config, 28> configs_{};
  int size_ = 0;
};

}  // namespace weft::detail
