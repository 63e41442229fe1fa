// What the selector promises, whichever instances it has and prefers.
#include <algorithm>
#include <set>

#include <weft/device/select/describe.hpp>
#include <weft/emulator/settings.hpp>

#include "test/harness/operation_case.hpp"

namespace weft::test {
namespace {

using support::emulated;
using support::operations;

using Selection = DeviceTest;
using Bits = std::vector<std::uint32_t>;

Choice choice_for(const Operation& operation, const OperationCase& test_case) {
  const Result<Choice> choice = operation.explain(test_case.operands(), test_case.options());
  EXPECT_TRUE(succeeds(choice.status()));
  return choice.value();
}

// Float shows the order of a sum in far more of its elements than 16 bits do.
std::vector<const Operation*> operations_for_bits() {
  std::vector<const Operation*> chosen(operations().begin(), operations().end());
  std::stable_partition(chosen.begin(), chosen.end(),
                        [](const Operation* operation) { return operation->signature().output == Element::f32; });
  if (emulated) chosen.resize(1);
  return chosen;
}

TEST_F(Selection, InstancesHaveNamesOfTheirOwnAndCoverBothStagings) {
  for (const Operation* operation : operations()) {
    std::set<std::string> names;
    std::set<Staging> stagings;
    for (const Config& instance : operation->instances()) {
      EXPECT_TRUE(names.insert(weft::to_string(instance)).second) << weft::to_string(instance);
      stagings.insert(instance.b_staging);
    }
    EXPECT_EQ(stagings, (std::set{Staging::shared, Staging::direct}));
  }
}

TEST_F(Selection, ExplainNamesTheInstanceThatRuns) {
  for (const Operation* operation : operations_for_bits()) {
    for (const Problem& problem : {Problem{3, 40, 600, reals(1), reals(2)}, Problem{70, 90, 131, reals(1), reals(2)}}) {
      OperationCase test_case(*operation, problem);
      test_case.give_workspace();
      const Choice choice = choice_for(*operation, test_case);
      EXPECT_NE(choice.reason.find(detail::text(problem.m, " x ", problem.n, " x ", problem.k)), std::string::npos)
          << choice.reason;
      EXPECT_TRUE(test_case.untouched());

      EXPECT_TRUE(test_case.right(test_case.gemm()));
      const Bits chosen = bits_of(test_case.c(), problem.m);
      test_case.reset_c();
      EXPECT_TRUE(succeeds(test_case.gemm_with(choice.config)));
      EXPECT_TRUE(bits_of(test_case.c(), problem.m) == chosen) << weft::to_string(choice.config);
    }
  }
}

// A choice that was remembered for one call must not be used for another that it does not suit.
TEST_F(Selection, CallsOfOneShapeMayDifferInAllElse) {
  const Operation& operation = *operations().front();
  for (const int offset : {0, 1, 4, 0}) {
    for (const bool workspace : {true, false}) {
      OperationCase test_case(operation, {.m = 24, .n = 40, .k = 264, .a_spacing = {.offset = offset}});
      if (workspace) test_case.give_workspace();
      EXPECT_TRUE(test_case.right(test_case.gemm()));
    }
  }
}

TEST_F(Selection, WorkspaceSizeIsEnoughForEveryInstance) {
  for (const Operation* operation : operations()) {
    const OperationCase test_case(*operation, {.m = 72, .n = 72, .k = 520, .a_spacing = {.offset = 1}});
    std::size_t most = 0;
    for (const Config& instance : instances_of(*operation, [](const Config& config) { return config.alignment > 2; })) {
      const std::string refusal = test_case.gemm_with(instance).message();
      const std::string phrase = "a workspace of ";
      const std::size_t at = refusal.find(phrase);
      if (at != std::string::npos) most = std::max<std::size_t>(most, std::stoull(refusal.substr(at + phrase.size())));
    }
    EXPECT_GT(most, 0U);
    EXPECT_GE(test_case.workspace_size(), most);
    EXPECT_EQ(OperationCase(*operation, {0, 72, 520}).workspace_size(), 0U);
  }
}

TEST_F(Selection, TheSameCallGivesTheSameBits) {
  const std::vector<Problem> problems =
      emulated ? std::vector<Problem>{{16, 64, 1024}} : std::vector<Problem>{{16, 512, 3584}, {1, 512, 8192}};
  const auto splits = [](const Config& instance) { return instance.stream_k || instance.cluster.k > 2; };
  for (const Operation* operation : operations_for_bits()) {
    for (Problem problem : problems) {
      problem.a = reals(1);
      problem.b = reals(2);
      OperationCase test_case(*operation, problem);
      test_case.give_workspace();
      const auto expect_repeatable = [&](int runs, const std::function<Status()>& call) {
        ASSERT_TRUE(test_case.right(call()));
        const Bits first = bits_of(test_case.c(), problem.m);
        for (int run = 1; run < runs; ++run) {
          ++emulator::settings().seed;
          test_case.reset_c();
          ASSERT_TRUE(succeeds(call()));
          ASSERT_TRUE(bits_of(test_case.c(), problem.m) == first) << "run " << run;
        }
      };
      expect_repeatable(emulated ? 3 : 100, [&] { return test_case.gemm(); });

      // The sums of several blocks are where the order could vary. The emulator takes one instance of each kind.
      std::set<bool> kinds;
      for (const Config& instance :
           emulated ? instances_of(*operation, splits) : sampled_instances_of(*operation, splits)) {
        if (emulated && !kinds.insert(instance.stream_k).second) continue;
        SCOPED_TRACE(weft::to_string(instance));
        expect_repeatable(emulated ? 3 : 10, [&] { return test_case.gemm_with(instance); });
      }
    }
  }
}

Problem invariant(std::int64_t m, std::int64_t n, std::int64_t k) {
  return {.m = m, .n = n, .k = k, .a = reals(1), .b = reals(2), .options = {.batch_invariant = true}};
}

// A's formula gives its rows the same values for every M.
TEST_F(Selection, BatchInvariantGivesARowTheSameBitsForEveryM) {
  const std::int64_t n = emulated ? 40 : 2048;
  const std::int64_t k = emulated ? 200 : 2048;
  for (const Operation* operation : operations_for_bits()) {
    Bits before;
    for (const int m : {1, 2, 17, 33, 128, 257, 1024}) {
      if (emulated && m > 257) continue;
      OperationCase test_case(*operation, invariant(m, n, k));
      test_case.give_workspace();
      ASSERT_TRUE(test_case.right(test_case.gemm()));
      const Bits bits = bits_of(test_case.c(), m);
      EXPECT_TRUE(std::equal(before.begin(), before.end(), bits.begin()))
          << "M = " << m << " with " << weft::to_string(choice_for(*operation, test_case).config);
      before = bits;
    }
  }
}

// Then no choice of the selector can matter.
TEST_F(Selection, EveryInstanceThatAcceptsBatchInvariantGivesTheSameBits) {
  const auto wanted = [](const Config& instance) { return !emulated || instance.cluster.m * instance.cluster.n == 1; };
  for (const Operation* operation : operations_for_bits()) {
    const Problem problem = emulated ? invariant(24, 40, 136) : invariant(264, 520, 2056);
    OperationCase test_case(*operation, problem);
    test_case.give_workspace();
    ASSERT_TRUE(test_case.right(test_case.gemm()));
    const Bits chosen = bits_of(test_case.c(), problem.m);
    int accepting = 0;
    for (const Config& instance : instances_of(*operation, wanted)) {
      SCOPED_TRACE(name_of(operation->signature()) + " " + weft::to_string(instance));
      test_case.reset_c();
      const Status status = test_case.gemm_with(instance);
      if (status.ok()) {
        ++accepting;
        EXPECT_TRUE(bits_of(test_case.c(), problem.m) == chosen);
      } else {
        EXPECT_TRUE(refuses(status, StatusCode::unsupported, {"batch_invariant"}));
      }
    }
    EXPECT_GT(accepting, 1);
  }
}

#ifdef WEFT_EMULATE

TEST_F(Selection, EachDeviceGetsItsOwnAllowanceOfSharedMemory) {
  const Operation& operation = *operations().front();
  const OperationCase test_case(operation, {24, 40, 72});
  const auto on_a_small_device = [&](const Config& kernel) {
    emulator::settings() = {.shared_bytes = 48 * 1024};
    return test_case.gemm_with(kernel).ok();
  };
  const std::vector<Config> kernels = kernels_of(operation);
  const auto large = std::find_if_not(kernels.begin(), kernels.end(), on_a_small_device);
  ASSERT_NE(large, kernels.end());

  for (const int device : {0, 1, 0}) {
    emulator::settings() = {.devices = 2, .device = device};
    test_case.reset_c();
    EXPECT_TRUE(test_case.right(test_case.gemm_with(*large))) << "on device " << device;
    test_case.reset_c();
    EXPECT_TRUE(test_case.right(test_case.gemm())) << "on device " << device;
  }
}

TEST_F(Selection, ADeviceWithLessSharedMemoryStepsDown) {
  if (Target::WEFT_EMULATE != Target::sm80) GTEST_SKIP() << "the GPUs with 99 KB run the sm80 kernels";
  for (const Operation* operation : operations()) {
    for (const Staging staging : {Staging::shared, Staging::direct}) {
      const OperationCase test_case(*operation, {.m = 136, .n = 136, .k = 24, .options = {.b_staging = staging}});
      emulator::settings().shared_bytes = 99 * 1024;
      EXPECT_TRUE(test_case.right(test_case.gemm()));
    }
  }
}

TEST_F(Selection, AKernelFitsExactlyOrIsRefusedWithBothSizes) {
  const Operation& operation = *operations().front();
  const OperationCase test_case(operation, {24, 40, 24});
  const Config kernel = kernels_of(operation).front();

  emulator::settings().shared_bytes = 1;
  EXPECT_TRUE(refuses(test_case.gemm(), StatusCode::unsupported, {"bytes of shared memory", "has 1"}));
  const Status refusal = test_case.gemm_with(kernel);
  ASSERT_TRUE(refuses(refusal, StatusCode::unsupported, {"needs ", "bytes of shared memory"}));
  const int needed = std::stoi(refusal.message().substr(refusal.message().find_first_of("0123456789")));

  emulator::settings().shared_bytes = needed - 1;
  EXPECT_TRUE(refuses(test_case.gemm_with(kernel), StatusCode::unsupported,
                      {detail::text("needs ", needed), detail::text("has ", needed - 1)}));
  EXPECT_TRUE(test_case.untouched());
  emulator::settings().shared_bytes = needed;
  EXPECT_TRUE(test_case.right(test_case.gemm_with(kernel)));
}

TEST_F(Selection, AMissingDeviceIsReported) {
  const OperationCase test_case(*operations().front(), {8, 8, 8});
  emulator::settings().device = 1;
  EXPECT_TRUE(refuses(test_case.gemm(), StatusCode::runtime_error, {"could not find a GPU"}));
  EXPECT_TRUE(test_case.untouched());
}

#endif

}  // namespace
}  // namespace weft::test
