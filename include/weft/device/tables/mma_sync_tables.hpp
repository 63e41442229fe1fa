// The tables of instance_tables.hpp for NVIDIA's kernels that do without wgmma. The stages follow from the target's
// shared memory.
#pragma once

#include <weft/device/tables/scaled_tables.hpp>

namespace weft::detail {

// clang-format off
struct MmaSyncTables : ScaledTables {
  [[nodiscard]] constexpr bool takes_tf32_by_wgmma() const { return by_wgmma && fp32 && k_major && copied && !packed; }

  // A producer's warp leaves each of eight others 168 registers, which hold 96 accumulators. Hopper and sm_100 take fp8
  // only as f16, in twice the registers.
  [[nodiscard]] constexpr InstanceTable with_tma() const {
    const bool large = !packed && roomy && !fp8;
    const int pair = roomy ? 2 : 1;
    return {{
      {packed,             {.tile = { 64, 128,  64}, .ring = 2, .warps = {1, 4, 1}}},
      {packed,             {.tile = { 32, 128,  64}, .ring = 4, .warps = {1, 4, 1}}},
      {large && bare,      {.tile = {192, 128, 128}, .stages = 2, .warps = {4, 2, 1}, .first_operand = a_first}},
      {large,              {.tile = {128, 128, 128}, .warps = {2, 4, 1}}},
      {!packed && !roomy,  {.tile = {128, 128,  32}, .warps = {2, 4, 1}}},
      {!packed && !fp8,    {.tile = { 64, 128,  64}, .warps = {1, 4, 1}, .resident_blocks = pair}},
      {!packed && fp8,     {.tile = { 64, 128,  32}, .warps = {1, 4, 1}}},
      {!packed,            {.tile = { 16,  64, 128}, .warps = {1, 4, 1}, .first_operand = a_first,
                            .resident_blocks = pair}},
    }};
  }

  [[nodiscard]] constexpr InstanceTable without_tma() const {
    const bool usual = !packed && plain;
    return {{
      {packed,            {.tile = {128, 128,  64}, .ring = 2, .warps = {2, 4, 1}}},
      {packed,            {.tile = { 32,  64, 128}, .ring = 3}},
      {!packed && !plain, {.tile = {128, 128,  32}, .warps = {2, 4, 1}}},
      // This one needs 144 KB, so GPUs with less step down to the next.
      {usual && facts.target == Target::sm80 && !fp8,
                          {.tile = {128, 256,  64}, .stages = 3, .warps = {2, 4, 1}}},
      // While one block's warps start their copies, the other's multiply.
      {usual,             {.tile = {128, 128,  32}, .stages = 3, .warps = {2, 2, 1}, .resident_blocks = 2}},
      {usual,             {.tile = { 64,  64,  64}, .warps = {2, 2, 1}}},
    }};
  }

  // The exact ones, then tf32. Threads copy for fma, since TMA cannot transpose.
  [[nodiscard]] constexpr InstanceTable floats() const {
    const bool fits_128 = plain && !packed && bare;  // It has registers for 128 accumulators.
    const auto exact = [](Config config) {
      config.main_loop = multistage;
      return config;
    };
    return {{
      {fits_128,               exact({.tile = {128, 128, 32}, .stages = 2, .warps = {1, 4, 1}, .resident_blocks = 2})},
      {fits_128,               exact({.tile = { 64, 128, 32}, .stages = 2, .warps = {1, 4, 1}, .resident_blocks = 3})},
      {!fits_128 && !packed,   exact({.tile = {128, 128, 32}, .warps = {2, 4, 1}})},
      {always,                 exact({.tile = { 16,  64, 64}, .warps = {1, 2, 4}})},
      {!takes_tf32_by_wgmma(), {.tile = {128, 128, 32}, .warps = {2, 4, 1}, .instruction = mma_sync,
                                .fast_math = true}},
    }};
  }

