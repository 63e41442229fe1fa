#include "profiler/shapes/numbers.hpp"

#include <gmock/gmock.h>

#include <stdexcept>
#include <string>
#include <utility>

namespace weft::profiler {
namespace {

using testing::HasSubstr;
using testing::ThrowsMessage;

TEST(Numbers, AreReadWhenEveryDigitIsGiven) {
  EXPECT_EQ(parse_extent("2E+00"), 2);
  for (const char* text : {"4096", "+4096", "04096", "4096.", "4096.0", "4096.000", "4_096", "4.096E+03", "4.096e3",
                           "4.096000000000000000e+03"}) {
    EXPECT_EQ(parse_extent(text), 4096) << text;
    EXPECT_EQ(parse_cell(text, ';'), 4096) << text;
  }
}

TEST(Numbers, AreRefusedWithTheCause) {
  const std::pair<std::string, std::string> cases[]{
      {"14.336", "write 14336"},    {"14,336", "write 14336"},
      {"14 336", "write 14336"},    {"4.000", "write 4000"},
      {"1.43E+04", "rounded away"}, {"1e3", "as in 1000"},
      {"4k", "1000 or of 1024"},    {"0x100", "hexadecimal"},
      {"1.25E+01", "whole number"}, {"2E-01", "whole number"},
      {"1E+99", "to 2000000000"},   {"2000000001", "to 2000000000"},
      {"1_6", "plain digits"},      {std::string(1'000'000, '1') + ".0", "...', but"},
  };
  for (const auto& one : cases) {
    EXPECT_THAT([&] { parse_extent(one.first); }, ThrowsMessage<std::invalid_argument>(HasSubstr(one.second)));
  }
}

TEST(Numbers, CellsMayBeGroupedWhereThatHasOneMeaning) {
  for (const char* text :
       {"14 336", "14\u00A0336", "14\u202F336", "14'336", "14,336.00", "14.336,00", "14336,0", "1,4336E+04"}) {
    EXPECT_EQ(parse_cell(text, ';'), 14336) << text;
  }
  EXPECT_EQ(parse_cell("14,336", ','), 14336);
  EXPECT_EQ(parse_cell("1.048.576", ';'), 1048576);
  for (const char* text : {"14,336", "14.336", "4,000", "1,2", "1,234,00", "14 33"}) {
    EXPECT_THROW(parse_cell(text, ';'), std::invalid_argument) << text;
  }
}

}  // namespace
}  // namespace weft::profiler
