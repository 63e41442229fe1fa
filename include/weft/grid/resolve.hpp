// Derives what a Config leaves open, all but the stages, which come from the shared-memory plan.
#pragma once

#include <cstdint>

#include <weft/arch/atoms.hpp>
#include <weft/block/tiled_atom.hpp>
#include <weft/core/interface/config.hpp>
#include <weft/formats/quantised/quantisation.hpp>
#include <weft/pipeline/main_loop.hpp>

namespace weft::detail {

// What the types of A, B and C decide.
struct OperandFacts {
  int element_bytes = 2;
  bool fp8 = false;
  bool b_packed = false;
  bool a_plain = false;  // so TMA can copy it
  bool b_plain = false;
  bool a_k_major = true;  // contiguous along K
  bool b_k_major = true;
  bool c_row_major = true;
  int b_ranges = 1;     // A tile has columns from so many ranges of B's, and each warp has some of each.
  int column_span = 1;  // The epilogue wants a multiple of so many of B's columns in a tile.
  int code_bits = 0;    // of a quantised B
  Quantisation quantisation{};
  std::uint32_t own_scales = 0;  // their type, as a PackedRecord numbers it, if that is not A's
  bool block_scaled = false;     // A or B
  int b_block_width = 0;         // the columns that share a scale, if B is
  bool a_by_producers = false;   // It is not plain, but the warp-specialised loop can copy it all the same.
  bool b_by_producers = false;
  bool fnuz = false;  // the encoding of fp8

  // fp8 has too few bits to carry a scale, so each run of K is scaled as it is promoted, unless fast_math lets the
  // weights be rounded.
  [[nodiscard]] constexpr bool scales_fp8() const { return fp8 && (block_scaled || code_bits > 0); }
  [[nodiscard]] constexpr bool may_round_weights() const { return fp8 && code_bits > 0 && !block_scaled && !for_amd; }

