// Checks and times a suite's products as a model runs them: each reads the result of the one before it.
#pragma once

#include "profiler/cli/settings.hpp"
#include "support/operations/operation.hpp"

namespace weft::profiler {

// Prints a line for each suite. A wrong result throws.
void profile_chains(const Settings& settings, const support::Operation& operation);

}  // namespace weft::profiler
