#include "profiler/settings.hpp"

#include <regex>

namespace weft::profiler {

bool Settings::selects(const std::string& name, Staging instance_staging) const {
  if (b_staging != Staging::automatic && instance_staging != b_staging) return false;
  // A name that the profiler printed selects its instance, whatever characters it holds.
  return !instance_pattern || name == *instance_pattern || std::regex_search(name, std::regex(*instance_pattern));
}

}  // namespace weft::profiler
