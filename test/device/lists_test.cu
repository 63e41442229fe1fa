// What every list of instances must hold, whatever the types of the call.
#include <string>
#include <vector>

#include <weft/device/select/describe.hpp>
#include <weft/device/tables/instance_list.hpp>
#include <weft/grid/config_checks.hpp>

#include "test/harness/operation_case.hpp"

namespace weft::test {
namespace {

template <Target Only>
constexpr bool is_only(Target target) {
  return target == Only;
}

constexpr bool is_any(Target target) { return detail::is_amd(target) == for_amd; }

using Build = bool (*)(Target);

// One for each target alone, and one for all of them.
std::vector<Build> builds() {
  if (for_amd) return {is_only<Target::gfx90a>, is_any};
  return {is_only<Target::sm80>,       is_only<Target::sm89>,  is_only<Target::sm90>,
          is_only<Target::sm90_plain>, is_only<Target::sm120>, is_any};
}

class InstanceLists : public testing::TestWithParam<Build> {};

std::vector<detail::ListFacts> every_kind_of_call() {
  std::vector<detail::ListFacts> all;
  struct Type {
    int bytes;
    bool fp8;
    int code_bits;
    bool block_scaled = false;
  };
  for (const auto [bytes, fp8, code_bits, block_scaled] : {Type{2, false, 0},
                                                           {4, false, 0},
                                                           {8, false, 0},
                                                           {1, false, 0},
                                                           {1, true, 0},
                                                           {2, false, 4},
                                                           {2, false, 8},
                                                           {1, true, 4},
                                                           {1, true, 0, true}}) {
    for (unsigned flags = 0; flags < 1U << 12; ++flags) {
      const auto has = [&](int bit) { return (flags >> bit & 1) != 0; };
      const bool packed = (has(0) && !block_scaled && bytes < 8) || code_bits > 0;
      const detail::OperandFacts operands{.element_bytes = bytes,
                                          .fp8 = fp8,
                                          .b_packed = packed,
                                          .a_plain = has(1),
                                          .b_plain = has(2) && !packed,
                                          .a_k_major = has(3),
                                          .b_k_major = has(4) || packed,
                                          .c_row_major = has(5),
                                          .b_ranges = has(6) ? 2 : 1,
                                          .column_span = (has(6) ? 2 : 1) * (has(11) ? 128 : 1),
                                          .code_bits = code_bits,
                                          .quantisation = {code_bits == 4 ? Codes::int4 : Codes::int8, has(7) ? 128
                                                                                                       : fp8  ? 64
                                                                                                              : 32},
                                          .block_scaled = block_scaled,
                                          .a_by_producers = has(10) && !has(1),
                                          .b_by_producers = has(10) && !has(2) && !packed};
      all.push_back(
          {.operands = operands, .bare = has(8), .elementwise_product = has(9) && has(1) && has(2) && !has(6)});
    }
  }
  return all;
}

// Then no combination of b_staging, batch_invariant and alignment is refused.
TEST_P(InstanceLists, EachStagingHasAKernelThatTakesAnyAlignmentAndSumsInOrder) {
  for (const detail::ListFacts& facts : every_kind_of_call()) {
    const detail::InstanceList list(facts, GetParam());
    for (const Staging staging : {Staging::shared, Staging::direct}) {
      bool found = false;
      for (int i = 0; i < list.size(); ++i) {
        const Config config = list[i];
        found = found ||
                (config.b_staging == staging && config.alignment == facts.operands.element_bytes &&
                 config.warps.k == 1 && config.scale_sums == (facts.operands.fp8 && facts.operands.code_bits > 0) &&
                 !config.fast_math && config.instruction != Instruction::mfma_32x32 &&
                 (!facts.operands.fp8 || config.instruction != Instruction::wgmma));
      }
      ASSERT_TRUE(found) << facts.operands.element_bytes << " bytes, codes of " << facts.operands.code_bits
                         << " bits, ranges " << facts.operands.b_ranges << ", staging " << static_cast<int>(staging);
    }
  }
}

// So a user can give any of them to gemm<config>.
TEST_P(InstanceLists, NoInstanceBreaksARule) {
  for (const detail::ListFacts& facts : every_kind_of_call()) {
    const detail::InstanceList list(facts, GetParam());
    for (int i = 0; i < list.size(); ++i) {
      const detail::BrokenRule broken = detail::config_rules(list[i], {facts.operands}, list[i].target);
      ASSERT_FALSE(broken) << weft::to_string(list[i]) << ": " << broken.message;
    }
  }
}

TEST_P(InstanceLists, TwoStagesOfEachInstanceFit) {
  for (const detail::ListFacts& facts : every_kind_of_call()) {
    const detail::InstanceList list(facts, GetParam());
    const int bits = 8 * facts.operands.element_bytes;
    const int b_bits = facts.operands.code_bits > 0 ? facts.operands.code_bits : bits;
    for (int i = 0; i < list.size(); ++i) {
      const Config config = list[i];
      const int a = config.a_staging == Staging::shared ? config.tile.m * bits : 0;
      const int b = config.b_staging == Staging::shared ? config.tile.n * b_bits : 0;
      ASSERT_LE(2 * (a + b) * config.tile.k / 8, capabilities_of(config.target).shared_bytes)
          << weft::to_string(config);
    }
  }
}

// Only the matrix units' own limits on layouts leave a call with nothing but fallbacks.
TEST_P(InstanceLists, EveryTypeHasKernelsForAlignedOperands) {
  for (const detail::ListFacts& facts : every_kind_of_call()) {
    const detail::OperandFacts& operands = facts.operands;
    if (!operands.a_plain || !(operands.b_plain || operands.b_packed) || !operands.a_k_major || !operands.b_k_major ||
        operands.column_span > 2) {
      continue;
    }
    const detail::InstanceList list(facts, GetParam());
    // Warps that divide a gated B want its halves interleaved, which TMA's boxes are not.
    const bool has_tma = !for_amd && !GetParam()(Target::sm80) && !GetParam()(Target::sm89) && operands.b_ranges == 1;
    bool found = false;
    for (int i = 0; i < list.size(); ++i) {
      const bool by_tma = list[i].main_loop == MainLoop::warp_specialised;
      found = found || (list[i].alignment == detail::tma_alignment && (by_tma || !has_tma));
    }
    ASSERT_TRUE(found) << operands.element_bytes << " bytes, codes of " << operands.code_bits << " bits";
  }
}

INSTANTIATE_TEST_SUITE_P(Builds, InstanceLists, testing::ValuesIn(builds()),
                         [](const auto& test) { return std::to_string(test.index); });

// A pass for sm_90a holds no kernel that only plain sm_90 needs, but does hold those that both use.
TEST(InstanceListsOfHopper, OnlyThePlainTargetsOwnKernelsAreExclusive) {
  if (for_amd) GTEST_SKIP() << "it is for NVIDIA's targets";
  const detail::ListFacts facts{
      .operands = {.a_plain = true, .b_plain = true}, .bare = true, .elementwise_product = true};
  const detail::InstanceList own(facts, is_only<Target::sm90>);
  const detail::InstanceList both(facts,
                                  [](Target target) { return target == Target::sm90 || target == Target::sm90_plain; });
  int held = 0;
  for (int i = 0; i < both.size(); ++i) held += both.variation(i).exclusive ? 0 : 1;
  EXPECT_EQ(held, own.size());
  EXPECT_GT(both.size(), own.size());
  EXPECT_EQ(both[both.size() - 1], own[own.size() - 1]);
}

}  // namespace
}  // namespace weft::test
