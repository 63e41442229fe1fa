// Any call gives the right answer and touches nothing else, or is refused by an instance that it named.
//
// WEFT_TEST_PROBLEMS sets the least number of problems to run. The test goes on until it has reached all its goals,
// unless it is a sample.
#include <iostream>
#include <iterator>

#include <weft/device/select/describe.hpp>
#include <weft/emulator/settings.hpp>

#include "test/device/draw.hpp"
#include "test/harness/property.hpp"

namespace weft::test {
namespace {

bool may_refuse(const Call& call) {
  const Options& options = call.problem.options;
  if (!call.instance) return false;
  return options.batch_invariant || !has_aligned_inputs(call) ||
         (options.b_staging != Staging::automatic && options.b_staging != call.instance->b_staging) ||
         (call.instance->stream_k && call.workspace != Workspace::ample);
}

// workspace_size knows only the splits that the selector weighs.
std::size_t split_bytes(const Call& call) {
  if (!call.instance || call.instance->split_k == 1) return 0;
  const auto [tile, cluster] = std::pair(call.instance->tile, call.instance->cluster);
  const std::int64_t rows = call.problem.m + std::int64_t{tile.m} * cluster.m;
  const std::int64_t columns = call.problem.n + std::int64_t{tile.n} * cluster.n;
  return static_cast<std::size_t>(rows * columns * call.instance->split_k) * sizeof(float) + 256;
}

class Property : public PropertyTest {
 protected:
  // Tells whether the call ran and, if `needs_workspace`, wrote to its workspace.
  bool check(const Call& call, Random& random, bool needs_workspace = false) {
    SCOPED_TRACE(detail::text("problem ", ran_ + refused_, " on ", call.multiprocessors, " multiprocessors"));
    emulator::settings() = {.seed = random.bits(), .multiprocessors = call.multiprocessors};
    OperationCase test_case(*call.operation, call.problem);
    if (call.workspace != Workspace::none) {
      const std::size_t ample = test_case.workspace_size() + split_bytes(call);
      const std::size_t bytes = call.workspace == Workspace::ample ? ample : random.bits() % (ample + 1);
      const int offset = random.pick({0, 0, 1, 4, 16, 255});
      test_case.give_workspace(bytes, offset, random.pick<std::uint8_t>({0x01, 0x7F, 0xA5, 0xFF}));
    }
    const std::optional<Config> named = call.weighed ? any_weighed(call, test_case, random) : call.instance;
    const Config instance = named ? *named : choice_for(call, test_case);
    SCOPED_TRACE((named ? "gemm_with " : "gemm, which chose ") + weft::to_string(instance));

    const Status status = named ? test_case.gemm_with(instance) : test_case.gemm();
    if (status.code() == StatusCode::unsupported && may_refuse(call)) {
      ++refused_;
      EXPECT_TRUE(test_case.untouched());
      EXPECT_FALSE(call.workspace == Workspace::ample && refuses(status, StatusCode::unsupported, {"a workspace of"}))
          << status.message();
      return false;
    }
    ++ran_;
    EXPECT_TRUE(test_case.right(status));
    return !needs_workspace || test_case.wrote_workspace();
  }

  void reach(const std::string& name, const Goal& goal, CallGenerator& generator) {
    constexpr int attempts = 12;
    for (int attempt = 0; attempt < attempts; ++attempt) {
      if (check(generator.call_for(goal, attempt > 1), generator.random(),
                goal.streams || goal.splits || goal.realigns))
        return;
    }
    ADD_FAILURE() << "no problem reached " << name;
  }

  std::uint64_t ran_ = 0;
  std::uint64_t refused_ = 0;

 private:
  // None for an empty C.
  static std::optional<Config> any_weighed(const Call& call, const OperationCase& test_case, Random& random) {
    const auto report = call.operation->selector_report(test_case.operands(), test_case.options());
    if (!report.ok()) return {};
    return random.pick(report.value().candidates).config;
  }

  static Config choice_for(const Call& call, const OperationCase& test_case) {
    const Result<Choice> choice = call.operation->explain(test_case.operands(), test_case.options());
    EXPECT_TRUE(succeeds(choice.status()));
    if (test_case.options().b_staging != Staging::automatic && call.problem.m > 0 && call.problem.n > 0) {
      EXPECT_EQ(choice.value().config.b_staging, test_case.options().b_staging);
    }
    return choice.value().config;
  }
};

using Check = DeviceTest;

TEST_F(Check, SeesOneWrongElementAndEachKindOfStrayWrite) {
  for (const auto values : {integers, reals}) {
    const Problem problem{.m = 9, .n = 9, .k = 40, .a = values(1), .c_spacing = {.gap = 3}};
    // The last element of C, then before C, in its first gap, and after it.
    for (const int index : {8 * 12 + 8, -1, 9, 8 * 12 + 9}) {
      const OperationCase test_case(*support::operations().front(), problem);
      ASSERT_TRUE(test_case.right(test_case.gemm()));
      AnyMatrix element = test_case.c();
      element.data += index * static_cast<int>(size_of(element.element));
      element.rows = element.cols = 1;
      fill(element, all(0.375F));
      EXPECT_FALSE(test_case.right({})) << "at " << index;
    }
  }
}

TEST_F(Property, EveryDrawnProblemIsRight) {
  constexpr int most_failures = 10;
  const std::uint64_t seed = property_seed();
  const std::uint64_t problems = environment("WEFT_TEST_PROBLEMS", support::emulated ? 200 : 3000);
  const bool sample = is_sample();

  CallGenerator generator(seed);
  std::map<std::string, Goal> goals = list_goals();
  const std::size_t goal_count = goals.size();
  const testing::TestResult& result = *testing::UnitTest::GetInstance()->current_test_info()->result();
  while ((ran_ < problems || (!sample && !goals.empty())) && result.total_part_count() < most_failures) {
    if (goals.empty() || (ran_ < problems && generator.random().one_in(2))) {
      check(generator.any_call(), generator.random());
    } else {
      const auto goal = std::next(goals.begin(), generator.random().between(0, std::ssize(goals) - 1));
      reach(goal->first, goal->second, generator);
      goals.erase(goal);
    }
  }
  std::cout << "Seed " << seed << " on " << support::device_name() << ": " << ran_ << " problems ran, " << refused_
            << " more were refused by the instance that they named, and " << goal_count - goals.size() << " of "
            << goal_count << " goals were tried.\n";
  EXPECT_GE(ran_, problems);
  EXPECT_TRUE(sample || goals.empty());
}

}  // namespace
}  // namespace weft::test
