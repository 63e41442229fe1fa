// What a Config must satisfy, in the user's terms. These rules are checked before any part of a kernel is instantiated.
#pragma once

#include <cstdint>

#include <weft/grid/element_checks.hpp>
#include <weft/grid/resolve.hpp>
#include <weft/grid/rules.hpp>
#include <weft/schedule/work.hpp>

namespace weft::detail {

struct ConfigFacts {
  OperandFacts operands{};
  int c_bytes = 4;            // of an element
  bool own_pipeline = false;  // the user's policies replace it, so its needs are not known
  bool own_epilogue = false;
};

inline constexpr int max_block_warps = 1024 / warp_size;

constexpr int warps_of(const Config& config) { return config.warps.m * config.warps.n * config.warps.k; }

constexpr bool has_producer(const Config& config, const ConfigFacts& facts) {
  return config.main_loop == MainLoop::warp_specialised && !facts.own_pipeline;
}

// Of a multiplying thread. Promotion needs a second set for one atom at a time, and scale_sums for all of them.
constexpr int accumulator_registers(const Config& config, const OperandFacts& operands) {
  const int once = config.tile.m * config.tile.n / (config.warps.m * config.warps.n * warp_size);
  const int atom = lhs_along_m(config.tile, config).n / lhs_along_m(config.warps, config).n * 16 / warp_size;
  return once + (has_wide_accumulators(config, operands.element_bytes) ? once
                 : promotes(config, operands.fp8)                      ? atom
                                                                       : 0);
}

// The most that a multiplying thread can have. A multiprocessor has four register files, each with 512 registers for a
// lane, which the warps that it holds share in steps of 8.
constexpr int available_registers(const Config& config, bool producer) {
  constexpr int files = 4;
  constexpr int in_file = 512;
  const int warps = warps_of(config);
  const int sharers = ceil_div((warps + (producer ? 1 : 0)) * config.resident_blocks, files);
  const int equal_share = min(in_file / sharers / 8 * 8, for_amd ? in_file : 255);
  if (!producer || !capabilities_of(config.target).wgmma || warps % warps_per_warpgroup != 0) return equal_share;

  // A producer that is a whole warpgroup gives the others all but a few of its own.
  constexpr int kept_by_producer = 24;
  constexpr int most_after_trade = 240;
  const int groups = warps / warps_per_warpgroup;
  const int of_block = in_file / ((groups + 1) * config.resident_blocks) / 8 * 8 * (groups + 1);
  return max(equal_share, min((of_block - kept_by_producer) / groups / 8 * 8, most_after_trade));
}

// What resolve counts on.
template <int Reported>
constexpr BrokenRule given_rules(const Config& config, const OperandFacts& operands) {
  constexpr int least = for_amd ? 16 : 8;
  constexpr int deepest = 1 << 16;
  constexpr int most_accumulators = 1 << 17;
  constexpr int most_resident_blocks = 32;
  const auto [m, n, k] = config.tile;
  const Shape warps = config.warps;
  const auto is_count = [](int count) { return count >= 0 && count <= max_block_warps; };
  WEFT_RULE(m > 0 && m % least == 0, "Config::tile.m must be a positive multiple of 8, and of 16 on AMD");
  WEFT_RULE(n > 0 && n % least == 0, "Config::tile.n must be a positive multiple of 8, and of 16 on AMD");
  WEFT_RULE(k > 0 && k <= deepest, "Config::tile.k must be from 1 to 65536: a tile is {m, n, k}");
  WEFT_RULE(n % (operands.b_ranges * least) == 0,
            "Config::tile.n counts both halves of a B whose halves the epilogue joins, so "
            "it must be a multiple of 16, and of 32 on AMD");
  WEFT_RULE(
      n % operands.column_span == 0,
      "Config::tile.n must be a multiple of the columns that the epilogue wants side by side, such as a head or a "
      "block of scales. If it joins two of B's columns, that doubles, and is at least 16 if they are neighbours");
  WEFT_RULE(std::int64_t{m} * n <= most_accumulators,
            "Config::tile has more accumulators (m x n) than a multiprocessor has registers");
  WEFT_RULE(warps.m >= 0 && warps.n >= 0 && warps.k >= 0, "Config::warps must not be negative");
  WEFT_RULE(is_count(warps.m) && is_count(warps.n) && is_count(warps.k) &&
                is_count(max(warps.m, 1) * max(warps.n, 1) * max(warps.k, 1)),
            "Config::warps asks for over 1024 threads: m x n x k is at most 32, and 16 on AMD");
  WEFT_RULE(config.ring >= 0, "Config::ring must be positive, or 0 to have it derived");
  WEFT_RULE(config.resident_blocks >= 0 && config.resident_blocks <= most_resident_blocks,
            "Config::resident_blocks must be from 1 to 32");
  WEFT_RULE(config.alignment > 0 && 16 % config.alignment == 0, "Config::alignment must be 1, 2, 4, 8 or 16 bytes");
  return {};
}

// From here on, `config` is resolved.
template <int Reported>
constexpr BrokenRule target_rules(const Config& config, const OperandFacts& operands) {
  const Instruction instruction = config.instruction;
  const bool is_float = operands.element_bytes == 4;
  WEFT_RULE(is_amd(config.target) == for_amd, "Config::target is another vendor's than this file is compiled for");
  WEFT_RULE((instruction == Instruction::mfma_16x16 || instruction == Instruction::mfma_32x32) == for_amd,
            "Config::instruction must be mfma_16x16 or mfma_32x32 on AMD, and mma_sync, wgmma or fma on NVIDIA");
  WEFT_RULE(multiplies(config.target, operands),
            "Config::target must be sm89 or later for fp8, and on AMD gfx950, or gfx942 for the FNUZ types");
  WEFT_RULE(instruction != Instruction::wgmma || capabilities_of(config.target).wgmma,
            "Config::instruction can be wgmma only for the target sm90: compile with -arch=sm_90a");
  WEFT_RULE(instruction != Instruction::fma || is_float, "Config::instruction can be fma only for float");
  WEFT_RULE(for_amd || !is_float || instruction == Instruction::fma || instruction == Instruction::split_float ||
                config.fast_math,
            "Config::instruction names the tensor cores, which take float only as tf32: set Config::fast_math");
  WEFT_RULE(
      operands.element_bytes < 8 || instruction == Instruction::mma_sync || instruction == Instruction::mfma_16x16,
      "Config::instruction must be mma_sync for double, and mfma_16x16 on AMD");
  WEFT_RULE(instruction != Instruction::split_float || (is_float && capabilities_of(config.target).wgmma),
            "Config::instruction can be split_float only for float and the target sm90: compile with -arch=sm_90a");
  return {};
}

template <int Reported>
constexpr BrokenRule packed_rules(const Config& config, const OperandFacts& operands) {
  if (!operands.b_packed) return {};
  const bool b_first = config.first_operand == FirstOperand::b;
  const int step_bytes = PackedLayouts<std::int8_t>::k;
  if (operands.code_bits == 0) {
    WEFT_RULE(config.tile.k * operands.element_bytes % step_bytes == 0,
              "Config::tile.k must be a multiple of 32 bytes for a packed B, and of 64 on AMD");
    WEFT_RULE(b_first || config.b_staging == Staging::shared || operands.b_ranges > 1 || for_amd,
              "Config::first_operand must be b for a packed B, unless Config::b_staging is shared");
    return {};
  }
  const int chunk_k = step_bytes * 8 / operands.code_bits;
  WEFT_RULE(b_first, "Config::first_operand must be b for a quantised B");
  WEFT_RULE(config.tile.k % chunk_k == 0,
            "Config::tile.k must be a multiple of 64 for an int4 B, and of 32 for 8-bit codes; on AMD, twice that");
  WEFT_RULE(config.tile.k % (config.warps.k * chunk_k) == 0,
            "Config::warps.k must divide Config::tile.k into multiples of 64 for an int4 B, and of 32 for 8-bit codes; "
            "on AMD, twice that");
  WEFT_RULE(lag_of(config) == 0 || config.ring % 2 == 0 || config.ring == 1,
            "Config::ring must be even for a quantised B under wgmma, which reads one slot while the next is made, "
            "or 1 to convert each step by itself");
  WEFT_RULE(config.instruction != Instruction::mfma_32x32, "Config::instruction must be mfma_16x16 for a quantised B");
  return {};
}

// Each warp has whole atoms, of each range of B.
template <int Reported>
constexpr BrokenRule tiling_rules(const Config& config, const OperandFacts& operands) {
  const Instruction instruction = config.instruction;
  const int first = instruction == Instruction::mfma_32x32 ? 32 : 16;
  const int second = for_amd ? first : 8;
  const bool a_first = config.first_operand == FirstOperand::a;
  const int atom_m = a_first ? first : second;
  const int atom_n = a_first ? second : first;
  const int atom_k_bytes = instruction == Instruction::fma ? 16 : instruction == Instruction::mfma_16x16 ? 64 : 32;
  const int k_bytes = config.tile.k * operands.element_bytes;
  const Shape tile = config.tile;
  const Shape warps = config.warps;
  WEFT_RULE(tile.m % atom_m == 0,
            "Config::tile.m must be a multiple of 16 when A is the MMA's first operand, and of 32 under mfma_32x32");
  WEFT_RULE(tile.n % atom_n == 0,
            "Config::tile.n must be a multiple of 16 when B is the MMA's first operand, as it is if it is direct or "
            "tile.m is no multiple of 16, and of 32 under mfma_32x32");
  WEFT_RULE(k_bytes % atom_k_bytes == 0,
            "Config::tile.k must be a multiple of 32 bytes (16 of bf16 or f16, 32 of int8 or fp8, 8 of tf32); "
            "of 16 bytes under fma, and of 64 under mfma_16x16");
  WEFT_RULE(for_amd || operands.element_bytes < 8 || tile.k % (warps.k * DoubleMma::least_k) == 0,
            "Config::tile.k must be a multiple of 16 for double, and so must a warp's share of it");
  if (instruction == Instruction::wgmma) {
    WEFT_RULE(!a_first || tile.m % 64 == 0, "Config::tile.m must be a multiple of 64 when A is wgmma's first operand");
    WEFT_RULE(a_first || tile.n % 64 == 0, "Config::tile.n must be a multiple of 64 when B is wgmma's first operand");
  }
  WEFT_RULE(tile.m % (warps.m * atom_m) == 0,
            "Config::warps.m must divide Config::tile.m into multiples of 16, or of 8 when B is the first operand on "
            "NVIDIA, or of 32 under mfma_32x32");
  WEFT_RULE(tile.n % (warps.n * atom_n) == 0,
            "Config::warps.n must divide Config::tile.n into multiples of 16, or of 8 when A is the first operand on "
            "NVIDIA, or of 32 under mfma_32x32");
  WEFT_RULE(tile.n % (operands.b_ranges * warps.n * atom_n) == 0,
            "Config::warps.n must divide each half of Config::tile.n into multiples of 16, or of 8 when A is "
            "the first operand on NVIDIA, or of 32 under mfma_32x32");
  WEFT_RULE(k_bytes % (warps.k * atom_k_bytes) == 0,
            "Config::warps.k must divide Config::tile.k into multiples of 32 bytes; of 16 under fma, and of 64 under "
            "mfma_16x16");
  return {};
}

template <int Reported>
constexpr BrokenRule wgmma_rules(const Config& config, const OperandFacts& operands) {
  if (config.instruction != Instruction::wgmma) return {};
  const bool a_first = config.first_operand == FirstOperand::a;
  const bool a_shared = config.a_staging == Staging::shared;
  const bool b_shared = config.b_staging == Staging::shared;
  const int width = lhs_along_m(config.tile, config).n / lhs_along_m(config.warps, config).n;
  WEFT_RULE(a_first ? b_shared : a_shared,
            "Config::instruction is wgmma, which takes only its first operand from registers: Config::first_operand "
            "must name the direct operand, and the other one must be shared");
  WEFT_RULE(operands.element_bytes == 2 || ((!a_shared || operands.a_k_major) && (!b_shared || operands.b_k_major)),
            "Config::instruction is wgmma, which takes 8-bit and float operands only as a row-major A and a "
            "column-major B");
  WEFT_RULE(lhs_along_m(config.warps, config).m % warps_per_warpgroup == 0,
            "Config::warps must have a multiple of 4 along wgmma's first operand: m for A, and n for B");
  WEFT_RULE(width <= 256,
            "Config::warps must leave a warp at most 256 of Config::tile along wgmma's second operand: n for B, and m "
            "for A");
  WEFT_RULE(operands.element_bytes > 1 || operands.fp8 || width <= 32 || width % 16 == 0,
            "Config::tile and Config::warps must leave a warp 8, 24 or a multiple of 16 along an int8 wgmma's second "
            "operand: n for B, and m for A");
  WEFT_RULE(config.ring > 1 || !has_direct_feed(config),
            "Config::ring must be at least 2 under wgmma, which keeps one slot busy");

  const bool has_k_panels =
      (a_shared && operands.a_k_major) || (b_shared && operands.b_k_major && operands.code_bits == 0);
  const int panel = gcd(config.tile.k, 128 / operands.element_bytes);
  const int share = config.tile.k / config.warps.k;
  WEFT_RULE(!has_k_panels || share % panel == 0 || panel % share == 0,
            "Config::warps.k must divide Config::tile.k into powers of two or multiples of 128 bytes under wgmma");
  return {};
}

template <int Reported>
constexpr BrokenRule split_float_rules(const Config& config) {
  if (config.instruction != Instruction::split_float) return {};
  const Shape tile = lhs_along_m(config.tile, config);
  WEFT_RULE((tile.m == 64 || tile.m == 128) && (tile.n == 64 || tile.n == 128) && tile.k == 32,
            "Config::tile must be 64 or 128 along m and n, and 32 along k, under split_float");
  WEFT_RULE(!has_direct_feed(config), "Config::a_staging and Config::b_staging must be shared under split_float");
  WEFT_RULE((lhs_along_m(config.warps, config) == Shape{tile.m / 16, 1, 1}),
            "Config::warps must give each warp 16 rows of the first operand under split_float: leave it out");
  return {};
}

// A shared tile is made of 8 rows of 16 bytes at a time, and is contiguous along the same dimension as its matrix.
template <int Reported>
constexpr BrokenRule shared_tile_rules(const Config& config, const OperandFacts& operands) {
  const bool a_transposed = config.a_staging == Staging::shared && !operands.a_k_major;
  const bool b_transposed = config.b_staging == Staging::shared && !operands.b_k_major;
  WEFT_RULE(!a_transposed || config.tile.m * operands.element_bytes % 16 == 0,
            "Config::tile.m must be a multiple of 16 for a column-major A of 8 bits");
  WEFT_RULE(!b_transposed || b_run(config, operands) * operands.element_bytes % 16 == 0,
            "Config::tile.n must be a multiple of 16 for a row-major B of 8 bits, and so must a warp's share of each "
            "half if the epilogue joins B's halves");
  WEFT_RULE((!a_transposed && !b_transposed) || config.tile.k % 8 == 0,
            "Config::tile.k must be a multiple of 8 for a column-major A or a row-major B");
  return {};
}

template <int Reported>
constexpr BrokenRule tma_rules(const Config& config, const ConfigFacts& facts) {
  if (config.main_loop != MainLoop::warp_specialised) return {};
  const OperandFacts& operands = facts.operands;
  const bool copies_a = config.a_staging == Staging::shared;
  const bool copies_b = config.b_staging == Staging::shared && operands.code_bits == 0;
  WEFT_RULE(capabilities_of(config.target).tma,
            "Config::main_loop can be warp_specialised only for the targets sm90, sm90_plain and sm120");
  WEFT_RULE(copies_a || config.b_staging == Staging::shared || facts.own_pipeline,
            "Config::main_loop must be multistage when both operands are direct");
  WEFT_RULE((!copies_a || operands.a_plain || operands.a_by_producers) &&
                (!copies_b || operands.b_plain || operands.b_by_producers),
            "Config::main_loop must be multistage for this shared operand: it is packed, element-wise, or a tensor "
            "that the producers cannot copy");
  WEFT_RULE(!copies_a || !operands.a_k_major || config.tile.m <= tma_max_box,
            "Config::tile.m is at most 256 where TMA copies a row-major A: lower it, or set Config::main_loop to "
            "multistage");
  WEFT_RULE(!copies_b || !operands.b_k_major || config.tile.n <= tma_max_box,
            "Config::tile.n is at most 256 where TMA copies a column-major B: lower it, or set Config::main_loop to "
            "multistage");
  WEFT_RULE(((!copies_a || operands.a_k_major) && (!copies_b || operands.b_k_major)) || config.tile.k <= tma_max_box,
            "Config::tile.k is at most 256 where TMA copies a column-major A or a row-major B: lower it, or set "
            "Config::main_loop to multistage");
  return {};
}

// The plan checks the size of shared memory.
template <int Reported>
constexpr BrokenRule resource_rules(const Config& config, const ConfigFacts& facts) {
  constexpr int most_stages = 32;
  const bool producer = has_producer(config, facts);
  const int least_stages = facts.own_pipeline ? 1 : producer ? 2 : 2 + lag_of(config);
  WEFT_RULE(config.stages <= 0 || (config.stages >= least_stages && config.stages <= most_stages),
            "Config::stages must be from 2 to 32, and at least 3 for the multistage main loop under wgmma");
  WEFT_RULE(warps_of(config) + (producer ? 1 : 0) <= max_block_warps,
            "Config::warps asks for over 1024 threads, with the warp that the warp-specialised main loop adds");

  // No kernel needs fewer than these for its addresses, counters and fragments.
  constexpr int working_registers = 24;
  const int needed = accumulator_registers(config, facts.operands) + working_registers;
  Config alone = config;
  alone.resident_blocks = 1;
  WEFT_RULE(needed <= available_registers(alone, producer),
            "Config::tile has more accumulators than the registers hold: make it smaller, or divide it among more "
            "Config::warps along m and n. They take twice as many under scale_sums, for double, and for fp8 without "
            "fast_math");
  WEFT_RULE(needed <= available_registers(config, producer),
            "Config::resident_blocks leaves a thread too few registers for its accumulators: lower it, or make "
            "Config::tile smaller");

  // Warps whose rows of the first operand share 128 contiguous bytes of C store them together, behind a barrier.
  constexpr int barriers = 16;
  const bool strided_rows = facts.operands.c_row_major != (config.first_operand == FirstOperand::a);
  const int together = gcd(lhs_along_m(config.warps, config).m, 128 / facts.c_bytes / MatrixAccumulator::rows);
  const bool takes_barriers = !for_amd && !facts.own_epilogue && config.c_staging == Staging::shared && strided_rows;
  WEFT_RULE(!takes_barriers || together == 1 || first_group_barrier + warps_of(config) / together <= barriers,
            "Config::warps needs over 16 barriers to store this C: use at most 28, or set Config::c_staging to direct");
  return {};
}

// `given` is as the user wrote it, and `target` is the one that it gets if it names none.
template <int Reported = no_rule>
constexpr BrokenRule config_rules(const Config& given, const ConfigFacts& facts, Target target) {
  BrokenRule broken = given_rules<Reported>(given, facts.operands);
  if (broken) return broken;
  const Config config = resolve(given, facts.operands, target);
  broken = target_rules<Reported>(config, facts.operands);
  if (!broken) broken = packed_rules<Reported>(config, facts.operands);
  if (!broken) broken = split_float_rules<Reported>(config);
  if (!broken) broken = tiling_rules<Reported>(config, facts.operands);
  if (!broken) broken = wgmma_rules<Reported>(config, facts.operands);
  if (!broken) broken = shared_tile_rules<Reported>(config, facts.operands);
  if (!broken) broken = tma_rules<Reported>(config, facts);
  if (!broken) broken = resource_rules<Reported>(config, facts);
  return broken;
}

// For a kernel, whose config is resolved.
template <Config config, class Value, bool PackedB>
constexpr bool check_config() {
  return !target_rules<no_rule>(
      config, {.element_bytes = bytes_of<Value>, .fp8 = is_fp8<Value>, .b_packed = PackedB, .fnuz = is_fnuz<Value>});
}

}  // namespace weft::detail
