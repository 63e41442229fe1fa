#include "profiler/workload/workload.hpp"

#include <gmock/gmock.h>

#include <algorithm>
#include <cstdint>
#include <numeric>
#include <vector>

#include "profiler/workload/shrink.hpp"

namespace weft::profiler {
namespace {

using support::Variant;
using testing::ElementsAre;

TEST(Routing, EvenSharesDifferByOneRowAtMost) {
  EXPECT_THAT(route(11, 4, Routing::even), ElementsAre(0, 3, 6, 9, 11));
  EXPECT_THAT(route(1, 3, Routing::even), ElementsAre(0, 1, 1, 1));
}

TEST(Routing, SkewedSharesFollowZipfAndLeaveSomeExpertsIdle) {
  std::vector<std::int32_t> shares = route(16384, 64, Routing::skewed);
  EXPECT_EQ(shares.back(), 16384);
  std::adjacent_difference(shares.begin(), shares.end(), shares.begin());
  shares.erase(shares.begin());
  EXPECT_EQ(std::ranges::count(shares, 0), 8);
  std::ranges::sort(shares);
  EXPECT_NEAR(shares[63], 3553, 200);
  EXPECT_NEAR(shares[62], 3553 / 2.0, 150);
  EXPECT_THAT(route(5, 1, Routing::skewed), ElementsAre(0, 5));
}

TEST(Workload, CountsTheWorkOfEachVariant) {
  const Workload batched{.signature = {.variant = Variant::batched}, .count = 10};
  EXPECT_EQ(batched.multiply_adds({2, 4, 8}), 640);
  EXPECT_EQ(batched.bytes_moved({2, 4, 8}), 2 * 10 * (16 + 32 + 8));
  const Workload experts{.signature = {.variant = Variant::experts}, .count = 10};
  EXPECT_EQ(experts.multiply_adds({2, 4, 8}), 64);
  EXPECT_EQ(experts.bytes_moved({2, 4, 8}), 2 * (16 + 2 * 32 + 8));
  EXPECT_EQ(Workload{.signature = {.variant = Variant::swiglu}}.bytes_moved({2, 4, 8}), 2 * (16 + 32 + 4));
  const Workload int4{.signature = {.quantisation = Quantisation{.zero_points = false}}};
  EXPECT_EQ(int4.bytes_moved({2, 4, 256}), 2 * 512 + 1024 / 2 + 2 * 8 + 2 * 8);
}

TEST(Shrink, OnlyLargeShapesAreCut) {
  EXPECT_THAT(shrink_for_emulator({{300, 10, 999}, {1, 4096, 4096}, {1, 6144, 4096}, {8192, 8192, 8192}}),
              ElementsAre(Extents{300, 10, 999}, Extents{1, 256, 256}, Extents{256, 256, 256}));
}

TEST(Shrink, BatchesAndConvolutionsAreCutToo) {
  Workload batched{.signature = {.variant = Variant::batched}, .count = 256};
  std::vector<Suite> suites{{"", {{512, 512, 64}}}};
  EXPECT_TRUE(shrink_for_emulator(batched, suites));
  EXPECT_EQ(batched.count, 8);
  EXPECT_FALSE(shrink_for_emulator(batched, suites));

  Workload conv{.signature = {.variant = Variant::conv}, .convolution = {32, 64, {56, 3, 1}, {56, 3, 1}}};
  suites = {{"", {extents_of(conv.convolution, 512)}}};
  EXPECT_TRUE(shrink_for_emulator(conv, suites));
  EXPECT_THAT(suites[0].shapes, ElementsAre(Extents{2 * 15 * 15, 256, 9 * 32}));
}

}  // namespace
}  // namespace weft::profiler
