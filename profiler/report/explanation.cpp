#include "profiler/report/explanation.hpp"

#include <algorithm>
#include <array>
#include <cmath>
#include <cstddef>
#include <iomanip>
#include <sstream>
#include <vector>

#include <weft/device/select/config_code.hpp>
#include <weft/device/select/describe.hpp>
#include <weft/schedule/work.hpp>

#include "profiler/report/report.hpp"

namespace weft::profiler {
namespace {

std::string when_live(Phases phases) {
  if (phases == all_phases) return "always";
  std::string names;
  const auto add = [&](Phases phase, const char* name) {
    if ((phases & phase) != 0) names += (names.empty() ? "while " : ", ") + std::string(name);
  };
  add(detail::multiplying, "multiplying");
  add(detail::storing, "storing");
  add(detail::reducing, "reducing over K");
  return names;
}

void write_plan(std::ostream& out, const std::vector<Placement>& regions, Staging b_staging) {
  std::array names{"A's stages", "B's stages", "partial sums", "C's buffers", "barriers", "split floats"};
  // A kernel whose tiles can be narrowed has one region for both.
  const bool joined = b_staging == Staging::shared && regions.size() > 1 && regions[1].bytes == 0;
  if (joined) names[0] = "stages of both";
  out << "\nShared memory       offset    bytes  live\n";
  for (std::size_t i = 0; i < regions.size(); ++i) {
    if ((joined && i == 1) || (i + 1 == names.size() && regions[i].bytes == 0)) continue;
    const auto [offset, bytes, alignment, phases] = regions[i];
    out << "  " << std::left << std::setw(16) << names.at(i) << std::right << std::setw(8)
        << (bytes > 0 ? std::to_string(offset) : "-") << std::setw(9) << bytes
        << (bytes > 0 ? "  " + when_live(phases) : "") << '\n';
  }
}

void write_predictions(std::ostream& out, std::vector<support::Prediction> predictions) {
  std::ranges::stable_sort(predictions, {},
                           [](const support::Prediction& one) { return one.predicted_us.value_or(INFINITY); });
  out << "\nEach kernel under its best schedule, by predicted time\n" << std::fixed << std::setprecision(1);
  for (const auto& [config, predicted_us, refusal] : predictions) {
    if (predicted_us) {
      out << std::setw(10) << *predicted_us << " us  " << to_string(config) << '\n';
    } else {
      out << "      refused  " << to_string(config) << "\n               " << refusal << '\n';
    }
  }
}

}  // namespace

std::string explanation(const support::SelectorReport& report) {
  std::ostringstream out;
  out << "Choice: " << to_string(report.choice) << "\nWhy: " << report.reason << '\n'
      << declaration_of(detail::code_of(report.choice));
  write_plan(out, report.regions, report.choice.b_staging);
  write_predictions(out, report.predictions);
  return out.str();
}

}  // namespace weft::profiler
