#include "profiler/measure/sweep.hpp"

#include <gmock/gmock.h>

#include <map>
#include <optional>
#include <stdexcept>
#include <string>
#include <vector>

namespace weft::profiler {
namespace {

using testing::ElementsAre;
using testing::HasSubstr;
using testing::IsEmpty;
using testing::Optional;
using testing::ThrowsMessage;

// A device on which each call states its own cost and whether it leaves C right.
class SweepTest : public testing::Test, public Checker, public Timer {
 public:
  void poison() override { right_ = false; }
  bool device_is_usable() override { return usable_; }

  std::optional<Mismatch> first_mismatch(Tolerance /*tolerance*/) override {
    if (!usable_) throw std::runtime_error("illegal address");
    return right_ ? std::nullopt : std::optional(mismatch_);
  }

  Burst device_burst(const Call& call, int calls) override {
    return [this, call, calls] {
      const double start = clock_us_;
      for (int i = 0; i < calls; ++i) call(i % copies);
      return (clock_us_ - start) / calls;
    };
  }

  Burst host_burst(const Call& call, int calls) override {
    return [burst = device_burst(call, calls)] { return burst() / 10; };
  }

 protected:
  static constexpr int copies = 4;

  Call kernel(double us, bool right = true) {
    return [this, us, right](int /*copy*/) {
      clock_us_ += us;
      right_ = right;
    };
  }

  std::map<std::string, Measurement> results() {
    std::map<std::string, Measurement> by_name;
    for (const Measurement& measurement : run(sweep_)) by_name[measurement.instance] = measurement;
    return by_name;
  }

