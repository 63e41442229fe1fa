// The files of a run, and version 1 of the tuning format.
#include "profiler/report/outputs.hpp"

#include <gmock/gmock.h>
#include <unistd.h>

#include <filesystem>
#include <fstream>
#include <iterator>
#include <regex>
#include <stdexcept>
#include <string>

#include <weft/tuning.hpp>

#include "profiler/report/files.hpp"

namespace weft::profiler {
namespace {

namespace fs = std::filesystem;
using testing::HasSubstr;
using testing::ThrowsMessage;

constexpr const char* gpu = "sm_90 with 132 multiprocessors";
constexpr const char* problem = "bf16_bf16_row_col_row 1x16x4096x4096";

constexpr Config every_member{{16, 64, 128},
                              Staging::shared,
                              4,
                              2,
                              Target::sm90,
                              {1, 4, 1},
                              Staging::shared,
                              Staging::direct,
                              Instruction::wgmma,
                              MainLoop::warp_specialised,
                              FirstOperand::b,
                              8,
                              2,
                              {1, 1, 2},
                              3,
                              true,
                              true,
                              true,
                              true};

constexpr const char* version_1 =
    "weft-tuning 1\n"
    "gpu: sm_90 with 132 multiprocessors\n"
    "bf16_bf16_row_col_row 1x16x4096x4096: weft::Config{.tile = {16, 64, 128}, .b_staging = weft::Staging::shared, "
    ".stages = 4, .ring = 2, .target = weft::Target::sm90, .warps = {1, 4, 1}, .a_staging = weft::Staging::shared, "
    ".c_staging = weft::Staging::direct, .instruction = weft::Instruction::wgmma, .main_loop = "
    "weft::MainLoop::warp_specialised, .first_operand = weft::FirstOperand::b, .alignment = 8, .resident_blocks = 2, "
    ".cluster = {1, 1, 2}, .band = 3, .stream_k = true, .realign = true, .fast_math = true, .scale_sums = true}\n"
    "checksum: 1621447244262820761\n";

class Files : public testing::Test {
 protected:
  Files() { fs::create_directories(folder_); }
  ~Files() override { fs::remove_all(folder_); }

  static std::string contents_of(const fs::path& file) {
    std::ifstream stream(file);
    return {std::istreambuf_iterator<char>(stream), {}};
  }

  static ShapeResult won_by(const Config& config) {
    return {{16, 4096, 4096},
            {{.instance = "a \"name\"",
              .winner = true,
              .stage = Stage::paired,
              .us = 2.5,
              .code = detail::code_of(config)}}};
  }

  Status load(const std::string& text) const {
    write_atomically(settings_.save_tuning, text);
    return load_tuning(settings_.save_tuning).status();
  }

  fs::path folder_ = fs::path(testing::TempDir()) / ("weft_outputs_" + std::to_string(getpid()));
  Settings settings_{.sweep = true, .json = folder_ / "out.json", .save_tuning = folder_ / "out.tuning"};
};

TEST_F(Files, TheJsonHasTypedColumnsAndTheConfig) {
  write_atomically(settings_.json, "earlier");
  Outputs outputs(settings_, gpu);
  EXPECT_EQ(contents_of(settings_.json), "earlier");
  outputs.add("7", won_by({}), problem);
  EXPECT_EQ(
      contents_of(settings_.json),
      "[\n"
      R"({"m":16,"n":4096,"k":4096,"instance":"a \"name\"","us":2.5,"peer_us":null,"speedup":null,"suite":"7",)"
      R"("operation":"bf16_bf16_row_col_row","stage":"paired","winner":true,"front_door":false,"over_best":null,)"
      R"("screen_us":null,"host_us":null,"peer_host_us":null,"details":"","config":"weft::Config{.tile = {128, 128, 64}}"})"
      "\n]\n");
}

TEST_F(Files, ATuningIsWrittenAndReadAsVersion1) {
  Outputs(settings_, gpu).add("", won_by(every_member), problem);
  EXPECT_EQ(contents_of(settings_.save_tuning), version_1);
  const Tuning tuning = load_tuning(settings_.save_tuning).value();
  EXPECT_EQ(instances_in(tuning).find(problem)->config.value(), every_member);
  EXPECT_TRUE(load("\xEF\xBB\xBF" + std::regex_replace(version_1, std::regex("\n"), "\r\n\r\n")).ok());
}

TEST_F(Files, ASweepKeepsWhatAnotherHasSavedMeanwhile) {
  Outputs outputs(settings_, gpu);
  ASSERT_TRUE(load(version_1).ok());
  outputs.add("", won_by({}), "another");
  const Tuning tuning = load_tuning(settings_.save_tuning).value();
  EXPECT_EQ(instances_in(tuning).find(problem)->config.value(), every_member);
  EXPECT_EQ(instances_in(tuning).find("another")->config.value(), Config{});
  EXPECT_EQ(instances_in(tuning).find("other"), nullptr);
}

TEST_F(Files, ADamagedOrForeignTuningIsRefusedWithTheCauseAndLeftAlone) {
  const auto with = [](const char* from, const char* to) {
    return std::regex_replace(version_1, std::regex(from), to);
  };
  const std::pair<std::string, std::string> cases[]{
      {"", "not a tuning file"},
      {"m,n,k\n1,2,3\n", "not a tuning file"},
      {with("tuning 1", "tuning 2"), "version is 2"},
      {with("stages = 4", "stages = 5"), "do not match the checksum in line 4"},
      {with("checksum.*", ""), "cut short"},
      {with("gpu: ", "gpu "), "line 2 has no"},
      {std::string(version_1) + "more\n", "line 5 follows"},
  };
  for (const auto& [text, cause] : cases) {
    EXPECT_THAT(load(text).message(), HasSubstr(cause));
    EXPECT_THAT([&] { const Outputs outputs(settings_, gpu); }, ThrowsMessage<std::runtime_error>(HasSubstr(cause)));
    EXPECT_EQ(contents_of(settings_.save_tuning), text);
  }
  ASSERT_TRUE(load(version_1).ok());
  EXPECT_THAT([&] { const Outputs outputs(settings_, "gfx942"); },
              ThrowsMessage<std::runtime_error>(HasSubstr("is for sm_90")));
  EXPECT_THAT(load_tuning(folder_ / "absent").message(), HasSubstr("No such file"));
  EXPECT_THAT(load_tuning(folder_).message(), HasSubstr("directory"));
}

}  // namespace
}  // namespace weft::profiler
