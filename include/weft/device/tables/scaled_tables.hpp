// The tables of instance_tables.hpp for a quantised B, and for fp8 with block scales.
#pragma once

#include <weft/core/interface/block_scaled.hpp>
#include <weft/device/tables/instance_rows.hpp>

namespace weft::detail {

// clang-format off
struct ScaledTables : TableTerms {
  // With few rows, most instructions go to converting a quantised B, so those tiles scale their accumulators.
  // A box of TMA has an outer extent of at most 256, so tiles this deep need a K-major A.
  [[nodiscard]] constexpr InstanceTable hopper_quantised_decode() const {
    return {{
      {always,     {.tile = { 8, 32, 1024}, .b_staging = shared, .warps = {1, 1, 8}, .scale_sums = true}},
      // With a sixth stage of int4 in flight, memory delivers less.
      {always,     {.tile = { 8, 32,  512}, .b_staging = shared, .stages = lean_int4 ? 5 : 0, .warps = {1, 1, 4},
                    .resident_blocks = 2, .scale_sums = true}},
      {always,     {.tile = {16, 32,  512}, .b_staging = shared, .warps = {1, 1, 4}, .resident_blocks = 2,
                    .scale_sums = true}},
      {lean_int4,  {.tile = {32, 64,  256}, .b_staging = shared, .warps = {1, 4, 2}, .resident_blocks = 2,
                    .scale_sums = true}},
    }};
  }

  // The scales of small groups take registers, and so do batches, tensors and wide codes.
  [[nodiscard]] constexpr InstanceTable hopper_quantised() const {
    const bool light = few_scales && int4;
    const bool many_scales = !few_scales && int4 && bare && a_plain && a_k_major;
    return {{
      {always,             {.tile = { 32, 128,  128}, .b_staging = shared, .warps = {1, 8, 1},
                            .resident_blocks = bare && a_plain && few_scales ? 2 : 1, .scale_sums = true}},
      // Small groups are slow to convert, so it pays to leave each warp all of K.
      {many_scales,        {.tile = { 16, 112,  256}, .b_staging = shared, .warps = {1, 7, 1}, .resident_blocks = 2,
                            .scale_sums = true}},
      {always,             {.tile = { 32,  64,  256}, .b_staging = shared, .warps = {1, 4, 2}}},
      {always,             {.tile = { 64,  64,  256}, .b_staging = shared, .warps = {1, 4, 2}}},
      {always,             {.tile = { 64, 128,  128}, .b_staging = shared}},
      {always,             {.tile = {128,  64,  128}, .b_staging = shared}},
      {always,             {.tile = {128, 128,  128}, .b_staging = shared}},
      {lean_int4,          {.tile = {128, 192,  128}, .b_staging = shared, .ring = 1}},
      {light,              {.tile = { 32,  64,  256}, .stages = 6, .ring = 6, .warps = {1, 4, 2}}},
      {!light,             {.tile = { 32,  64,  128}, .stages = 6, .ring = 6, .warps = {1, 4, 2}}},
      {always,             {.tile = {128, 128,   64}, .stages = 8, .ring = 6}},
      {bare,               {.tile = {256, 128,   64}, .ring = 4}},
      {a_k_major && int4,  {.tile = {  8,  32, 1024}, .stages = lean_int4 ? 4 : 3, .ring = 2, .warps = {1, 1, 8},
                            .main_loop = lean_int4 ? MainLoop::warp_specialised : multistage,
                            .resident_blocks = bare && light ? 2 : 1, .scale_sums = true}},
      {lean_int4 && a_k_major,
                           {.tile = { 16,  32,  512}, .stages = 4, .ring = 4, .warps = {1, 1, 4},
                            .resident_blocks = 2, .scale_sums = true}},
      {a_k_major && !int4, {.tile = {  8,  32,  512}, .stages = 3, .ring = 2, .warps = {1, 1, 8},
                            .main_loop = multistage, .scale_sums = true}},
    }};
  }

  [[nodiscard]] constexpr InstanceTable hopper_quantised_zipped() const {
    const bool light = few_scales && int4;
    return {{
      {always, {.tile = { 32, 128, 128}, .b_staging = shared, .warps = {1, 4, 1}, .resident_blocks = 2,
                .scale_sums = true}},
      {always, {.tile = { 64, 128,  64}, .b_staging = shared, .warps = {1, 4, 1}}},
      {always, {.tile = { 32, 128, 128}, .ring = 2, .warps = {1, 4, 2}, .scale_sums = true}},
      {light,  {.tile = {128, 256, 128}, .b_staging = shared, .ring = 1}},
      {light,  {.tile = {112, 256,  64}, .b_staging = shared}},
      {!light, {.tile = { 64, 256,  64}, .b_staging = shared}},
      {light,  {.tile = { 64, 256,  64}, .stages = 6, .ring = 6}},
      {!light, {.tile = { 64, 256,  64}, .stages = 6, .ring = 2}},
    }};
  }

