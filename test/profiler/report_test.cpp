#include "profiler/report/report.hpp"

#include <gmock/gmock.h>

#include <vector>

#include <sstream>

#include "profiler/report/console.hpp"
#include "profiler/shapes/delimited.hpp"

namespace weft::profiler {
namespace {

using testing::AllOf;
using testing::HasSubstr;
using testing::MatchesRegex;
using testing::Not;

ShapeResult swept(Extents shape, double selector_speedup, double best_speedup) {
  return {shape,
          {{.instance = "chosen",
            .by_selector = true,
            .stage = Stage::paired,
            .us = 10 / selector_speedup,
            .peer_us = 10,
            .speedup = selector_speedup,
            .over_best = best_speedup / selector_speedup},
           {.instance = "fastest",
            .winner = true,
            .stage = Stage::paired,
            .us = 10 / best_speedup,
            .peer_us = 10,
            .speedup = best_speedup},
           {.instance = "wrong", .stage = Stage::failed}}};
}

Settings sweep() { return {.sweep = true, .peer = Peer::cublaslt}; }

TEST(Report, TheCsvHasARowForEveryInstance) {
  EXPECT_EQ(csv_header() + csv_rows(sweep(), "decode", swept({1, 2, 3}, 1, 2)),
            "m,n,k,instance,us,peer_us,speedup,suite,operation,stage,winner,front_door,over_best,screen_us,host_us,"
            "peer_host_us,details\n"
            "1,2,3,chosen,10.000,10.000,1.0000,decode,bf16_bf16_row_col_row,paired,0,1,2.0000,,,,\n"
            "1,2,3,fastest,5.000,10.000,2.0000,decode,bf16_bf16_row_col_row,paired,1,0,,,,,\n"
            "1,2,3,wrong,,,,decode,bf16_bf16_row_col_row,failed,0,0,,,,,\n");
}

TEST(Report, ASuitesNameStaysTextInTheCsv) {
  const auto row_of = [](const std::string& suite) { return csv_rows(sweep(), suite, swept({1, 2, 3}, 1, 2)); };
  for (const std::string formula : {"=1+1", "+1", "-1", "@SUM(A1)", "\t=1", " =1"}) {
    EXPECT_THAT(row_of(formula), HasSubstr(",\"'" + formula + "\","));
  }
  EXPECT_THAT(row_of("a;=1"), HasSubstr(",\"a;=1\","));
  for (const std::string name : {"llama-3", "a,b", "say \"so\"", "two\nlines"}) {
    EXPECT_EQ(split_csv(row_of(name), ',').at(0).fields.at(7), name);
  }
}

TEST(Report, TheTableGivesRatesOfWhatWasTimedInPairs) {
  EXPECT_THAT(table_rows(sweep(), swept({1000, 1000, 1000}, 1, 2)),
              AllOf(HasSubstr("10.00   200.0  0.60    10.00    1.000  door 2.000  chosen\n"), HasSubstr("fastest\n"),
                    Not(HasSubstr("wrong"))));
}

TEST(Report, ASweepIsRankedAndEndsWithTheWinnersConfig) {
  ShapeResult result = swept({1, 2, 3}, 1, 2);
  result.measurements[1].code = "weft::Config{}";
  result.measurements.push_back({.instance = "lucky", .stage = Stage::screened, .us = 1});
  result.measurements.push_back({.instance = "second", .stage = Stage::finalist, .us = 6});
  Settings settings = sweep();
  EXPECT_THAT(table_rows(settings, result),
              MatchesRegex(".*best of 5  fastest\n.*#2  second\n.*door 2.000  chosen\n.*#4  lucky\n"
                           "  constexpr auto config = weft::Config\\{\\};\n"));
  settings.top = 1;
  EXPECT_THAT(table_rows(settings, result), AllOf(HasSubstr("chosen"), Not(HasSubstr("second"))));
}

TEST(Report, TheProgressBarStaysBelowWhatIsPrinted) {
  std::ostringstream screen;
  Console(screen, nullptr).show_progress(1, 2, "here");
  EXPECT_EQ(screen.str(), "");
  Console console(screen, &screen);
  console.show_progress(1, 2, "here");
  console.print("a row\n");
  EXPECT_THAT(screen.str(),
              testing::EndsWith("\r\033[Ka row\n\r\033[K[###############...............] 1 of 2, at here"));
}

TEST(Report, TheSummaryGivesGeometricMeansAndWorstShapes) {
  EXPECT_EQ(summary(sweep(), "decode", {swept({1, 2, 3}, 2, 4), swept({4, 5, 6}, 0.5, 4)}),
            "decode: front door's speed-up: geometric mean 1.000, worst 0.500 at 4x5x6\n"
            "decode: best instance's speed-up: geometric mean 4.000, worst 4.000 at 1x2x3\n"
            "decode: front door's time over the best: geometric mean 4.000, worst 8.000 at 4x5x6\n");
}

TEST(Report, TheSummarySaysWhenBWasPackedOrShapesAreMissing) {
  Settings settings = sweep();
  settings.pack_b = true;
  EXPECT_THAT(summary(settings, "decode", {swept({1, 2, 3}, 2, 4), {{4, 5, 6}, {}}}),
              AllOf(HasSubstr("decode (B packed):"), HasSubstr("(only 1 of 2 shapes)")));
}

}  // namespace
}  // namespace weft::profiler
