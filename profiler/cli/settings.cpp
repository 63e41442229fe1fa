#include "profiler/cli/settings.hpp"

#include <cstddef>
#include <regex>
#include <stdexcept>

namespace weft::profiler {

bool Settings::selects(const std::string& name, Staging instance_staging) const {
  if (b_staging != Staging::automatic && instance_staging != b_staging) return false;
  // A name that the profiler printed selects its instance, whatever characters it holds.
  return !instance_pattern || name == *instance_pattern || std::regex_search(name, std::regex(*instance_pattern));
}

void check_pattern(const std::string& pattern) {
  // std::regex recurses on each character.
  constexpr std::size_t longest = 4096;
  if (pattern.size() > longest) {
    throw std::invalid_argument("--instance takes at most " + std::to_string(longest) + " characters");
  }
  try {
    static_cast<void>(std::regex(pattern));
  } catch (const std::regex_error&) {
    throw std::invalid_argument("--instance '" + pattern + "' is not a regular expression. " + pattern_advice);
  }
}

}  // namespace weft::profiler
