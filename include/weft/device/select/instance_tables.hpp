// The kernels that the selector compiles for a call. Each costs every caller time to compile, so the lists are short.
//
// A call's list has the rows that apply, from the tables that apply, in the order in which `sections` names them.
// A tile's K is written as for 16-bit elements. Other types get as many bytes.
#pragma once

#include <weft/core/block_scaled.hpp>
#include <weft/device/select/list_conditions.hpp>

namespace weft::detail {

struct InstanceRow {
  bool applies = false;
  Config config{};
};

using InstanceTable = Array<InstanceRow, 16>;

struct ListSection {
  bool applies = false;
  Target target = Target::automatic;
  InstanceTable table{};
  Narrowing narrowing = Narrowing::none;
};

// clang-format off
class InstanceTables : ListConditions {
 public:
  constexpr explicit InstanceTables(const ListFacts& call) : ListConditions{call} {}

  [[nodiscard]] constexpr Array<ListSection, 28> sections() const {
    const bool fast_sm90 = on_sm90 && may_be_aligned && unscaled;
    const bool fast_sm80 = on_sm80 && may_be_aligned && unscaled;
    const bool fast_cdna = for_amd && may_be_aligned && unscaled;
    const bool by_tma = !fp32 && readable && copied;
    const bool by_threads = !fp32 && readable && !copied;
    const bool scaled_sm90 = scaled_fp8 && on_sm90 && by_tma;
    const bool tma_sm90 = fast_sm90 && by_tma;
    const bool usual = tma_sm90 && !zipped && !packed;
    const bool linear_layer = half && k_major && plain && bare;
    return {{
      // When                                    Target         Table
      {fast_cdna && readable,                    oldest_target, cdna()},
      {for_amd && unscaled,                      oldest_target, cdna_shared_fallback()},
      {fast_sm90 && fp32,                        sm90,          floats(sm90)},
      {fast_sm90 && by_threads,                  sm90,          hopper_by_threads()},
      {tma_sm90 && zipped,                       sm90,          hopper_zipped()},
      {tma_sm90 && !zipped && packed,            sm90,          hopper_packed()},
      {usual && !may_narrow,                     sm90,          hopper()},
      {usual && may_narrow,                      sm90,          hopper_narrowed(), Narrowing::tiles},
      {usual && facts.grouped && half && plain,  sm90,          hopper_groups(),   Narrowing::last_tiles},
      {usual && linear_layer,                    sm90,          hopper_direct()},
      {fast_sm80 && fp32,                        sm80,          floats(sm80)},
      {fast_sm80 && !fp32 && readable,           sm80,          ampere()},
      {fast_sm90 && !fp32 && k_major && plain,   sm90,          decode(sm90)},
      {on_sm90 && unscaled,                      sm90,          shared_fallback(sm90)},
      {fast_sm80 && !fp32 && k_major && plain,   sm80,          decode(sm80)},
      {on_sm80 && unscaled,                      sm80,          shared_fallback(sm80)},
      {unscaled,                                 oldest_target, direct_fallback()},

      {scaled_half && for_amd,                   oldest_target, cdna_quantised()},
      {scaled_half && on_sm90 && a_k_major,      sm90,          hopper_quantised_decode()},
      {scaled_half && on_sm90 && zipped,         sm90,          hopper_quantised_zipped()},
      {scaled_half && on_sm90 && !zipped,        sm90,          hopper_quantised()},
      {scaled_half && on_sm80,                   sm80,          ampere_quantised()},
      {scaled_half,                              oldest_target, quantised_fallbacks()},

      {scaled_fp8 && for_amd && readable,        oldest_target, cdna_scaled_fp8()},
      {scaled_sm90 && !quantised,                sm90,          hopper_block_scaled()},
      {scaled_sm90 && quantised,                 sm90,          hopper_quantised_fp8()},
      {scaled_fp8,                               oldest_target, scaled_fp8_fallbacks()},
    }};
  }

