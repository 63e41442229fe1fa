// What script/fit reads: for each instance that a sweep timed, the time and all that the cost model knows.
#pragma once

#include <string>
#include <vector>

#include "profiler/measure/sweep.hpp"
#include "support/operations/selector_report.hpp"

namespace weft::profiler {

std::string samples_header();

std::string sample_rows(const support::SelectorReport& report, const std::vector<Measurement>& measurements);

}  // namespace weft::profiler
