// Which options go together.
#pragma once

#include "profiler/cli/settings.hpp"

namespace weft::profiler {

// Throws std::invalid_argument, with the flag and the cause, at what Weft or the peer does not offer.
void check_combination(const Settings& settings);

}  // namespace weft::profiler