 private:
  static constexpr Target sm80 = Target::sm80;
  static constexpr Target sm90 = Target::sm90;
  static constexpr Staging shared = Staging::shared;
  static constexpr Staging direct = Staging::direct;
  static constexpr FirstOperand a_first = FirstOperand::a;
  static constexpr FirstOperand b_first = FirstOperand::b;
  static constexpr MainLoop multistage = MainLoop::multistage;
  static constexpr Instruction mma_sync = Instruction::mma_sync;

  // As an alignment, this takes any A and B.
  int element_bytes = facts.operands.element_bytes;

  // A fallback that needs little shared memory.
  [[nodiscard]] constexpr Config small_fallback(Config config) const {
    config.stages = 2;
    config.c_staging = direct;
    config.alignment = element_bytes;
    return config;
  }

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

  // Only a caller who asks for a direct B gets this. A tile of 128 x 128 beside it would break the compile-time budget.
  [[nodiscard]] static constexpr InstanceTable hopper_direct() {
    return {{
      {always, {.tile = {256, 128,  64}, .b_staging = direct, .stages = 4, .ring = 2}},
    }};
  }

  // A group's last tile is seldom full, and here it takes a narrower instruction.
  [[nodiscard]] static constexpr InstanceTable hopper_groups() {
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

  [[nodiscard]] static constexpr InstanceTable hopper_by_threads() {
    return {{
      {always, {.tile = {128, 128, 32}}},
    }};
  }

  [[nodiscard]] constexpr InstanceTable ampere() const {
    return {{
      {packed,            {.tile = {128, 128,  64}, .ring = 2, .warps = {2, 4, 1}}},
      {packed,            {.tile = { 32,  64, 128}, .ring = 3}},
      {!packed && !plain, {.tile = {128, 128,  32}, .warps = {2, 4, 1}}},
      // This one needs 144 KB, so GPUs with less step down to the next.
      {!packed && plain,  {.tile = {128, 256,  64}, .stages = 3, .warps = {2, 4, 1}}},
      {!packed && plain,  {.tile = {128, 128,  64}, .warps = {2, 4, 1}}},
      {!packed && plain,  {.tile = { 64,  64,  64}, .warps = {2, 2, 1}}},
    }};
  }

  // The exact ones, then tf32.
  [[nodiscard]] constexpr InstanceTable floats(Target target) const {
    const bool wgmma = target == sm90 && k_major && copied && !packed;
    return {{
      {!packed, {.tile = {128, 128, 32}, .warps = {2, 4, 1}, .main_loop = multistage}},
      {always,  {.tile = { 16,  64, 64}, .warps = {1, 2, 4}, .main_loop = multistage}},
      {wgmma,   {.tile = {128, 256, 64}, .fast_math = true}},
      {wgmma,   {.tile = { 64, 128, 64}, .fast_math = true}},
      {!wgmma,  {.tile = {128, 128, 32}, .warps = {2, 4, 1}, .instruction = mma_sync, .fast_math = true}},
    }};
  }

  // With few rows the only cost is reading B, so these give B to every warp's ring and split K over the warps.
  [[nodiscard]] constexpr InstanceTable decode(Target target) const {
    // The same kernel needs more registers on sm80, for batches or tensors, and for fp8, which Hopper's mma.sync takes
    // only as f16.
    const bool lean = target == sm90 && bare && !fp8;
    return {{
      {zipped,             {.tile = { 8, 32, 256}, .b_staging = direct, .ring = 2, .warps = {1, 1, 4},
                            .a_staging = direct, .resident_blocks = lean ? 3 : 2}},
      {!zipped,            {.tile = { 8, 16, 512}, .b_staging = direct, .ring = 2, .warps = {1, 1, 8},
                            .a_staging = direct, .resident_blocks = lean ? 3 : 2}},
      {!zipped && packed,  {.tile = {16, 16, 256}, .ring = 4, .warps = {1, 1, 4},
                            .main_loop = multistage, .resident_blocks = 3}},
      {!zipped && packed,  {.tile = {16, 16, 512}, .stages = 3, .ring = 3, .warps = {1, 1, 8},
                            .main_loop = multistage, .resident_blocks = 2}},
      {!zipped && !packed, {.tile = {16, 16, 256}, .b_staging = direct, .ring = 2, .warps = {1, 1, 4},
                            .a_staging = direct, .resident_blocks = lean ? 4 : 3}},
      {!zipped && !packed, {.tile = {32, 32, 256}, .b_staging = direct, .stages = 4, .ring = 4, .warps = {1, 2, 4},
                            .main_loop = multistage}},
    }};
  }

  // Two stages must fit in 64 KB. A direct B leaves all of that to A, so its tiles can be twice as deep.
  [[nodiscard]] constexpr InstanceTable cdna() const {
    return {{
      {!plain,                      {.tile = {128,  64,  32}}},
      {plain && !packed,            {.tile = {256, 128,  32}}},
      {plain && !packed,            {.tile = {128, 128,  64}, .instruction = Instruction::mfma_32x32}},
      {plain && !packed,            {.tile = { 64,  64,  64}, .resident_blocks = 2}},
      {plain && b_k_major,          {.tile = {128, 128,  64}, .b_staging = direct, .ring = 2}},
      {plain && b_k_major,          {.tile = { 32,  64, 128}, .b_staging = direct, .ring = 3, .resident_blocks = 2}},
      {plain && k_major && !zipped, {.tile = { 16,  16, 256}, .b_staging = direct, .ring = 4, .a_staging = direct,
                                     .resident_blocks = 2}},
    }};
  }

  // The fallbacks take any problem, with batch_invariant too, so they round as mma.sync does. One row of each applies.
  [[nodiscard]] constexpr InstanceTable shared_fallback(Target target) const {
    // The tall tile is 1.4 times as fast, but has too few registers for anything but a linear layer.
    const bool tall = target == sm90 && half && plain && k_major && !packed && c_row_major && bare;
    const bool square = (half || int8) && a_plain && !tall;
    const bool many_warps = target == sm90 && readable;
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
      {square && half && !many_warps, fallback({.tile = {128, 128, 64}, .warps = { 4, 2, 1}})},
      {square && int8 && many_warps,  fallback({.tile = {128, 128, 32}, .warps = { 8, 2, 1}})},
      {square && int8 && !many_warps, fallback({.tile = {128, 128, 32}, .warps = { 4, 2, 1}})},
      {!tall && !square,              fallback({.tile = { 64, 128, 32}, .warps = { 4, 2, 1}})},
    }};
  }

