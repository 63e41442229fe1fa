#include "profiler/report/files.hpp"

#include <gmock/gmock.h>
#include <sys/resource.h>
#include <unistd.h>

#include <csignal>
#include <cstdio>
#include <cstdlib>
#include <filesystem>
#include <fstream>
#include <iterator>
#include <stdexcept>
#include <string>
#include <thread>

namespace weft::profiler {
namespace {

namespace fs = std::filesystem;

class AtomicWrite : public testing::Test {
 protected:
  AtomicWrite() { fs::create_directories(folder_); }
  ~AtomicWrite() override { fs::remove_all(folder_); }

  static std::string rest_of(std::ifstream& stream) { return {std::istreambuf_iterator<char>(stream), {}}; }

  fs::path folder_ = fs::path(testing::TempDir()) / ("weft_files_" + std::to_string(getpid()));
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

// The limit on a file's size raises SIGXFSZ in the middle of the write, and that sends the signal under test.
void write_until(int signal, const fs::path& file) {
  static int to_send = 0;
  to_send = signal;
  std::signal(SIGXFSZ, [](int /*signal*/) { kill(getpid(), to_send); });
  // Like the driver's threads, this one takes any signal that the writer blocks.
  std::thread(pause).detach();
  const rlimit limit{4096, 4096};
  setrlimit(RLIMIT_FSIZE, &limit);
  try {
    write_atomically(file, std::string(8192, 'x'));
  } catch (const std::runtime_error&) {
    std::_Exit(1);
  }
}

TEST_F(AtomicWrite, ASignalEndsTheProgramAndLeavesNothingBehind) {
  write_atomically(folder_ / "out.csv", "old");
  for (const int signal : {SIGINT, SIGTERM, SIGHUP}) {
    const auto write = [&] {
      std::signal(signal, SIG_DFL);
      write_until(signal, folder_ / "out.csv");
    };
    EXPECT_EXIT(write(), testing::KilledBySignal(signal), "");
    EXPECT_EQ(std::distance(fs::directory_iterator(folder_), {}), 1);
    std::ifstream file(folder_ / "out.csv");
    EXPECT_EQ(rest_of(file), "old");
  }
}

TEST_F(AtomicWrite, AnIgnoredSignalStaysIgnored) {
  const auto write_under_nohup = [&] {
    std::signal(SIGHUP, SIG_IGN);
    write_until(SIGHUP, folder_ / "out.csv");
  };
  EXPECT_EXIT(write_under_nohup(), testing::ExitedWithCode(1), "");
  EXPECT_TRUE(fs::is_empty(folder_));
}

TEST_F(AtomicWrite, TheFileThatTakesStandardOutputIsRefused) {
  const auto check_the_log = [&] {
    if (std::freopen((folder_ / "log").c_str(), "a", stdout) == nullptr) return;
    try {
      check_writable(folder_ / "log");
    } catch (const std::runtime_error& error) {
      std::fputs(error.what(), stderr);
      std::_Exit(1);
    }
  };
  EXPECT_EXIT(check_the_log(), testing::ExitedWithCode(1), "what the profiler prints goes there too");
}

TEST_F(AtomicWrite, LinksNameTheSameFileEvenBeforeItExists) {
  fs::create_symlink("real.csv", folder_ / "soft.csv");
  EXPECT_TRUE(same_file(folder_ / "soft.csv", folder_ / "real.csv"));
  write_atomically(folder_ / "real.csv", "");
  fs::create_hard_link(folder_ / "real.csv", folder_ / "hard.csv");
  EXPECT_TRUE(same_file(folder_ / "soft.csv", folder_ / "hard.csv"));
  EXPECT_FALSE(same_file(folder_ / "soft.csv", folder_ / "other.csv"));
}

}  // namespace
}  // namespace weft::profiler
