// The tables of instance_tables.hpp for AMD's kernels whose operands have no scales.
#pragma once

#include <weft/device/tables/mma_sync_tables.hpp>

namespace weft::detail {

// clang-format off
struct MfmaTables : MmaSyncTables {
  // Whether a lane has registers for 192 accumulators.
  [[nodiscard]] constexpr bool fits_192() const { return plain && k_major && bare && up_to_half; }
  [[nodiscard]] constexpr bool has_room() const { return roomy && plain && !facts.operands.fnuz; }

  // What gfx950's 160 KB add to the next table.
  [[nodiscard]] constexpr InstanceTable cdna4() const {
    return {{
      {fits_192() && half && !packed, {.tile = {256, 192,  64}}},
      {!packed && !fp64,              {.tile = {256, 128,  64}}},
      {!packed && fp64,               {.tile = {128, 128,  64}}},
      {packed,                        {.tile = {256, 128,  64}, .ring = 2}},
    }};
  }

  // Two stages must fit in 64 KB. A direct B leaves all of that to A, so its tiles can be twice as deep.
  [[nodiscard]] constexpr InstanceTable cdna() const {
    // With the wider atom, the vectors that scale an 8-bit product take more scalar registers than there are.
    const Instruction wide = bare || element_bytes > 1 ? Instruction::mfma_32x32 : Instruction::automatic;
    return {{
      {!plain,                      {.tile = {128,  64,  32}}},
      {fits_192() && !packed,       {.tile = {256, 192,  32}}},
      {fits_192() && packed,        {.tile = {256, 192,  32}, .ring = 2}},
      {plain && !packed && !fp64,   {.tile = {256, 128,  32}}},
      {plain && !packed && !fp64,   {.tile = {128, 128,  64}, .instruction = wide}},
      {plain && fp64,               {.tile = {128, 128,  32}}},
      {plain && !packed,            {.tile = { 64,  64,  64}, .resident_blocks = 2}},
      {plain && b_k_major,          {.tile = {128, 128,  64}, .b_staging = direct, .ring = 2}},
      {plain && b_k_major,          {.tile = { 32,  64, 128}, .b_staging = direct, .ring = 3, .resident_blocks = 2}},
      {plain && k_major && !zipped, {.tile = { 16,  16, 256}, .b_staging = direct, .ring = 4, .a_staging = direct,
                                     .resident_blocks = 2}},
    }};
  }

  [[nodiscard]] constexpr InstanceTable cdna_shared_fallback() const {
    return {{
      {always, {.tile = {64, 64, 32}, .b_staging = shared, .alignment = element_bytes}},
    }};
  }
};
// clang-format on

}  // namespace weft::detail