  [[nodiscard]] constexpr InstanceTable cdna_shared_fallback() const {
    return {{
      {always, {.tile = {64, 64, 32}, .b_staging = shared, .alignment = element_bytes}},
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
      {!for_amd && fp8,            fallback({.tile = {64, 64, 16}, .instruction = mma_sync})},
    }};
  }

  // With few rows, most instructions go to converting a quantised B, so those tiles scale their accumulators.
  // A box of TMA has an outer extent of at most 256, so tiles this deep need a K-major A.
  [[nodiscard]] constexpr InstanceTable hopper_quantised_decode() const {
    return {{
      {always,     {.tile = { 8, 32, 1024}, .b_staging = shared, .warps = {1, 1, 8}, .scale_sums = true}},
      {always,     {.tile = { 8, 32,  512}, .b_staging = shared, .warps = {1, 1, 4}, .resident_blocks = 2,
                    .scale_sums = true}},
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

  [[nodiscard]] static constexpr InstanceTable ampere_quantised() {
    return {{
      {always, {.tile = {16,  32, 512}, .ring = 2, .warps = {1, 1, 4}, .scale_sums = true}},
      {always, {.tile = {64, 128,  64}, .ring = 2, .warps = {1, 4, 1}}},
    }};
  }

  [[nodiscard]] static constexpr InstanceTable cdna_quantised() {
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
