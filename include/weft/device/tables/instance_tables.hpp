// The kernels that the selector compiles for a call. Each costs every caller time to compile, so the lists are short.
//
// A call's list has the rows that apply, from the tables that apply, in the order in which `sections` names them.
#pragma once

#include <weft/device/tables/mfma_tables.hpp>

namespace weft::detail {

// clang-format off
class InstanceTables : public MfmaTables {
  using T = InstanceTables;

 public:
  constexpr explicit InstanceTables(const ListFacts& call) : MfmaTables{{{{{call}}}}} {}

  [[nodiscard]] constexpr Array<ListSection<T>, 33> sections() const {
    const bool fast = may_be_aligned && unscaled;
    const bool by_tma = up_to_half && readable && copied;
    const bool by_threads = up_to_half && readable && !copied;
    const bool scaled_sm90 = scaled_fp8 && by_wgmma && by_tma;
    const bool tma_sm90 = fast && by_wgmma && by_tma;
    const bool copies_by_tma = has_tma && by_tma;
    const bool copies_a_by_tma = has_tma && a_copied;
    const bool splittable = copied && !packed && !zipped;
    const bool usual = tma_sm90 && !zipped && !packed;
    return {{
      // When                                      Target         Table
      {fast && for_amd && readable && has_room(),  facts.target,  &T::cdna4},
      {fast && for_amd && readable,                oldest_target, &T::cdna},
      {for_amd && unscaled,                        oldest_target, &T::cdna_shared_fallback},
      {fast && !for_amd && fp32,                   plain_target,  &T::floats},
      {fast && !for_amd && fp64,                   plain_target,  &T::doubles},
      {fast && by_wgmma && fp64 && plain,          sm90,          &T::hopper_doubles},
      {fast && by_wgmma && fp32 && splittable,     sm90,          &T::hopper_split_floats},
      {fast && takes_tf32_by_wgmma(),              sm90,          &T::hopper_tf32},
      {fast && by_wgmma && by_threads,             sm90,          &T::hopper_by_threads},
      {tma_sm90 && zipped,                         sm90,          &T::hopper_zipped},
      {tma_sm90 && !zipped && packed,              sm90,          &T::hopper_packed},
      {usual && !may_narrow,                       sm90,          &T::hopper},
      {usual && may_narrow,                        sm90,          &T::hopper_narrowed, Narrowing::tiles},
      {usual && facts.grouped && half && plain,    sm90,          &T::hopper_groups,   Narrowing::last_tiles},
      {usual && half && k_major && may_narrow,     sm90,          &T::hopper_direct},
      {fast && by_mma_sync && copies_by_tma,       plain_target,  &T::with_tma},
      {fast && by_mma_sync && up_to_half && readable && !copies_by_tma,
                                                   plain_target,  &T::without_tma},
      {fast && !for_amd && up_to_half && k_major && plain,
                                                   plain_target,  &T::decode},
      {unscaled && by_wgmma,                       sm90,          &T::shared_fallback},
      {unscaled && by_mma_sync,                    plain_target,  &T::shared_fallback},
      {unscaled,                                   oldest_target, &T::direct_fallback},

      {scaled_half && for_amd,                     oldest_target, &T::cdna_quantised},
      {scaled_half && by_wgmma && a_k_major,       sm90,          &T::hopper_quantised_decode},
      {scaled_half && by_wgmma && zipped,          sm90,          &T::hopper_quantised_zipped},
      {scaled_half && by_wgmma && !zipped,         sm90,          &T::hopper_quantised},
      {scaled_half && by_mma_sync && copies_a_by_tma,
                                                   plain_target,  &T::quantised_with_tma},
      {scaled_half && by_mma_sync && !copies_a_by_tma,
                                                   oldest_target, &T::quantised_without_tma},
      {scaled_half,                                oldest_target, &T::quantised_fallbacks},

      {scaled_fp8 && for_amd && readable,          oldest_target, &T::cdna_scaled_fp8},
      {scaled_sm90 && !quantised,                  sm90,          &T::hopper_block_scaled},
      {scaled_sm90 && quantised,                   sm90,          &T::hopper_quantised_fp8},
      {scaled_fp8 && by_mma_sync && readable,      plain_target,  &T::mma_sync_scaled_fp8},
      {scaled_fp8,                                 oldest_target, &T::scaled_fp8_fallbacks},
    }};
  }

