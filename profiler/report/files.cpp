#include "profiler/report/files.hpp"

#include <fcntl.h>
#include <sys/file.h>
#include <sys/stat.h>
#include <unistd.h>

#include <array>
#include <atomic>
#include <cerrno>
#include <csignal>
#include <cstddef>
#include <cstdio>
#include <stdexcept>
#include <string>
#include <system_error>

namespace weft::profiler {
namespace {

namespace fs = std::filesystem;

std::error_code last_error() { return {errno, std::generic_category()}; }

[[noreturn]] void fail(const fs::path& file, std::error_code error) {
  throw std::runtime_error("cannot write " + file.string() + ": " + error.message());
}

// Where the links lead, even if no file is there yet.
fs::path resolved(fs::path file) {
  // A loop of links makes exists throw.
  while (!fs::exists(file) && fs::is_symlink(file)) file = file.parent_path() / fs::read_symlink(file);
  return fs::weakly_canonical(fs::absolute(file));
}

// Renaming would replace a device or a link instead of writing through it.
fs::path target_of(const fs::path& file) {
  if (fs::exists(file) && !fs::is_regular_file(file)) {
    throw std::runtime_error("cannot write " + file.string() + ": it is not a regular file");
  }
  return resolved(file);
}

bool is_open_as(int descriptor, const fs::path& file) {
  struct stat opened{};
  struct stat named{};
  return fstat(descriptor, &opened) == 0 && stat(file.c_str(), &named) == 0 && opened.st_dev == named.st_dev &&
         opened.st_ino == named.st_ino;
}

// Puts off the signals that ask a program to stop. A mask would only send them to another thread, such as the driver's.
class DeferredSignals {
 public:
  DeferredSignals() {
    struct sigaction action{};
    action.sa_handler = [](int signal) { caught |= 1U << signal; };
    action.sa_flags = SA_RESTART;
    for (std::size_t i = 0; i < signals.size(); ++i) sigaction(signals[i], &action, &earlier_[i]);
  }
  DeferredSignals(const DeferredSignals&) = delete;
  DeferredSignals& operator=(const DeferredSignals&) = delete;
  ~DeferredSignals() {
    for (std::size_t i = 0; i < signals.size(); ++i) sigaction(signals[i], &earlier_[i], nullptr);
    const unsigned pending = caught.exchange(0);
    for (const int signal : signals) {
      if ((pending >> signal & 1U) != 0) std::raise(signal);
    }
  }

 private:
  static constexpr std::array signals{SIGHUP, SIGINT, SIGQUIT, SIGTERM};
  static inline std::atomic<unsigned> caught{0};
  std::array<struct sigaction, signals.size()> earlier_{};
};

}  // namespace

bool same_file(const std::filesystem::path& one, const std::filesystem::path& other) {
  if (one.empty() || other.empty()) return false;
  std::error_code absent;
  if (fs::exists(one) || fs::exists(other)) return fs::equivalent(one, other, absent);
  return resolved(one) == resolved(other);
}

void check_writable(const fs::path& file) {
  if (access(target_of(file).parent_path().c_str(), W_OK) != 0) fail(file, last_error());
  if (is_open_as(STDOUT_FILENO, file) || is_open_as(STDERR_FILENO, file)) {
    throw std::runtime_error("cannot write " + file.string() + ": what the profiler prints goes there too");
  }
}

void write_atomically(const fs::path& file, std::string_view contents) {
  const fs::path target = target_of(file);
  const fs::path temporary = target.string() + ".partial" + std::to_string(getpid());
  const DeferredSignals deferred;
  std::FILE* stream = std::fopen(temporary.c_str(), "wb");
  if (stream == nullptr) fail(file, last_error());
  const bool written = std::fwrite(contents.data(), 1, contents.size(), stream) == contents.size() &&
                       std::fflush(stream) == 0 && fsync(fileno(stream)) == 0;
  std::error_code error = written ? std::error_code() : last_error();
  if (std::fclose(stream) != 0 && !error) error = last_error();
  if (!error && fs::exists(target)) fs::permissions(temporary, fs::status(target).permissions(), error);
  if (!error) fs::rename(temporary, target, error);
  if (error) {
    std::error_code ignored;
    fs::remove(temporary, ignored);
    fail(file, error);
  }
}

// The lock is on the folder, since the file is replaced. Where the file system has no locks, there is none.
FileLock::FileLock(const fs::path& file) : folder_(open(target_of(file).parent_path().c_str(), O_RDONLY | O_CLOEXEC)) {
  if (folder_ >= 0) flock(folder_, LOCK_EX);
}

FileLock::~FileLock() {
  if (folder_ >= 0) close(folder_);
}

}  // namespace weft::profiler
