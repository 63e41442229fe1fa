#pragma once

#include <string>

#include "support/operations/selector_report.hpp"

namespace weft::profiler {

// The choice and why, its shared memory region by region, and what became of each other kernel.
std::string explanation(const support::SelectorReport& report);

}  // namespace weft::profiler