 private:
  [[nodiscard]] constexpr InstanceTable hopper() const {
    return {{
      // A warp stores contiguous runs of C by itself only if C is contiguous along the tile's wider side.
      {c_row_major,  {.tile = {128, 256,  64}, .fast_math = fp8}},
      {!c_row_major, {.tile = {256, 128,  64}, .fast_math = fp8}},
      // Promotion takes registers for a second 64 x 128 of accumulators. Three warpgroups hide its pauses better than
      // two.
      {fp8,          {.tile = {256, 128,  64}, .first_operand = a_first}},
      {fp8,          {.tile = {192, 128,  64}, .first_operand = a_first}},
      {fp8,          {.tile = {128, 128,  64}, .fast_math = true}},
      // Sizes that are not powers of two fill the chip where the others leave a partial wave, or fit an odd M.
      {!fp8,         {.tile = {128, 160,  64}}},
      {!fp8,         {.tile = {144, 128,  64}}},
      {always,       {.tile = {128, 128,  64}}},
      {always,       {.tile = {128,  96,  64}}},
      {!fp8,         {.tile = { 96, 128,  64}}},
      {always,       {.tile = { 64, 128,  64}}},
      {always,       {.tile = { 64,  64, 128}}},
      {always,       {.tile = { 16,  64, 128}, .resident_blocks = 2}},
      {!half,        {.tile = { 32,  64, 128}, .resident_blocks = 2}},
      // An epilogue that wants many columns side by side rules out the narrower tiles for few rows.
      {span > 64,    {.tile = { 16, 128, 128}}},
    }};
  }

  // Each of these also runs narrower tiles: along N where A is the first operand, and along M where B is.
  [[nodiscard]] constexpr InstanceTable hopper_narrowed() const {
    return {{
      {always, {.tile = {128, 256,  64}, .first_operand = a_first, .fast_math = fp8}},
      {!fp8,   {.tile = {256, 128,  64}, .first_operand = b_first}},
      {!fp8,   {.tile = {160, 192,  64}, .first_operand = b_first}},
      // Promotion takes registers for a second set of accumulators.
      {fp8,    {.tile = {256, 128,  64}, .first_operand = a_first}},
      {fp8,    {.tile = {192, 128,  64}, .first_operand = a_first}},
      {fp8,    {.tile = {128, 192,  64}, .first_operand = a_first}},
      {fp8,    {.tile = {128, 128, 128}, .first_operand = a_first}},
      {fp8,    {.tile = {128, 128,  64}, .first_operand = a_first}},
      {!fp8,   {.tile = {128, 128,  64}, .first_operand = b_first}},
      {fp8,    {.tile = {128,  64, 128}, .first_operand = a_first}},
      {!fp8,   {.tile = {128,  64,  64}, .first_operand = b_first}},
      {always, {.tile = { 64, 128,  64}, .first_operand = a_first, .resident_blocks = fp8 ? 2 : 1}},
      {always, {.tile = { 64,  64, 128}, .first_operand = a_first}},
      {half,   {.tile = { 16,  64, 128}, .first_operand = b_first, .resident_blocks = 2}},
      {!half,  {.tile = { 32,  64, 128}, .first_operand = b_first, .resident_blocks = 2}},
    }};
  }

  // For a caller who asks for a direct B and has not packed it.
  [[nodiscard]] constexpr InstanceTable hopper_direct() const {
    return {{
      {always, {.tile = {256, 128,  64}, .b_staging = direct, .stages = 5, .ring = 4}},
      {always, {.tile = {128, 128,  64}, .b_staging = direct, .stages = 8, .ring = 6}},
      {always, {.tile = { 32,  32, 256}, .b_staging = direct, .stages = 4, .ring = 2, .warps = {1, 2, 4},
                .resident_blocks = 2}},
    }};
  }

  // A group's last tile is seldom full, and here it takes a narrower instruction.
  [[nodiscard]] constexpr InstanceTable hopper_groups() const {
    return {{
      {always, {.tile = {256, 128,  64}, .first_operand = b_first}},
    }};
  }

  [[nodiscard]] constexpr InstanceTable hopper_packed() const {
    const bool deep = half && bare && a_plain && a_k_major;  // It has registers for a deep ring.
    return {{
      {always, {.tile = {256, 128,  64}, .ring = 4, .fast_math = fp8}},
      {deep,   {.tile = {128, 128,  64}, .stages = 8, .ring = 8}},
      {!deep,  {.tile = {128, 128,  64}}},
      {deep,   {.tile = { 64,  64, 256}, .stages = 3, .ring = 4, .warps = {1, 4, 2}}},
      {always, {.tile = { 64,  64, 128}, .stages = 4}},
      {always, {.tile = { 32,  64, 256}, .stages = 3, .warps = {1, 4, 2}}},
      {always, {.tile = { 32,  64, 128}, .stages = 4, .ring = 4, .resident_blocks = 2}},
    }};
  }

