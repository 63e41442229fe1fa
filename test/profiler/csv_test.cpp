#include "profiler/csv.hpp"

#include <gmock/gmock.h>
#include <unistd.h>

#include <filesystem>
#include <fstream>
#include <iterator>
#include <stdexcept>
#include <string>
#include <vector>

#include "profiler/files.hpp"

namespace weft::profiler {
namespace {

namespace fs = std::filesystem;

TEST(Csv, ReadsBackWhatItWrote) {
  const std::vector<std::string> fields{"plain", "a,b", "", "say \"so\"", "two\nlines"};
  const std::vector<CsvRow> rows = split_csv(join_csv(fields), ',');
  ASSERT_EQ(rows.size(), 1U);
  EXPECT_EQ(rows[0].fields, fields);
}

class AtomicWrite : public testing::Test {
 protected:
  AtomicWrite() { fs::create_directories(folder_); }
  ~AtomicWrite() override { fs::remove_all(folder_); }

  static std::string rest_of(std::ifstream& stream) { return {std::istreambuf_iterator<char>(stream), {}}; }

  fs::path folder_ = fs::path(testing::TempDir()) / ("weft_csv_" + std::to_string(getpid()));
};

TEST_F(AtomicWrite, AnOpenReaderKeepsTheOldContentsAndNothingIsLeftBehind) {
  write_atomically(folder_ / "out.csv", "old");
  std::ifstream before(folder_ / "out.csv");
  write_atomically(folder_ / "out.csv", "new");
  std::ifstream after(folder_ / "out.csv");
  EXPECT_EQ(rest_of(before), "old");
  EXPECT_EQ(rest_of(after), "new");
  EXPECT_EQ(std::distance(fs::directory_iterator(folder_), {}), 1);
}

TEST_F(AtomicWrite, GoesThroughALinkAndKeepsThePermissions) {
  fs::create_symlink("real.csv", folder_ / "link.csv");
  write_atomically(folder_ / "link.csv", "old");
  fs::permissions(folder_ / "real.csv", fs::perms::owner_all);
  write_atomically(folder_ / "link.csv", "new");
  EXPECT_EQ(fs::status(folder_ / "real.csv").permissions(), fs::perms::owner_all);
  std::ifstream real(folder_ / "real.csv");
  EXPECT_EQ(rest_of(real), "new");
}

TEST_F(AtomicWrite, NamesTheCauseOfAFailure) {
  using testing::HasSubstr;
  using testing::ThrowsMessage;
  EXPECT_THAT([&] { write_atomically(folder_ / "absent" / "out.csv", ""); },
              ThrowsMessage<std::runtime_error>(HasSubstr("out.csv: No such file or directory")));
  EXPECT_THAT([&] { write_atomically(folder_, ""); },
              ThrowsMessage<std::runtime_error>(HasSubstr("not a regular file")));
}

}  // namespace
}  // namespace weft::profiler
