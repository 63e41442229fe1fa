// What a tuning does to the selector, also after the lists of instances have changed.
#include <gmock/gmock.h>

#include <string>
#include <vector>

#include <weft/device/select/describe.hpp>
#include <weft/device/select/problem_key.hpp>
#include <weft/device/tables/instance_list.hpp>
#include <weft/emulator/settings.hpp>
#include <weft/tuning.hpp>

#include "test/harness/operation_case.hpp"

namespace weft::test {
namespace {

using support::operations;
using testing::HasSubstr;

using Tunings = DeviceTest;
using Bits = std::vector<std::uint32_t>;

Tuning tuning_of(const std::string& gpu, const std::string& problem, const Config& config) {
  return Tuning(detail::TuningFile{gpu, {{problem, detail::code_of(config)}}}.instances());
}

TEST_F(Tunings, OneOverridesTheSelectorForOneProblem) {
  const Operation& operation = *operations().back();
  const OperationCase test_case(operation, {3, 40, 600, reals(1), reals(2)});
  const support::SelectorReport report = operation.selector_report(test_case.operands(), test_case.options()).value();
  ASSERT_TRUE(succeeds(test_case.gemm()));
  for (const support::Prediction& prediction : report.predictions) {
    if (!prediction.predicted_us) continue;
    const Tuning tuning = tuning_of(report.gpu, report.problem, prediction.config);
    EXPECT_EQ(operation.explain(test_case.operands(), {.tuning = &tuning}).value().config, prediction.config);
    EXPECT_TRUE(
        test_case.right(test_case.run([&] { return operation.gemm(test_case.operands(), {.tuning = &tuning}); })));
    const Bits tuned = bits_of(test_case.c(), 3);
    EXPECT_TRUE(succeeds(test_case.gemm_with(prediction.config)));
    EXPECT_TRUE(bits_of(test_case.c(), 3) == tuned) << weft::to_string(prediction.config);

    const Tuning of_another = tuning_of(report.gpu, report.problem + "0", prediction.config);
    EXPECT_EQ(operation.explain(test_case.operands(), {.tuning = &of_another}).value().config, report.choice);
  }
}

TEST(TuningKeys, AreThoseOfVersion1) {
  const detail::Problem problem{.m = 1, .n = 2, .k = 3, .products = 4, .grouped = true};
  EXPECT_EQ(detail::problem_key({{.a_plain = true, .b_plain = true}, 1, 3, false}, {.m = 1, .n = 2, .k = 3}, {}),
            "bf16_float_row_col_row 1x1x2x3");
  const detail::OperandFacts facts{
      .c_row_major = false, .b_ranges = 2, .code_bits = 8, .quantisation = {Codes::e4m3, 64, true}};
  EXPECT_EQ(detail::problem_key({facts, 2, 2, true}, problem, {.batch_invariant = true, .fast_math = true}),
            "f16_f16_other_e4m3g64z_col_gated_tensors_grouped_fast_invariant 4x1x2x3");
}

TEST_F(Tunings, OneYieldsToTheOptionsAndIsRefusedOnAnotherGpu) {
  const Operation& operation = *operations().front();
  const OperationCase test_case(operation, {.m = 3, .n = 40, .k = 64});
  const support::SelectorReport report =
      operation.selector_report(test_case.operands(), {.b_staging = Staging::direct}).value();
  const Tuning direct = tuning_of(report.gpu, report.problem, report.choice);
  const Options shared{.b_staging = Staging::shared, .tuning = &direct};
  EXPECT_EQ(operation.explain(test_case.operands(), shared).value().config.b_staging, Staging::shared);

  const Tuning unknown = tuning_of(report.gpu, report.problem, {.tile = {1, 2, 3}});
  EXPECT_TRUE(
      test_case.right(test_case.run([&] { return operation.gemm(test_case.operands(), {.tuning = &unknown}); })));

  const Tuning foreign = tuning_of("sm_70 with 80 multiprocessors", report.problem, report.choice);
  EXPECT_TRUE(refuses(operation.gemm(test_case.operands(), {.tuning = &foreign}), StatusCode::unsupported,
                      {"sm_70", report.gpu}));
}

TEST_F(Tunings, AnEntryRunsItsTileAndScheduleWhateverElseHasChanged) {
  const Operation& operation = *operations().front();
  const OperationCase test_case(operation, {.m = 24, .n = 40, .k = 64});
  const support::SelectorReport report = operation.selector_report(test_case.operands(), {}).value();
  for (Config kernel : kernels_of(operation)) {
    kernel.band = 3;  // which the selector never tries
    Config saved = kernel;
    saved.stages += 1;
    saved.resident_blocks += 1;
    const Tuning tuning = tuning_of(report.gpu, report.problem, saved);
    const Choice choice = operation.explain(test_case.operands(), {.tuning = &tuning}).value();
    EXPECT_EQ(choice.config, kernel) << choice.reason;
    EXPECT_THAT(choice.reason, HasSubstr("nearest kernel"));
  }
}

TEST_F(Tunings, ExplainNamesAnEntryThatCannotBeRun) {
  const Operation& operation = *operations().front();
  const OperationCase test_case(operation, {.m = 24, .n = 40, .k = 64, .a_spacing = {.offset = 1}});
  const support::SelectorReport report = operation.selector_report(test_case.operands(), {}).value();
  const auto reason_under = [&](const std::string& code) {
    const Tuning tuning(detail::TuningFile{report.gpu, {{report.problem, code}}}.instances());
    const Choice choice = operation.explain(test_case.operands(), {.tuning = &tuning}).value();
    EXPECT_EQ(choice.config, report.choice);
    return choice.reason;
  };
  EXPECT_THAT(reason_under("weft::Config{.tile = {48, 80, 64}}"),
              HasSubstr("48x80x64, which cannot be run: this build has no kernel with that tile"));
  EXPECT_THAT(reason_under("weft::Config{.tile = {64, 64, 64}, .novel = 2}"), HasSubstr("cannot read it from '.novel"));
  Config aligned = kernels_of(operation).front();
  aligned.realign = true;
  EXPECT_THAT(reason_under(detail::code_of(aligned)), HasSubstr("cannot be run: this instance needs a workspace"));
}

// What release 0.1 saved on an H100.
struct Saved {
  Signature signature;
  Shape problem;
  Shape tile;
  Shape cluster;
};

std::vector<Saved> released_entries() {
  const Signature int4{.b = Storage::packed, .quantisation = Quantisation{}};
  return {{{}, {16, 1152, 4304}, {64, 64, 128}, {1, 1, 3}},
          {{}, {2048, 1152, 4304}, {128, 160, 64}, {1, 2, 1}},
          {{}, {384, 1152, 4304}, {64, 64, 128}, {1, 4, 1}},
          {int4, {8, 4096, 4096}, {8, 32, 1024}, {1, 1, 1}}};
}

Tuning released_tuning() {
  const Result<Tuning> tuning = load_tuning(WEFT_GOLDEN_FOLDER "/h100.tuning");
  EXPECT_TRUE(succeeds(tuning.status()));
  return tuning.value();
}

TEST(ReleasedTuning, HoppersListsHaveEveryTileOfIt) {
  if (for_amd) GTEST_SKIP() << "it is for an H100";
  const Tuning tuning = released_tuning();
  for (const auto& [signature, problem, tile, cluster] : released_entries()) {
    const auto* entry =
        instances_in(tuning).find(detail::text(name_of(signature), " 1x", problem.m, "x", problem.n, "x", problem.k));
    ASSERT_NE(entry, nullptr);
    const Config saved = entry->config.value();
    EXPECT_EQ(saved.tile, tile);
    EXPECT_EQ(saved.cluster, cluster);
    const bool quantised = signature.quantisation.has_value();
    const detail::OperandFacts facts{
        .b_packed = quantised, .a_plain = true, .b_plain = !quantised, .code_bits = quantised ? 4 : 0};
    const detail::InstanceList list({.operands = facts, .bare = true},
                                    [](Target target) { return target == Target::sm90; });
    int fitting = 0;
    for (int i = 0; i < list.size(); ++i) fitting += detail::likeness(saved, list[i]) > 0 ? 1 : 0;
    EXPECT_GT(fitting, 0) << weft::to_string(saved);
  }
}

TEST_F(Tunings, EachEntryOfTheReleasedFileRunsItsTileAndSchedule) {
  emulator::settings().multiprocessors = 132;
  const Tuning tuning = released_tuning();
  if (!instances_in(tuning).check(detail::device_info(0).value()).ok()) GTEST_SKIP() << "it is for an H100 SXM";
  for (const auto& [signature, problem, tile, cluster] : released_entries()) {
    // The quantised operation is left to the test above.
    const Operation* operation = support::find_operation(signature);
    if (operation == nullptr || signature.quantisation) continue;
    const OperationCase test_case(*operation,
                                  {.m = problem.m, .n = problem.n, .k = problem.k, .options = {.tuning = &tuning}});
    const Choice choice = operation->explain(test_case.operands(), test_case.options()).value();
    EXPECT_THAT(choice.reason, HasSubstr("the tuning's choice"));
    EXPECT_EQ(choice.config.tile, tile);
    EXPECT_EQ(choice.config.cluster, cluster);
    if (!support::emulated) {
      EXPECT_TRUE(test_case.right(test_case.gemm()));
    }
  }
}

}  // namespace
}  // namespace weft::test
