#include "profiler/settings.hpp"

#include <gmock/gmock.h>

#include <sstream>
#include <string>
#include <variant>
#include <vector>

namespace weft::profiler {
namespace {

using testing::ElementsAre;
using testing::HasSubstr;

std::variant<Settings, ExitCode> parse(const std::string& arguments, std::ostream& out) {
  std::istringstream line("weft-profiler gemm " + arguments);
  std::vector<std::string> words;
  for (std::string word; line >> word;) words.push_back(word);
  std::vector<const char*> argv;
  argv.reserve(words.size());
  for (const std::string& word : words) argv.push_back(word.c_str());
  return parse_command_line(static_cast<int>(argv.size()), argv.data(), out, out);
}

Settings settings_for(const std::string& arguments) {
  std::ostringstream out;
  auto parsed = parse("--m 1 --n 020 --k 3 " + arguments, out);
  EXPECT_EQ(out.str(), "");
  return std::get<Settings>(parsed);
}

std::string refusal_of(const std::string& arguments) {
  std::ostringstream out;
  EXPECT_EQ(std::get<ExitCode>(parse(arguments, out)).value, 2);
  return out.str();
}

TEST(Settings, TheDefaultIsALinearLayerThroughTheFrontDoor) {
  const Settings settings = settings_for("");
  EXPECT_EQ(name_of(settings.operation()), "bf16_bf16_row_col_row");
  EXPECT_THAT(settings.suites.at(0).shapes, ElementsAre(Extents{1, 20, 3}));
  EXPECT_TRUE(settings.runs_front_door());
  EXPECT_FALSE(settings.runs_instances());
  EXPECT_FALSE(settings.against_cublaslt);
  EXPECT_EQ(settings.method.rounds, 21);
}

TEST(Settings, TypesAndLayoutsNameTheOperation) {
  EXPECT_EQ(name_of(settings_for("--type F16").operation()), "f16_f16_row_col_row");
  EXPECT_EQ(name_of(settings_for("--out-type float --layout-a col --layout-b row --layout-c col").operation()),
            "bf16_float_col_row_col");
  const Settings packed = settings_for("--pack-b --layout-b row --vs cuBLASLt");
  EXPECT_EQ(name_of(packed.operation()), "bf16_bf16_row_packed_row");
  EXPECT_EQ(packed.matrices.b, catalog::Storage::row);
  EXPECT_TRUE(packed.against_cublaslt);
}

TEST(Settings, FiltersSelectByStagingPatternOrWholeName) {
  const Settings settings = settings_for("--b-staging direct --instance 64x(8|16)");
  EXPECT_TRUE(settings.selects("t64x16-s4", Staging::direct));
  EXPECT_TRUE(settings.selects("64x(8|16)", Staging::direct));
  EXPECT_FALSE(settings.selects("t64x16-s4", Staging::shared));
  EXPECT_FALSE(settings.selects("t64x32-s4", Staging::direct));
  EXPECT_FALSE(settings.runs_front_door());
  EXPECT_TRUE(settings_for("--instance x --sweep").runs_front_door());
}

TEST(Settings, BadArgumentsAreRefusedByName) {
  EXPECT_THAT(refusal_of(""), HasSubstr("--shapes FILE"));
  EXPECT_THAT(refusal_of("--m 1 --n 2"), HasSubstr("--k"));
  EXPECT_THAT(refusal_of("--m 0 --n 2 --k 3"), HasSubstr("--m is '0'"));
  EXPECT_THAT(refusal_of("--shapes absent.csv"), HasSubstr("cannot read absent.csv"));
  for (const std::string bad : {"--type int8", "--out-type f16", "--instance (", "--rounds 0", "--vs torch"}) {
    EXPECT_THAT(refusal_of("--m 1 --n 2 --k 3 " + bad), HasSubstr(bad.substr(0, bad.find(' '))));
  }
}

}  // namespace
}  // namespace weft::profiler
