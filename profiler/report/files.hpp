// Output files, which are never seen half written.
#pragma once

#include <filesystem>
#include <string_view>

namespace weft::profiler {

// Whether two paths name one file, which need not exist yet. An empty path names none.
bool same_file(const std::filesystem::path& one, const std::filesystem::path& other);

// Throws as write_atomically would, or if standard output or standard error goes to the file. It writes nothing.
void check_writable(const std::filesystem::path& file);

// Readers see the old contents or the new, never a part. A signal to stop takes effect only afterwards.
// Throws std::runtime_error.
void write_atomically(const std::filesystem::path& file, std::string_view contents);

// While it lives, other runs wait before they read and rewrite the file.
class FileLock {
 public:
  explicit FileLock(const std::filesystem::path& file);
  FileLock(const FileLock&) = delete;
  FileLock& operator=(const FileLock&) = delete;
  ~FileLock();

 private:
  int folder_;
};

}  // namespace weft::profiler
