#include "profiler/files.hpp"

#include <unistd.h>

#include <cerrno>
#include <fstream>
#include <stdexcept>
#include <string>
#include <system_error>

namespace weft::profiler {

bool same_file(const std::filesystem::path& one, const std::filesystem::path& other) {
  namespace fs = std::filesystem;
  if (one.empty() || other.empty()) return false;
  std::error_code absent;
  return fs::equivalent(one, other, absent) ||
         fs::weakly_canonical(fs::absolute(one)) == fs::weakly_canonical(fs::absolute(other));
}

void write_atomically(const std::filesystem::path& file, std::string_view contents) {
  namespace fs = std::filesystem;
  // Renaming would replace a device or a link instead of writing through it.
  if (fs::exists(file) && !fs::is_regular_file(file)) {
    throw std::runtime_error("cannot write " + file.string() + ": it is not a regular file");
  }
  const fs::path target = fs::weakly_canonical(file);
  const fs::path temporary = target.string() + ".partial" + std::to_string(getpid());

  std::ofstream stream(temporary, std::ios::binary);
  stream << contents;
  stream.close();
  std::error_code error(errno, std::generic_category());
  if (stream) fs::rename(temporary, target, error);
  if (!stream || error) {
    const std::string cause = error.message();
    fs::remove(temporary, error);
    throw std::runtime_error("cannot write " + file.string() + ": " + cause);
  }
}

}  // namespace weft::profiler