  Mismatch mismatch_{3, 5, 1.5, 2.5};
  bool right_ = false;
  bool usable_ = true;
  double clock_us_ = 0;
  std::vector<std::string> failures_;
  Watchdog watchdog_{0, {}};
  Sweep sweep_{
      .checker = *this,
      .watchdog = watchdog_,
      .timer = this,
      .method = {.finalists = 2},
      .copies_of_b = copies,
      .on_failure = [this](const auto& instance, const auto& cause) { failures_.push_back(instance + ": " + cause); },
  };
};

TEST_F(SweepTest, ThePeerIsItsFastestRightAlgorithm) {
  sweep_.candidates = {{"selector", kernel(20), true}};
  sweep_.peer = {kernel(40), kernel(1, false), kernel(30), [](int) { throw std::runtime_error("unsupported"); }};
  sweep_.method.host_cost = true;
  const Measurement selector = results().at("selector");
  EXPECT_EQ(selector.stage, Stage::paired);
  EXPECT_THAT(selector.us, Optional(20));
  EXPECT_THAT(selector.peer_us, Optional(30));
  EXPECT_THAT(selector.speedup, Optional(1.5));
  EXPECT_THAT(selector.host_us, Optional(2));
  EXPECT_THAT(selector.peer_host_us, Optional(3));
  EXPECT_THAT(failures_, IsEmpty());
}

TEST_F(SweepTest, APeerThatIsNeverRightGivesNoSpeedUp) {
  sweep_.candidates = {{"selector", kernel(20), true}};
  sweep_.peer = {kernel(10, false)};
  const Measurement selector = results().at("selector");
  EXPECT_THAT(selector.us, Optional(20));
  EXPECT_FALSE(selector.speedup);
  EXPECT_THAT(failures_, ElementsAre(HasSubstr("the peer: none of its algorithms works")));
}

TEST_F(SweepTest, AMismatchInABatchNamesIt) {
  mismatch_.batch = 7;
  sweep_.candidates = {{"selector", kernel(20, false), true}};
  results();
  EXPECT_THAT(failures_, ElementsAre("selector: wrong at batch 7, row 3, column 5: got 1.5, expected 2.5"));
}

TEST_F(SweepTest, ASweepTimesTheWinnerAndTheSelectorAfresh) {
  sweep_.candidates = {{"selector", kernel(25), true},
                       {"slow", kernel(80)},
                       {"refuses", [](int) { throw Unsupported("K is odd"); }},
                       {"best", kernel(20)},
                       {"second", kernel(22)}};
  sweep_.peer = {kernel(40)};
  const auto all = results();
  EXPECT_FALSE(all.contains("refuses"));
  EXPECT_EQ(all.at("slow").stage, Stage::screened);
  EXPECT_THAT(all.at("slow").speedup, Optional(0.5));
  EXPECT_EQ(all.at("second").stage, Stage::finalist);
  EXPECT_EQ(all.at("best").stage, Stage::paired);
  EXPECT_THAT(all.at("best").speedup, Optional(2));
  EXPECT_THAT(all.at("selector").over_best, Optional(1.25));
  for (const auto& [name, measurement] : all) EXPECT_EQ(measurement.winner, name == "best") << name;
  EXPECT_THAT(failures_, IsEmpty());
}

TEST_F(SweepTest, LuckInScreeningDoesNotWin) {
  int calls = 0;
  sweep_.candidates = {{"steady", kernel(20)}, {"lucky", [&](int copy) { kernel(++calls < 50 ? 10 : 30)(copy); }}};
  const auto all = results();
  EXPECT_LT(all.at("lucky").screen_us, all.at("steady").screen_us);
  EXPECT_GT(all.at("lucky").sample_us, all.at("steady").sample_us);
  EXPECT_TRUE(all.at("steady").winner);
}

TEST_F(SweepTest, ASelectorOutsideTheFiltersIsComparedButCannotWin) {
  sweep_.candidates = {{"selector", kernel(10), true, false}, {"selected", kernel(20)}};
  const auto all = results();
  EXPECT_TRUE(all.at("selected").winner);
  EXPECT_THAT(all.at("selector").over_best, Optional(0.5));
}

TEST_F(SweepTest, WrongInstancesAreReportedAndTheOthersGoOn) {
  sweep_.candidates = {{"good", kernel(20)},
                       {"idle", [](int) {}},
                       {"racy", [&](int copy) { kernel(1, copy == 0)(copy); }},
                       {"broken", [](int) { throw std::runtime_error("launch failed"); }},
                       {"better", kernel(15)}};
  const auto all = results();
  EXPECT_THAT(failures_, ElementsAre("idle: wrong at row 3, column 5: got 1.5, expected 2.5",
                                     testing::EndsWith("when launched back to back"), "broken: launch failed"));
  EXPECT_EQ(all.at("racy").stage, Stage::failed);
  EXPECT_FALSE(all.at("racy").us);
  EXPECT_TRUE(all.at("better").winner);
}

TEST_F(SweepTest, ARefusalByTheSelectorIsAFailure) {
  sweep_.candidates = {{"selector", [](int) { throw Unsupported("needs sm_90a"); }, true}};
  EXPECT_EQ(results().at("selector").stage, Stage::failed);
  EXPECT_THAT(failures_, ElementsAre("selector: needs sm_90a"));
}

TEST_F(SweepTest, ALostDeviceEndsTheSweepAndNamesTheInstance) {
  sweep_.candidates = {{"faults", [&](int) { usable_ = false; }}, {"next", kernel(20)}};
  EXPECT_THAT([&] { results(); }, ThrowsMessage<std::runtime_error>("faults: illegal address"));
  EXPECT_EQ(clock_us_, 0);
}

TEST_F(SweepTest, ScreeningCostsAboutAMillisecondOfDeviceTime) {
  double spent_us = 0;
  const Call counted = [&](int copy) {
    spent_us += 14;
    kernel(14)(copy);
  };
  sweep_.candidates = {{"first", kernel(12)}, {"second", kernel(13)}, {"counted", counted}};
  EXPECT_EQ(results().at("counted").stage, Stage::screened);
  EXPECT_LT(spent_us, 1500);
}

TEST_F(SweepTest, SteadiedScreeningTakesOutAClockThatSlows) {
  const auto slowing = [this](double us) -> Call {
    return [this, us](int copy) { kernel(us * (1 + clock_us_ / 20'000))(copy); };
  };
  sweep_.candidates = {{"first", slowing(40)}, {"second", slowing(42)}, {"third", slowing(44)}, {"last", slowing(38)}};
  const auto last_over_first = [&] {
    clock_us_ = 0;
    const auto found = results();
    return found.at("last").screen_us.value_or(0) / found.at("first").screen_us.value_or(1);
  };
  EXPECT_GT(last_over_first(), 1.05);
  sweep_.method.steadies_screening = true;
  EXPECT_NEAR(last_over_first(), 0.95, 0.03);
}

TEST_F(SweepTest, WithoutATimerEachRunsOnceAndHasNoTime) {
  sweep_.timer = nullptr;
  sweep_.candidates = {{"selector", kernel(20), true}};
  const Measurement selector = results().at("selector");
  EXPECT_EQ(selector.stage, Stage::checked);
  EXPECT_FALSE(selector.us);
  EXPECT_EQ(clock_us_, 20);
}

}  // namespace
}  // namespace weft::profiler
