#include "profiler/files.hpp"

#include <fcntl.h>
#include <sys/file.h>
#include <unistd.h>

#include <cerrno>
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

// Renaming would replace a device or a link instead of writing through it.
fs::path target_of(fs::path file) {
  if (fs::exists(file) && !fs::is_regular_file(file)) {
    throw std::runtime_error("cannot write " + file.string() + ": it is not a regular file");
  }
  while (fs::is_symlink(file)) file = file.parent_path() / fs::read_symlink(file);
  return fs::weakly_canonical(fs::absolute(file));
}

}  // namespace

bool same_file(const std::filesystem::path& one, const std::filesystem::path& other) {
  if (one.empty() || other.empty()) return false;
  std::error_code absent;
  return fs::equivalent(one, other, absent) ||
         fs::weakly_canonical(fs::absolute(one)) == fs::weakly_canonical(fs::absolute(other));
}

void check_writable(const fs::path& file) {
  if (access(target_of(file).parent_path().c_str(), W_OK) != 0) fail(file, last_error());
}

void write_atomically(const fs::path& file, std::string_view contents) {
  const fs::path target = target_of(file);
  const fs::path temporary = target.string() + ".partial" + std::to_string(getpid());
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
