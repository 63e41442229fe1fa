// Which rule each bad Config breaks first, and that its neighbours break none. The test is that this compiles for sm90.
#include <string_view>

#include <weft/grid/config_checks.hpp>

namespace weft::detail {
namespace {

constexpr OperandFacts halves{.a_plain = true, .b_plain = true};
constexpr OperandFacts floats{.element_bytes = 4, .a_plain = true, .b_plain = true};
constexpr OperandFacts int8s{.element_bytes = 1, .a_plain = true, .b_plain = true};
constexpr OperandFacts fp8s{.element_bytes = 1, .fp8 = true, .a_plain = true, .b_plain = true};
constexpr OperandFacts packed_b{.b_packed = true, .a_plain = true};
constexpr OperandFacts int4_b{.b_packed = true, .a_plain = true, .code_bits = 4};
constexpr OperandFacts gated_b{.a_plain = true, .b_plain = true, .b_ranges = 2};

constexpr OperandFacts transposed(OperandFacts facts) {
  facts.a_k_major = false;
  facts.b_k_major = false;
  facts.c_row_major = false;
  return facts;
}

constexpr bool takes(const Config& config, const OperandFacts& operands = halves) {
  return !config_rules(config, {operands}, Target::sm90);
}

constexpr bool says(std::string_view start, const Config& config, const OperandFacts& operands = halves) {
  return std::string_view(config_rules(config, {operands}, Target::sm90).message).starts_with(start);
}

constexpr Staging direct = Staging::direct;
constexpr Instruction wgmma = Instruction::wgmma;
constexpr MainLoop multistage = MainLoop::multistage;
constexpr MainLoop specialised = MainLoop::warp_specialised;

static_assert(takes({}) && takes({.target = Target::sm80}) && takes({.resident_blocks = 0}));

static_assert(says("Config::tile.m must be a positive", {.tile = {0, 128, 64}}));
static_assert(says("Config::tile.n must be a positive", {.tile = {128, -128, 64}}));
static_assert(says("Config::tile.m must be a multiple of 16",
                   {.tile = {24, 64, 64}, .first_operand = FirstOperand::a}));
static_assert(says("Config::tile.n must be a multiple of 16", {.tile = {24, 40, 64}}));
static_assert(says("Config::tile.k must be a multiple of 32 bytes", {.tile = {128, 128, 24}}));
static_assert(says("Config::tile.m must be a multiple of 16 for", {.tile = {24, 64, 64}}, transposed(int8s)));
static_assert(says("Config::tile.n must be a multiple of 16 for", {.tile = {64, 24, 64}}, transposed(int8s)));
static_assert(says("Config::tile.k must be a multiple of 8", {.tile = {64, 64, 12}}, transposed(floats)));
static_assert(takes({.tile = {64, 64, 12}}, floats));

constexpr OperandFacts doubles{.element_bytes = 8, .a_plain = true, .b_plain = true};
static_assert(takes({}, doubles));
static_assert(says("Config::tile.k must be a multiple of 16 for double", {.tile = {64, 64, 8}}, doubles));
static_assert(says("Config::instruction must be mma_sync for double", {.instruction = wgmma}, doubles));

constexpr Instruction split = Instruction::split_float;
static_assert(takes({.tile = {64, 128, 32}, .instruction = split}, transposed(floats)));
static_assert(says("Config::instruction can be split_float only", {.instruction = split}));
static_assert(says("Config::tile must be 64 or 128", {.instruction = split}, floats));
static_assert(says("Config::a_staging and", {.tile = {64, 64, 32}, .b_staging = direct, .instruction = split}, floats));
static_assert(says("Config::warps must give", {.tile = {64, 64, 32}, .warps = {2, 2, 1}, .instruction = split},
                   floats));

static_assert(says("Config::tile.m is at most 256", {.tile = {512, 32, 64}}));
static_assert(says("Config::tile.n is at most 256", {.tile = {32, 512, 64}}));
static_assert(says("Config::tile.k is at most 256", {.tile = {32, 32, 512}}, transposed(halves)));
static_assert(takes({.tile = {512, 32, 64}, .main_loop = multistage}));

static_assert(says("Config::warps must not be negative", {.warps = {-1, 1, 1}}));
static_assert(says("Config::warps asks for over 1024 threads:", {.warps = {8, 8, 1}}));
static_assert(says("Config::warps asks for over 1024 threads, with", {.warps = {8, 4, 1}}));
static_assert(says("Config::warps.n must", {.warps = {4, 3, 1}}));
static_assert(says("Config::warps.k must", {.warps = {4, 1, 3}}));
static_assert(says("Config::warps needs over 16", {.warps = {8, 4, 1}, .main_loop = multistage}, transposed(halves)));
static_assert(takes({.warps = {8, 4, 1}, .main_loop = multistage}));

static_assert(says("Config::stages", {.stages = 33}));
static_assert(says("Config::stages", {.stages = 2, .main_loop = multistage}));
static_assert(says("Config::ring must be positive", {.ring = -1}));
static_assert(says("Config::ring must be at least 2", {.b_staging = direct, .ring = 1}));
static_assert(says("Config::alignment", {.alignment = 3}) && says("Config::alignment", {.alignment = 32}));

static_assert(says("Config::target is another vendor's", {.target = Target::gfx942}));
static_assert(says("Config::target must be sm89", {.target = Target::sm80}, fp8s));
static_assert(says("Config::instruction must be", {.instruction = Instruction::mfma_16x16}));
static_assert(says("Config::instruction can be wgmma", {.target = Target::sm80, .instruction = wgmma}));
static_assert(says("Config::instruction can be fma", {.instruction = Instruction::fma}));
static_assert(says("Config::instruction names the tensor cores", {.instruction = wgmma}, floats));
static_assert(says("Config::main_loop can be", {.target = Target::sm80, .main_loop = specialised}));
static_assert(says("Config::main_loop", {.b_staging = direct, .a_staging = direct, .main_loop = specialised}));

static_assert(says("Config::tile.m must be a multiple of 64", {.tile = {32, 32, 64}, .instruction = wgmma}));
static_assert(says("Config::warps must have a multiple of 4", {.warps = {2, 2, 1}, .instruction = wgmma}));
static_assert(says("Config::warps must leave a warp at most 256", {.tile = {64, 272, 64}, .warps = {4, 1, 1}}));
static_assert(says("Config::warps.k must", {.tile = {64, 64, 96}, .warps = {4, 1, 2}}));
static_assert(says("Config::instruction is wgmma, which takes 8-bit", {.instruction = wgmma}, transposed(int8s)));
static_assert(says("Config::instruction is wgmma", {.b_staging = direct, .a_staging = direct, .instruction = wgmma}));
static_assert(says("Config::tile and Config::warps", {.tile = {64, 72, 64}, .instruction = wgmma}, int8s));

static_assert(says("Config::tile.k must be a multiple of 32 bytes for", {.tile = {64, 64, 8}}, packed_b));
static_assert(says("Config::first_operand", {.first_operand = FirstOperand::a}, packed_b));
static_assert(says("Config::main_loop", {.b_staging = Staging::shared, .main_loop = specialised}, packed_b));
static_assert(says("Config::first_operand", {.first_operand = FirstOperand::a}, int4_b));
static_assert(says("Config::tile.k must be a multiple of 64", {.tile = {64, 64, 32}}, int4_b));
static_assert(says("Config::warps.k", {.tile = {16, 64, 64}, .warps = {1, 4, 2}}, int4_b));
static_assert(says("Config::tile.n counts both halves", {.tile = {64, 72, 64}}, gated_b));
static_assert(says("Config::warps.n must divide each half", {.tile = {64, 16, 64}, .warps = {4, 2, 1}}, gated_b));
static_assert(takes({.warps = {4, 2, 1}, .main_loop = specialised}, gated_b));

constexpr std::string_view too_many_accumulators = "Config::tile has more accumulators";
static_assert(takes({.tile = {128, 256, 64}}) && takes({.tile = {192, 256, 64}}));
static_assert(says(too_many_accumulators, {.tile = {1 << 20, 1 << 20, 64}}));
static_assert(says(too_many_accumulators, {.tile = {256, 256, 64}, .warps = {16, 1, 1}}));
static_assert(says(too_many_accumulators, {.warps = {2, 1, 1}}));
static_assert(says(too_many_accumulators, {.tile = {128, 256, 64}}, fp8s));
static_assert(says(too_many_accumulators, {.tile = {256, 128, 64}, .scale_sums = true}, int4_b));
static_assert(says("Config::resident_blocks leaves", {.tile = {128, 256, 64}, .resident_blocks = 2}));
static_assert(says("Config::resident_blocks must", {.resident_blocks = -1}));

}  // namespace
}  // namespace weft::detail