  [[nodiscard]] constexpr InstanceTable cdna_quantised() const {
    return {{
      {always, {.tile = {16, 128, 128}, .ring = 2, .scale_sums = true}},
      {always, {.tile = {64, 128, 128}, .ring = 2}},
    }};
  }

  // No warps lie along K, for batch_invariant.
  [[nodiscard]] constexpr InstanceTable quantised_fallbacks() const {
    const auto fallback = [&](Config config) {
      config.ring = 2;
      return small_fallback(config);
    };
    return {{
      {for_amd,  fallback({.tile = {16, 128, 128}, .b_staging = shared, .warps = {1, 4, 1}})},
      {for_amd,  fallback({.tile = {16, 128, 128}, .b_staging = direct, .warps = {1, 4, 1}})},
      {!for_amd, fallback({.tile = {32,  64,  64}, .b_staging = shared})},
      {!for_amd, fallback({.tile = {32,  64,  64}, .b_staging = direct})},
    }};
  }

  // A K block is one or more whole blocks of scales. They cost least on the first operand, where a lane has two rows.
  [[nodiscard]] constexpr InstanceTable hopper_block_scaled() const {
    const bool one_scale = facts.operands.b_block_width % scale_block_k == 0;  // of B, for a tile
    return {{
      {bare && one_scale,    {.tile = {256, 128,  64}, .first_operand = a_first}},
      {!zipped && one_scale, {.tile = {192, 128,  64}, .first_operand = a_first}},
      {always,               {.tile = {128, 128,  64}}},
      // Two warpgroups hide each other's folding, so they share even small tiles.
      {!zipped && one_scale, {.tile = {128,  64, 128}, .first_operand = a_first}},
      {!zipped && one_scale, {.tile = { 64,  32, 256}, .warps = {4, 1, 2}}},
      {always,               {.tile = { 64, 128,  64}}},
      {!zipped,              {.tile = { 64,  64, 128}}},
      {!zipped,              {.tile = { 32,  64, 128}, .resident_blocks = 2}},
      {!zipped,              {.tile = { 16,  64, 128}, .resident_blocks = 2}},
      {zipped || span > 64,  {.tile = { 16, 128,  64}, .resident_blocks = 2}},
      {span > 128,           {.tile = { 64, 256,  64}, .first_operand = b_first}},
      {span > 128,           {.tile = { 16, 256,  64}}},
    }};
  }

  [[nodiscard]] constexpr InstanceTable hopper_quantised_fp8() const {
    const bool may_round = facts.operands.may_round_weights();
    // Three warpgroups have few registers each.
    const bool light = few_scales && bare && !facts.operands.block_scaled && !facts.operands.quantisation.zero_points;
    return {{
      {may_round && !zipped, {.tile = {256, 128,  64}, .b_staging = shared, .fast_math = true}},
      {may_round && zipped,  {.tile = { 96, 256,  64}, .b_staging = shared, .fast_math = true}},
      {light && !zipped,     {.tile = {128, 192,  64}, .b_staging = shared}},
      {!zipped,              {.tile = {128, 128,  64}, .b_staging = shared}},
      {!zipped,              {.tile = { 32,  64, 128}, .b_staging = shared, .warps = {1, 4, 2}}},
      {!zipped,              {.tile = { 16,  64, 128}, .b_staging = shared, .resident_blocks = 2}},
      {always,               {.tile = { 64, 128,  64}, .b_staging = shared}},
      {zipped,               {.tile = { 64, 256,  64}, .b_staging = shared}},
      {zipped,               {.tile = { 16, 128,  64}, .b_staging = shared, .resident_blocks = 2}},
    }};
  }

  [[nodiscard]] constexpr InstanceTable cdna_scaled_fp8() const {
    return {{
      {!quantised, {.tile = {128, 128, 64}}},
      {always,     {.tile = { 32, 128, 64}, .b_staging = direct, .ring = 2}},
    }};
  }

  // Their K block is one block of scales, for batch_invariant.
  [[nodiscard]] constexpr InstanceTable scaled_fp8_fallbacks() const {
    const auto fallback = [&](Config config) {
      config.warps = {2, 2, 1};
      config.instruction = for_amd ? Instruction::automatic : mma_sync;
      return small_fallback(config);
    };
    return {{
      {always,  fallback({.tile = {32, 64, 64}, .b_staging = shared})},
      {zipped,  fallback({.tile = {32, 64, 64}, .b_staging = direct, .ring = 1})},
      {!zipped, fallback({.tile = {32, 32, 64}, .b_staging = direct, .ring = 1})},
    }};
  }
};
// clang-format on

}  // namespace weft::detail
