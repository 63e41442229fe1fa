// The shared-memory plan, and the views of its regions.
#include <gtest/gtest.h>

#include <climits>
#include <cstdint>
#include <numeric>
#include <vector>

#include <weft/core/plan.hpp>

#include "test/harness/random.hpp"

namespace weft {
namespace {

template <class... Ts>
void expect_sound(const Plan<Ts...>& plan) {
  int end = 0;
  for (const Placement& region : plan.regions.items) {
    EXPECT_EQ(region.offset % region.alignment, 0);
    end = detail::max(end, region.offset + region.bytes);
    for (const Placement* other = plan.regions.items; other != &region; ++other) {
      const bool share_bytes = detail::max(region.offset, other->offset) <
                               detail::min(region.offset + region.bytes, other->offset + other->bytes);
      EXPECT_FALSE(share_bytes && (region.phases & other->phases) != 0);
    }
  }
  EXPECT_EQ(plan.bytes, end);
}

TEST(Plan, RegionsThatLiveTogetherAreDisjoint) {
  constexpr auto plan = make_plan(Region<f16>{256}, Region<f16>{256}, Region<float>{256});
  EXPECT_EQ(plan.bytes, 2048);
  expect_sound(plan);
}

TEST(Plan, ALaterRegionReusesTheBytesOfEarlierOnes) {
  constexpr auto plan = make_plan(Region<f16>{.count = 256, .phases = 1}, Region<f16>{.count = 256, .phases = 1},
                                  Region<float>{.count = 256, .phases = 2});
  EXPECT_EQ(plan.bytes, 1024);
  expect_sound(plan);
}

TEST(Plan, EachRegionIsAlignedToItsElementAtLeast) {
  constexpr auto plan = make_plan(Region<std::int8_t>{3}, Region<f16>{5}, Region<float>{7, 1});
  EXPECT_EQ(plan.regions[1].offset, 4);
  EXPECT_EQ(plan.regions[2].offset, 16);
  EXPECT_EQ(plan.bytes, 44);
}

TEST(Plan, AnEmptyRegionTakesNothing) {
  EXPECT_EQ(make_plan(Region<f16>{5}, Region<f16>{0, 1024}, Region<f16>{1}).bytes, 12);
}

TEST(Plan, ASmallRegionFillsAHole) {
  constexpr auto plan = make_plan(Region<float>{1}, Region<float>{1, 128}, Region<float>{31});
  EXPECT_EQ(plan.regions[2].offset, 4);
  EXPECT_EQ(plan.bytes, 132);
  static_assert(FitsSharedMemory<plan.bytes, 132>::value);
}

TEST(Plan, DrawnPlansAreSound) {
  test::Random random(1);
  const auto draw = [&]<class T>(T) {
    return Region<T>{random.between(0, 40), 1 << random.between(0, 7), random.between<Phases>(0, 7)};
  };
  for (int i = 0; i < 5000 && !HasFailure(); ++i) {
    expect_sound(make_plan(draw(char{}), draw(f16{}), draw(float{}), draw(double{}), draw(char{}), draw(f16{})));
  }
}

class View : public testing::Test {
 protected:
  using Elements = std::vector<int>;

  View() { std::iota(memory_.begin(), memory_.end(), 0); }

  static Elements elements(const SharedView<int>& view) {
    Elements found;
    found.reserve(static_cast<std::size_t>(view.size()));
    for (int i = 0; i < view.size(); ++i) found.push_back(view[i]);
    return found;
  }

  Elements memory_ = Elements(10);
  SharedView<int> all_{memory_.data(), 10};
};

TEST_F(View, SlicesCompose) {
  EXPECT_EQ(elements(all_.slice(2, 3)), (Elements{2, 3, 4}));
  EXPECT_EQ(elements(all_.slice(1, 5, 2).slice(4, 3, -2)), (Elements{9, 5, 1}));
  EXPECT_EQ(elements(all_.slice(9, 10, -1).slice(7, 3, -3)), (Elements{2, 5, 8}));
}

TEST_F(View, ASliceNeverLeavesItsParent) {
  const SharedView<int> parent = all_.slice(8, 4, -2);
  const Elements whole = elements(parent);
  for (const int first : {INT_MIN, -1, 0, 1, 3, 4, INT_MAX}) {
    for (const int count : {-1, 0, 1, 2, 5, INT_MAX}) {
      for (const int step : {INT_MIN, -3, -1, 0, 1, 2, INT_MAX}) {
        Elements expected;
        for (std::int64_t i = first; step != 0 && i >= 0 && i < 4 && std::ssize(expected) < count; i += step) {
          expected.push_back(whole[static_cast<std::size_t>(i)]);
        }
        EXPECT_EQ(elements(parent.slice(first, count, step)), expected) << first << ", " << count << ", " << step;
      }
    }
  }
}

}  // namespace
}  // namespace weft
