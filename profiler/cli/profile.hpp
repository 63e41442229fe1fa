// Checks and times an operation on every shape of a run.
#pragma once

#include <vector>

#include "profiler/cli/settings.hpp"
#include "support/operations/operation.hpp"

namespace weft::profiler {

inline constexpr int failure = 1;

// Those that --instance, --b-staging, --fast-math and --split-float let through.
std::vector<Config> selected_instances(const Settings& settings, const support::Operation& operation);

// Prints as it goes, and gives the exit code.
int profile(const Settings& settings, const support::Operation& operation);

}  // namespace weft::profiler
