#include "profiler/report/samples.hpp"

#include <algorithm>
#include <sstream>

#include <weft/device/select/describe.hpp>

namespace weft::profiler {

std::string samples_header() {
#define WEFT_NAME(name) "," #name
  return "problem,instance,us" WEFT_COST_INPUTS(WEFT_NAME) "\n";
#undef WEFT_NAME
}

std::string sample_rows(const support::SelectorReport& report, const std::vector<Measurement>& measurements) {
  constexpr int time_digits = 4;
  constexpr int input_digits = 15;
  std::ostringstream rows;
  for (const support::Weighed& candidate : report.candidates) {
    const auto found = std::ranges::find(measurements, to_string(candidate.config), &Measurement::instance);
    if (found == measurements.end() || !found->sample_us) continue;
    rows.precision(time_digits);
    rows << report.problem << ',' << found->instance << ',' << *found->sample_us;
    rows.precision(input_digits);
#define WEFT_WRITE(name) rows << ',' << candidate.inputs.name;
    WEFT_COST_INPUTS(WEFT_WRITE)
#undef WEFT_WRITE
    rows << '\n';
  }
  return rows.str();
}

}  // namespace weft::profiler
