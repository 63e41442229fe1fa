#include "profiler/report/samples.hpp"

#include <gmock/gmock.h>

#include <algorithm>
#include <string>

#include <weft/device/select/describe.hpp>

namespace weft::profiler {
namespace {

using testing::StartsWith;

TEST(Samples, ARowHasEveryInputOfACandidateThatWasTimed) {
  const Config timed{.tile = {128, 104, 64}};
  const Config failed{.tile = {128, 112, 64}};
  const Config skipped{.tile = {128, 120, 64}};
  const support::SelectorReport report{.candidates = {{failed}, {timed, 9, {.m = 123'456'789, .n = 2}}, {skipped}},
                                       .problem = "a problem"};
  const std::string rows =
      sample_rows(report, {{.instance = to_string(timed), .sample_us = 12.3456}, {.instance = to_string(failed)}});
  EXPECT_THAT(samples_header(), StartsWith("problem,instance,us,m,n,k,"));
  EXPECT_THAT(rows, StartsWith("a problem," + to_string(timed) + ",12.35,123456789,2,0,"));
  EXPECT_EQ(std::ranges::count(rows, '\n'), 1);
  EXPECT_EQ(std::ranges::count(rows, ','), std::ranges::count(samples_header(), ','));
}

}  // namespace
}  // namespace weft::profiler
