#pragma once

#include <string>

#include "instances/survey.hpp"

namespace weft::profiler {

// The choice and why, its shared memory region by region, and what became of each other kernel.
std::string explanation(const catalog::Survey& survey);

}  // namespace weft::profiler