  [[nodiscard]] constexpr int b_bits() const { return code_bits > 0 ? code_bits : 8 * element_bytes; }
};

// The oldest target that multiplies these operands' fp8.
constexpr Target fp8_target_of(const OperandFacts& facts) {
  return for_amd && !facts.fnuz ? Target::gfx950 : fp8_target;
}

constexpr bool multiplies(Target target, const OperandFacts& facts) {
  return !facts.fp8 || (capabilities_of(target).fp8 && capabilities_of(target).fnuz == facts.fnuz);
}

template <class T>
constexpr void choose(T& member, T value) {
  if (member == T{}) member = value;
}

constexpr FirstOperand first_operand_for(const Config& config, OperandFacts facts) {
  if (facts.code_bits > 0) return FirstOperand::b;
  // MFMA takes either operand from anywhere, so a lane's accumulators may as well run along C's contiguous dimension.
  if (for_amd) return facts.c_row_major ? FirstOperand::a : FirstOperand::b;
  if (config.b_staging == Staging::direct) return FirstOperand::b;
  if (config.a_staging == Staging::direct && config.tile.m % MatrixAccumulator::rows == 0) return FirstOperand::a;
  const bool a_fits = config.tile.m % 64 == 0;
  const bool b_fits = config.tile.n % 64 == 0;
  // wgmma reads less shared memory for the same work if its right operand is the wider.
  if (a_fits && b_fits) return config.tile.m > config.tile.n && facts.b_ranges == 1 ? FirstOperand::b : FirstOperand::a;
  return a_fits || (!b_fits && config.tile.m % MatrixAccumulator::rows == 0) ? FirstOperand::a : FirstOperand::b;
}

// The helpers below see the tile and the warps with m along the left operand.
constexpr Shape lhs_along_m(Shape shape, const Config& config) {
  return config.first_operand == FirstOperand::a ? shape : Shape{shape.n, shape.m, shape.k};
}

constexpr Instruction instruction_for(const Config& config, OperandFacts facts) {
  if (facts.element_bytes == 8) return for_amd ? Instruction::mfma_16x16 : Instruction::mma_sync;
  if (for_amd) return config.tile.k * facts.element_bytes % 64 == 0 ? Instruction::mfma_16x16 : Instruction::mfma_32x32;
  if (facts.element_bytes == 4 && !config.fast_math) return Instruction::fma;
  // wgmma transposes only 16-bit elements, and has fewer widths for 8-bit ones.
  const bool readable = facts.element_bytes == 2 || ((facts.a_k_major || config.a_staging == Staging::direct) &&
                                                     (facts.b_k_major || config.b_staging == Staging::direct));
  const int width = lhs_along_m(config.tile, config).n;
  if (!readable || (facts.element_bytes == 1 && width > 32 && width % 16 != 0)) return Instruction::mma_sync;
  const Staging rhs_staging = config.first_operand == FirstOperand::a ? config.b_staging : config.a_staging;
  const bool fits =
      lhs_along_m(config.tile, config).m % 64 == 0 && lhs_along_m(config.warps, config).m % warps_per_warpgroup == 0;
  return capabilities_of(config.target).wgmma && rhs_staging == Staging::shared && fits ? Instruction::wgmma
                                                                                        : Instruction::mma_sync;
}

// One for each SIMD. They divide a direct B first, so that no two of them load the same part.
constexpr Shape waves_for(const Config& config, int k_bytes) {
  const int size = config.instruction == Instruction::mfma_32x32 ? 32 : 16;
  const int n = gcd(config.tile.n / size, config.b_staging == Staging::direct ? 4 : 2);
  const int m = gcd(config.tile.m / size, 4 / n);
  return {m, n, gcd(k_bytes / (1024 / size), 4 / (m * n))};
}

constexpr Shape warps_for(const Config& config, OperandFacts facts) {
  const int k_bytes = config.tile.k * facts.b_bits() / 8;
  if (for_amd) return waves_for(config, k_bytes);
  const Shape tile = lhs_along_m(config.tile, config);
  if (config.instruction == Instruction::wgmma) {
    const int groups = tile.m % 128 == 0 ? 2 : tile.m == 192 ? 3 : 1;
    return lhs_along_m({groups * warps_per_warpgroup, ceil_div(tile.n, 256), 1}, config);
  }
  if (config.instruction == Instruction::split_float) return lhs_along_m({tile.m / 16, 1, 1}, config);
  const int lhs = gcd(tile.m / MatrixAccumulator::rows, 4);
  const int rhs = gcd(tile.n / 8, tile.n > 128 ? 4 : tile.n > 64 ? 2 : 1);
  return lhs_along_m({lhs, rhs, gcd(max(k_bytes / max(64, 16 * facts.element_bytes), 1), max(4 / (lhs * rhs), 1))},
                     config);
}

// A warp can tell apart only about six batches of loads in flight, so deeper rings need to be asked for.
constexpr int ring_for(Config config, OperandFacts facts) {
  // A quantised B is converted into a ring while wgmma reads it.
  const bool converts_ahead = facts.code_bits > 0 && lag_of(config) > 0;
  if (!has_direct_feed(config)) return for_amd || converts_ahead ? 2 : 1;
  // Under fma, several lanes hold each element.
  config.ring = config.instruction == Instruction::fma ? 2 : 4;
  // Of a thread's 255 registers, the rest go to addresses, counters and the epilogue.
  constexpr int most_held_registers = 176;
  const int budget = most_held_registers / config.resident_blocks;
  while (config.ring > 2 && held_registers(config, facts.element_bytes, facts.fp8) > budget) {
    // With an odd ring of words that lanes exchange, ptxas would serialise the wgmmas.
    config.ring -= converts_ahead || (lag_of(config) > 0 && !facts.b_packed) ? 2 : 1;
  }
  return config.ring;
}

// The columns of a tile that lie together in B.
constexpr int b_run(const Config& config, const OperandFacts& facts) {
  const bool by_warps = facts.b_ranges > 1 && config.first_operand == FirstOperand::a;
  return config.tile.n / (facts.b_ranges * (by_warps ? config.warps.n : 1));
}

constexpr Config resolve(Config config, OperandFacts facts, Target default_target) {
  choose(config.target, multiplies(default_target, facts) ? default_target : fp8_target_of(facts));
  choose(config.resident_blocks, 1);
  const bool rounds_weights = config.fast_math && !config.scale_sums && facts.may_round_weights();
  config.fast_math = config.fast_math && (rounds_weights || !facts.scales_fp8());
  // A group of 16 is a single step, or half of one on AMD, and its scales multiply its codes exactly.
  config.scale_sums = (config.scale_sums || (facts.fp8 && !rounds_weights)) && facts.code_bits > 0 &&
                      facts.quantisation.group_size != 16;
  choose(config.a_staging, Staging::shared);
  choose(config.b_staging, facts.b_packed ? Staging::direct : Staging::shared);

  // A warp needs whole atoms of each range of B.
  const auto stored = [&] { return one_range_of(config, facts.b_ranges); };
  choose(config.first_operand, first_operand_for(stored(), facts));
  choose(config.instruction, instruction_for(stored(), facts));

  const Shape warps = config.warps != Shape{} ? Shape{1, 1, 1} : warps_for(stored(), facts);
  choose(config.warps.m, warps.m);
  choose(config.warps.n, warps.n);
  choose(config.warps.k, warps.k);
  choose(config.ring, ring_for(config, facts));

  const bool a_shared = config.a_staging == Staging::shared;
  const bool b_shared = config.b_staging == Staging::shared;
  // A config that would be beyond the limits of the producers gets the multistage loop.
  const bool k_major = facts.a_k_major && facts.b_k_major;
  const bool has_producers = max(max(config.tile.m, config.tile.n), k_major ? 0 : config.tile.k) <= tma_max_box &&
                             config.warps.m * config.warps.n * config.warps.k <= 4 * warps_per_warpgroup;
  const bool a_in_boxes = facts.a_plain || (facts.a_by_producers && has_producers);
  const bool b_in_boxes = (facts.b_plain || (facts.b_by_producers && has_producers) || facts.code_bits > 0) &&
                          b_run(config, facts) * facts.b_ranges == config.tile.n;
  const bool tma = capabilities_of(config.target).tma && config.alignment == tma_alignment && (a_shared || b_shared) &&
                   (!a_shared || a_in_boxes) && (!b_shared || b_in_boxes);
  choose(config.main_loop, tma ? MainLoop::warp_specialised : MainLoop::multistage);
  choose(config.c_staging, config.tile.m >= 64 && config.tile.n >= 32 ? Staging::shared : Staging::direct);
  return config;
}

// What decides a kernel's code.
constexpr Config without_schedule(Config config) {
  config.cluster = Config{}.cluster;
  config.band = 0;
  config.stream_k = false;
  config.split_k = 1;
  config.realign = false;
  // g++ 12 remembers that a member was copied from a const Shape, and then takes the config for another template
  // argument than nvcc does. The host would ask for a kernel that the device's code lacks. The cast makes it forget.
  return __builtin_bit_cast(Config, config);
}

}  // namespace weft::detail
