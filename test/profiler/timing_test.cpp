#include "profiler/measure/timing.hpp"

#include <gtest/gtest.h>

#include <chrono>
#include <future>
#include <string>

#include "profiler/measure/watchdog.hpp"

namespace weft::profiler {
namespace {

using namespace std::chrono_literals;

TEST(Timing, Averages) {
  EXPECT_EQ(median({9, 1, 2}), 2);
  EXPECT_EQ(median({9, 1, 2, 4}), 3);
  EXPECT_DOUBLE_EQ(geometric_mean({0.5, 8}), 2);
}

TEST(Timing, BurstsAreWholeTurnsThroughTheCopies) {
  EXPECT_EQ(calls_per_burst(2000, 20, 13), 91);
  EXPECT_EQ(calls_per_burst(2000, 500, 13), 4);
  EXPECT_EQ(calls_per_burst(500, 9000, 2), 1);
  EXPECT_EQ(calls_per_burst(2000, 0, 200), 400);
}

TEST(Comparison, WarmsUpAndThenRunsForwardsAndBackwards) {
  std::string order;
  const auto burst = [&](char name) -> Burst {
    return [&order, name] {
      order += name;
      return 1.0;
    };
  };
  const Comparison comparison({burst('x'), burst('y')}, 2);
  EXPECT_EQ(order, "xyxyyxxyyx");
}

TEST(Comparison, ADriftingClockAndOneStallDoNotMoveTheRatio) {
  int tick = 0;
  const auto burst = [&](double us) -> Burst {
    return [&tick, us] { return ++tick == 10 ? 1e6 : us * (1 + 0.01 * tick); };
  };
  const Comparison comparison({burst(12), burst(10), burst(11)}, 7);
  EXPECT_NEAR(comparison.ratio(0, 1), 1.2, 1e-12);
  EXPECT_EQ(comparison.fastest(), 1U);
  EXPECT_EQ(comparison.fastest(2), 2U);
}

TEST(Watchdog, NamesTheActivityThatOutlastsTheLimitAndIgnoresIdleTime) {
  std::promise<std::string> alarm;
  std::future<std::string> raised = alarm.get_future();
  Watchdog watchdog(0.2, [&](const std::string& activity) { alarm.set_value(activity); });
  watchdog.watch("quick", [] {});
  EXPECT_EQ(raised.wait_for(400ms), std::future_status::timeout);
  ASSERT_EQ(watchdog.watch("stuck", [&] { return raised.wait_for(60s); }), std::future_status::ready);
  EXPECT_EQ(raised.get(), "stuck");
}

}  // namespace
}  // namespace weft::profiler