  [[nodiscard]] constexpr InstanceTable doubles() const {
    return {{
      {!has_wgmma && plain, {.tile = {128, 128, 64}, .stages = 3, .warps = {4, 2, 1}, .main_loop = multistage}},
      {always,              {.tile = { 64,  64, 64}, .stages = 4, .warps = {2, 2, 1}, .resident_blocks = 2}},
      {always,              {.tile = { 16,  64, 128}, .stages = 4, .warps = {1, 4, 1}}},
    }};
  }

  // With few rows the only cost is reading B, so these give B to every warp's ring and split K over the warps.
  [[nodiscard]] constexpr InstanceTable decode() const {
    // The same kernel needs more registers on sm80, for batches or tensors, and for fp8, which Hopper's mma.sync takes
    // only as f16.
    const bool spare_registers = roomy && bare && !fp8;
    const bool unpacked = !zipped && !packed;
    return {{
      {zipped,            {.tile = { 8, 32, 256}, .b_staging = direct, .ring = 2, .warps = {1, 1, 4},
                           .a_staging = direct, .resident_blocks = spare_registers ? 3 : 2}},
      {!zipped,           {.tile = { 8, 16, 512}, .b_staging = direct, .ring = 2, .warps = {1, 1, 8},
                           .a_staging = direct, .resident_blocks = spare_registers ? 3 : 2}},
      {!zipped && packed, {.tile = {16, 16, 256}, .ring = 4, .warps = {1, 1, 4},
                           .main_loop = multistage, .resident_blocks = 3}},
      {!zipped && packed, {.tile = {16, 16, 512}, .stages = 3, .ring = 3, .warps = {1, 1, 8},
                           .main_loop = multistage, .resident_blocks = 2}},
      {unpacked,          {.tile = {16, 16, 256}, .b_staging = direct, .ring = 2, .warps = {1, 1, 4},
                           .a_staging = direct, .resident_blocks = spare_registers && by_wgmma ? 4 : 3}},
      {unpacked && !(has_tma && half && may_narrow),
                          {.tile = {32, 32, 256}, .b_staging = direct, .stages = 4, .ring = 4, .warps = {1, 2, 4},
                           .main_loop = multistage}},
    }};
  }

  [[nodiscard]] constexpr InstanceTable quantised_with_tma() const {
    const int pair = roomy ? 2 : 1;
    const int depth = roomy && lean_int4 ? 128 : 64;
    return {{
      {a_k_major, {.tile = { 8,  32,   512}, .b_staging = shared, .stages = lean_int4 ? 5 : 0, .warps = {1, 1, 4},
                   .resident_blocks = pair, .scale_sums = true}},
      {a_k_major, {.tile = {16,  32,   512}, .b_staging = shared, .warps = {1, 1, 4}, .resident_blocks = pair,
                   .scale_sums = true}},
      {always,    {.tile = {32,  64,   256}, .b_staging = shared, .warps = {1, 2, 2}, .resident_blocks = pair}},
      {always,    {.tile = {64, 128,    64}, .b_staging = shared, .warps = {1, 4, 1}, .resident_blocks = pair}},
      {always,    {.tile = {64, 256, depth}, .b_staging = shared, .warps = {1, 8, 1}}},
      {always,    {.tile = {64, 128,    64}, .ring = 2, .warps = {1, 4, 1}}},
    }};
  }

  [[nodiscard]] constexpr InstanceTable quantised_without_tma() const {
    return {{
      {always, {.tile = {16,  32, 512}, .ring = 2, .warps = {1, 1, 4}, .scale_sums = true}},
      {always, {.tile = {64, 128,  64}, .ring = 2, .warps = {1, 4, 1}}},
    }};
  }

  // Beside a producer's warp, the first would spill.
  [[nodiscard]] constexpr InstanceTable mma_sync_scaled_fp8() const {
    return {{
      {always, {.tile = {64, 128, 64}, .b_staging = shared, .warps = {2, 4, 1}, .main_loop = multistage}},
      {always, {.tile = {16, 128, 64}, .b_staging = shared, .warps = {1, 4, 1}}},
    }};
  }
};
// clang-format on

}  // namespace weft::detail