  // A warp holds columns of both ranges, so a B that is the first operand needs twice the columns.
  [[nodiscard]] constexpr InstanceTable hopper_zipped() const {
    const bool linear = !packed && half && plain && k_major && c_row_major;
    return {{
      {packed && fp8,  {.tile = { 48, 256, 64}, .ring = 2}},
      {packed && !fp8, {.tile = { 96, 256, 64}, .ring = 2}},
      {packed,         {.tile = { 32, 128, 64}, .ring = 4}},
      {!packed,        {.tile = {128, 256, 64}, .fast_math = fp8}},
      {linear,         {.tile = {128, 224, 64}}},
      {!packed,        {.tile = {128, 128, 64}}},
      {!packed,        {.tile = { 64, 128, 64}}},
      {!packed,        {.tile = { 16, 128, 64}, .resident_blocks = 2}},
    }};
  }

  [[nodiscard]] constexpr InstanceTable hopper_by_threads() const {
    return {{
      {always, {.tile = {128, 128, 32}}},
    }};
  }

  [[nodiscard]] constexpr InstanceTable hopper_tf32() const {
    return {{
      {always, {.tile = {128, 256, 64}, .fast_math = true}},
      {always, {.tile = { 64, 128, 64}, .fast_math = true}},
    }};
  }

  [[nodiscard]] constexpr InstanceTable hopper_split_floats() const {
    constexpr Instruction split = Instruction::split_float;
    return {{
      {always, {.tile = {128, 128, 64}, .instruction = split}},
      {always, {.tile = { 64, 128, 64}, .instruction = split, .first_operand = b_first}},
    }};
  }

  // It needs the producer's registers.
  [[nodiscard]] constexpr InstanceTable hopper_doubles() const {
    return {{
      {always, {.tile = {128, 128, 128}, .warps = {4, 2, 1}}},
    }};
  }

  // The fallbacks take any problem, with batch_invariant too, so they round as mma.sync does. One row of each applies.
  [[nodiscard]] constexpr InstanceTable shared_fallback() const {
    // The tall tile is 1.4 times as fast, but has too few registers for anything but a linear layer.
    const bool tall = by_wgmma && half && plain && k_major && !packed && c_row_major && bare;
    const bool square = (half || int8) && a_plain && !tall;
    const bool many_warps = by_wgmma && readable;
    const int stages = has_tma && !k_major ? 3 : 0;  // With a fourth, the code for sm_100 spills.
    const auto fallback = [&](Config config) {
      config.b_staging = shared;
      config.instruction = fp8 ? mma_sync : Instruction::automatic;
      config.first_operand = a_first;
      config.alignment = element_bytes;
      return config;
    };
    return {{
      {tall,                          fallback({.tile = {256, 128, 64}, .warps = {16, 1, 1}})},
      {square && half && many_warps,  fallback({.tile = {128, 128, 64}, .warps = { 8, 2, 1}})},
      {square && half && !many_warps, fallback({.tile = {128, 128, 64}, .stages = stages, .warps = { 4, 2, 1}})},
      {square && int8 && many_warps,  fallback({.tile = {128, 128, 32}, .warps = { 8, 2, 1}})},
      {square && int8 && !many_warps, fallback({.tile = {128, 128, 32}, .warps = { 4, 2, 1}})},
      {!tall && !square && !fp64,     fallback({.tile = { 64, 128, 32}, .warps = { 4, 2, 1}})},
      {fp64,                          fallback({.tile = { 64,  64, 64}, .warps = { 4, 2, 1}})},
    }};
  }

  // Unless it is for fp8, this one runs whatever the architecture flags.
  [[nodiscard]] constexpr InstanceTable direct_fallback() const {
    const auto fallback = [&](Config config) {
      config.b_staging = direct;
      config.ring = 2;
      return small_fallback(config);
    };
    return {{
      {for_amd,                    fallback({.tile = {32, 64, 32}})},
      {!for_amd && half,           fallback({.tile = {64, 64, 32}})},
      {!for_amd && (fp32 || int8), fallback({.tile = {64, 64, 16}})},
      {!for_amd && fp64,           fallback({.tile = {32, 64, 64}})},
      {!for_amd && fp8,            fallback({.tile = {64, 64, 16}, .instruction = mma_sync})},
    }};
  }
};
// clang-format on

}  // namespace weft::detail
