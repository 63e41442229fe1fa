#include "profiler/cli/command_line.hpp"

#include <gmock/gmock.h>

#include <sstream>
#include <string>
#include <utility>
#include <variant>
#include <vector>

namespace weft::profiler {
namespace {

using testing::ElementsAre;
using testing::HasSubstr;

std::variant<Settings, ExitCode> parse(const std::string& arguments, std::ostream& out,
                                       const std::string& command = "gemm") {
  std::istringstream line("weft-profiler " + command + " " + arguments);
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

TEST(Settings, TheDefaultIsALinearLayerThroughTheSelector) {
  const Settings settings = settings_for("");
  EXPECT_EQ(name_of(settings.operation()), "bf16_bf16_row_col_row");
  EXPECT_THAT(settings.suites.at(0).shapes, ElementsAre(Extents{1, 20, 3}));
  EXPECT_TRUE(settings.runs_selector());
  EXPECT_FALSE(settings.runs_instances());
  EXPECT_FALSE(settings.has_peer());
  EXPECT_EQ(settings.method.rounds, 21);
}

TEST(Settings, TypesAndLayoutsNameTheOperation) {
  EXPECT_EQ(name_of(settings_for("--type F16").operation()), "f16_f16_row_col_row");
  EXPECT_EQ(name_of(settings_for("--out-type float --layout-a col --layout-b row --layout-c col").operation()),
            "bf16_float_col_row_col");
  const Settings packed = settings_for("--pack-b --layout-b row --vs cuBLASLt");
  EXPECT_EQ(name_of(packed.operation()), "bf16_bf16_row_packed_row");
  EXPECT_EQ(packed.workload.signature.b, support::Storage::row);
  EXPECT_TRUE(packed.has_peer());
}

TEST(Settings, VariantsAndEightBitTypesNameTheOperation) {
  const auto operation = [](const std::string& arguments) { return name_of(settings_for(arguments).operation()); };
  EXPECT_EQ(operation("--type e4m3_fnuz --epilogue tensor-scales"), "e4m3_fnuz_bf16_row_col_row_tensor_scales");
  EXPECT_EQ(operation("--type int8 --batch 5"), "int8_int32_row_col_row_batched");
  EXPECT_EQ(operation("--type int8 --epilogue vector-scales"), "int8_bf16_row_col_row_vector_scales");
  EXPECT_EQ(operation("--experts 4 --pack-b"), "bf16_bf16_row_packed_row_experts");
  EXPECT_EQ(operation("--b-type int4"), "bf16_bf16_row_int4g128_row");
  EXPECT_EQ(operation("--type f16 --b-type e4m3 --group-size 0 --zero-points"), "f16_f16_row_e4m3g0z_row");
  EXPECT_EQ(operation("--b-type nvfp4"), "bf16_bf16_row_nvfp4_row");
  EXPECT_EQ(operation("--type e4m3 --b-type mxfp4"), "e4m3_bf16_row_mxfp4_row");
  EXPECT_EQ(operation("--type e4m3 --b-type int4 --vs cublaslt"), "e4m3_bf16_row_int4g128_row");
  EXPECT_EQ(operation("--type e4m3 --block-scales --experts 4"), "e4m3_bf16_row_blocks_row_experts");
  EXPECT_EQ(operation("--list --experts 4 --type float"), "float_float_row_col_row_list");
  EXPECT_EQ(settings_for("--type float --fast-math --experts 4 --routing skewed").workload.details(),
            "4 experts; skewed; fast math");
}

TEST(Settings, AConvolutionGivesItsOwnShape) {
  std::ostringstream out;
  const auto settings = std::get<Settings>(
      parse("--conv 2x9x12x8 --filters 5 --window 3x2 --padding 1x0 --stride 2 --dilation 1x3", out));
  EXPECT_EQ(name_of(settings.operation()), "bf16_bf16_row_col_row_conv");
  EXPECT_THAT(settings.suites.at(0).shapes, ElementsAre(Extents{2 * 5 * 5, 5, 3 * 2 * 8}));
  EXPECT_THAT(refusal_of("--conv 2x9x12x8"), HasSubstr("--filters"));
  EXPECT_THAT(refusal_of("--conv 2x9x12 --filters 5"), HasSubstr("NxHxWxC"));
  EXPECT_THAT(refusal_of("--conv 2x9x12x3 --filters 5"), HasSubstr("a multiple of 8 channels"));
  EXPECT_THAT(refusal_of("--conv 2x9x12x8 --filters 5 --dilation 5"), HasSubstr("spans 11 pixels"));
  EXPECT_THAT(refusal_of("--conv 2x9x12x8 --filters 5 --stride 0"), HasSubstr("--stride is '0'"));
  EXPECT_THAT(refusal_of("--conv 99999x999x999x8 --filters 5"), HasSubstr("an extent over"));
  EXPECT_THAT(refusal_of("--conv 2x9x12x8 --filters 5 --vs cublaslt"), HasSubstr("no peer for a convolution"));
}

TEST(Settings, BadCombinationsAreRefusedWithTheCause) {
  const std::pair<std::string, std::string> cases[]{
      {"--out-type int32 --type e4m3", "needs --type int8"},
      {"--type int8 --out-type int32 --epilogue bias-gelu", "cannot be int32"},
      {"--fast-math", "only float and fp8"},
      {"--epilogue swiglu", "an even N"},
      {"--epilogue swiglu --batch 2", "excludes"},
      {"--batch 2 --experts 2", "excludes"},
      {"--b-type int4 --type float", "needs --type bf16 or f16"},
      {"--b-type int4 --group-size 48", "--group-size"},
      {"--b-type nvfp4 --type e4m3", "needs --type bf16 or f16"},
      {"--b-type mxfp4 --group-size 32", "groups of their own size"},
      {"--block-scales", "needs --type e4m3"},
      {"--block-scales --type e4m3 --pack-b", "no --pack-b"},
      {"--block-scales --type e4m3 --vs cublaslt-blocks", "a multiple of 512"},
      {"--vs cublaslt-blocks", "with --block-scales"},
      {"--group-size 32", "requires --b-type"},
      {"--b-type int8 --experts 2 --list", "excludes"},
      {"--vs cudnn", "only a convolution"},
      {"--vs cutlass --type f16", "only a plain linear layer"},
      {"--csv same --json ./same", "a file each"},
      {"--save-tuning new", "--sweep"},
      {"--save-tuning new --sweep --b-staging direct", "the best of all"},
      {"--samples new", "--sweep"},
      {"--samples new --sweep --after-kernel", "the calls alone"},
      {"--chain 2", "at least two"},
      {"--chain 2 --sweep", "only the selector's choices"},
      {"--chain 2 --layout-c col", "row-major and of one type"},
      {"--samples same --sweep --csv ./same", "a file of its own"},
      {"--tuning absent", "cannot load absent"},
      {"--routing skewed", "requires --experts"},
      {"--experts 2 --layout-c col", "--layout-c row"},
      {"--experts 2 --list --sweep", "no instances"},
      {"--vs cublaslt --type e5m2", "no peer for two operands of e5m2"},
      {"--vs cublaslt --type int8 --layout-b row", "along K"},
      {"--vs cublaslt --epilogue tensor-scales", "unless the type is fp8"},
      {"--vs cublaslt --epilogue bias-gelu --layout-c col", "column-major C"},
  };
  for (const auto& [flags, cause] : cases) EXPECT_THAT(refusal_of("--m 1 --n 3 --k 3 " + flags), HasSubstr(cause));
}

TEST(Settings, EachSubcommandNeedsItsOwnFlag) {
  const std::string cases[][3]{{"fused", "--epilogue bias-gelu", "bf16_bf16_row_col_row_bias_gelu"},
                               {"quantised", "--b-type int8", "bf16_bf16_row_int8g128_row"},
                               {"batched", "--batch 2", "bf16_bf16_row_col_row_batched"},
                               {"experts", "--experts 2", "bf16_bf16_row_col_row_experts"}};
  for (const auto& [command, flags, operation] : cases) {
    std::ostringstream out;
    EXPECT_EQ(name_of(std::get<Settings>(parse("--m 1 --n 2 --k 3 " + flags, out, command)).operation()), operation);
    EXPECT_EQ(std::get<ExitCode>(parse("--m 1 --n 2 --k 3", out, command)).value, 2);
    EXPECT_THAT(out.str(), HasSubstr(flags.substr(0, flags.find(' ')) + " is required"));
  }
}

TEST(Settings, ListNeedsNoShapeAndExplainDoes) {
  std::ostringstream out;
  const auto list = std::get<Settings>(parse("wgmma --code", out, "list"));
  EXPECT_EQ(list.command, Command::list);
  EXPECT_EQ(list.instance_pattern, "wgmma");
  EXPECT_EQ(std::get<Settings>(parse("--m 1 --n 2 --k 3", out, "explain")).command, Command::explain);
  EXPECT_EQ(std::get<ExitCode>(parse("", out, "explain")).value, 2);
}

TEST(Settings, ExtentsMayBeListsAndRanges) {
  std::ostringstream out;
  EXPECT_THAT(std::get<Settings>(parse("--m 1:9:x3 --n 7 --k 2,5:9:5", out)).suites.at(0).shapes,
              ElementsAre(Extents{1, 7, 2}, Extents{3, 7, 2}, Extents{9, 7, 2}, Extents{1, 7, 5}, Extents{3, 7, 5},
                          Extents{9, 7, 5}));
  const std::pair<std::string, std::string> cases[]{{"4,096", "not thousands"},
                                                    {"9:1", "ends before"},
                                                    {"1:9:x1", "at least 2"},
                                                    {"1:2:3:4", "a range is"},
                                                    {"1,", "is missing"},
                                                    {"1:9:0", "is '0'"},
                                                    {"1:2000000000", "at most 10000 shapes"},
                                                    {"1:5001", "give 10002 shapes"}};
  for (const auto& [m, cause] : cases) EXPECT_THAT(refusal_of("--n 1:2 --k 3 --m " + m), HasSubstr(cause));
}

TEST(Settings, FiltersSelectByStagingPatternOrWholeName) {
  const Settings settings = settings_for("--b-staging direct --instance 64x(8|16)");
  EXPECT_TRUE(settings.selects("t64x16-s4", Staging::direct));
  EXPECT_TRUE(settings.selects("64x(8|16)", Staging::direct));
  EXPECT_FALSE(settings.selects("t64x16-s4", Staging::shared));
  EXPECT_FALSE(settings.selects("t64x32-s4", Staging::direct));
  EXPECT_FALSE(settings.runs_selector());
  EXPECT_TRUE(settings_for("--instance x --sweep").runs_selector());
}

TEST(Settings, BadArgumentsAreRefusedByName) {
  EXPECT_THAT(refusal_of(""), HasSubstr("--shapes FILE"));
  EXPECT_THAT(refusal_of("--m 1 --n 2"), HasSubstr("--k"));
  EXPECT_THAT(refusal_of("--m 0 --n 2 --k 3"), HasSubstr("--m is '0'"));
  EXPECT_THAT(refusal_of("--shapes absent.csv"), HasSubstr("cannot read absent.csv"));
  for (const std::string bad : {"--type int4", "--out-type f16", "--instance (", "--rounds 0", "--vs torch"}) {
    EXPECT_THAT(refusal_of("--m 1 --n 2 --k 3 " + bad), HasSubstr(bad.substr(0, bad.find(' '))));
  }
}

TEST(Settings, AListThatCouldBeOneNumberIsSpelledOut) {
  const auto notes_on = [](const std::string& arguments) {
    std::ostringstream out;
    EXPECT_TRUE(std::holds_alternative<Settings>(parse(arguments, out)));
    return out.str();
  };
  EXPECT_EQ(notes_on("--m 1 --n 2 --k 14,336"),
            "weft-profiler: note: --k 14,336 is read as a list: 14 and 336. For one number, write it without commas, "
            "as in 14336\n");
  EXPECT_THAT(notes_on("--m 1,234,567 --n 2 --k 3"), HasSubstr("as in 1234567"));
  EXPECT_THAT(notes_on("--m 1 --n 4096,28,672 --k 3"),
              HasSubstr("--n 4096,28,672 is read as a list: 4096, 28 and 672"));
  EXPECT_THAT(notes_on("--m 1:16,384:512 --n 2 --k 3"), HasSubstr("1:16 and 384:512"));
  EXPECT_EQ(notes_on("--m 1,8,16 --n 1024,512 --k 16,4096"), "");
  EXPECT_THAT(refusal_of("--m 1,048,576 --n 2 --k 3"), HasSubstr("not thousands: write 1048576"));
  EXPECT_THAT(refusal_of("--m 1:4,096:x2 --n 2 --k 3"), HasSubstr("not thousands: write 4096"));
}

TEST(Settings, EveryNumericFlagReadsNumbersAlike) {
  for (const std::string ten : {"010", "+10", "10.0", "1.0E+01"}) {
    EXPECT_EQ(settings_for("--batch " + ten).workload.count, 10);
    EXPECT_EQ(settings_for("--experts " + ten).workload.count, 10);
    EXPECT_EQ(settings_for("--rounds " + ten).method.rounds, 10);
    EXPECT_EQ(settings_for("--sweep-rounds " + ten).method.screening_rounds, 10);
    EXPECT_EQ(settings_for("--finalists " + ten).method.finalists, 10);
    EXPECT_EQ(settings_for("--top " + ten).top, 10);
    EXPECT_EQ(settings_for("--timeout " + ten).timeout_seconds, 10);
  }
  for (const std::string flag : {"--batch", "--experts", "--rounds", "--top", "--timeout"}) {
    for (const char* value : {"0x10", "1,024", "4k", "nan", "-1"}) {
      EXPECT_THAT(refusal_of("--m 1 --n 2 --k 3 " + flag + " " + value), HasSubstr(flag + " is '" + value + "'"));
    }
  }
  EXPECT_THAT(refusal_of("--conv 1x9x9x1,024 --filters 5"), HasSubstr("write 1024"));
  EXPECT_THAT(refusal_of("--conv 1x9x9x8 --filters 1.024"), HasSubstr("write 1024"));
}

TEST(Settings, AnOptionIsNotTakenAsTheValueOfAnother) {
  for (const std::string flag : {"--csv", "--json", "--save-tuning", "--tuning", "--shapes", "--instance", "--top"}) {
    for (const char* next : {"--sweep", "-h"}) {
      EXPECT_THAT(refusal_of(flag + " " + next), testing::AllOf(HasSubstr(flag + ": needs a"), HasSubstr(next)));
    }
  }
  EXPECT_THAT(refusal_of("--m 1 --n 2 --k 3 --csv -"), HasSubstr("needs a file"));
  EXPECT_EQ(settings_for("--csv ./--sweep").csv, "./--sweep");
  EXPECT_EQ(settings_for("--instance -s4").instance_pattern, "-s4");
}

TEST(Settings, AnOutputMayNotBeAnInput) {
  for (const std::string flag : {"--csv", "--json", "--save-tuning", "--samples"}) {
    EXPECT_THAT(refusal_of("--shapes in --sweep " + flag + " ./in"), HasSubstr(flag + " would overwrite the shapes"));
  }
  EXPECT_THAT(refusal_of("--m 1 --n 2 --k 3 --tuning in --csv in"), HasSubstr("would overwrite the tuning"));
}

TEST(Settings, AWildcardIsNoRegularExpression) {
  for (const std::string pattern : {"*wgmma*", "?x", "[", "+", "a{"}) {
    const auto says_so =
        testing::AllOf(HasSubstr("'" + pattern + "' is not a regular expression"), HasSubstr("Write .*"));
    EXPECT_THAT(refusal_of("--m 1 --n 2 --k 3 --instance " + pattern), says_so);
    std::ostringstream out;
    EXPECT_EQ(std::get<ExitCode>(parse(pattern, out, "list")).value, 2);
    EXPECT_THAT(out.str(), says_so);
  }
  EXPECT_THAT(refusal_of("--instance " + std::string(100'000, '(')), HasSubstr("at most 4096 characters"));
}

}  // namespace
}  // namespace weft::profiler
