#include "profiler/measure/timing.hpp"

#include <algorithm>
#include <cmath>

namespace weft::profiler {

double median(std::vector<double> values) {
  std::ranges::sort(values);
  return (values.at((values.size() - 1) / 2) + values.at(values.size() / 2)) / 2;
}

double geometric_mean(const std::vector<double>& values) {
  double sum = 0;
  for (const double value : values) sum += std::log(value);
  return std::exp(sum / static_cast<double>(values.size()));
}

int calls_per_burst(double burst_us, double call_us, int copies) {
  // A longer graph would take more time to build than to run.
  constexpr double shortest_call_us = 5;
  const int calls = static_cast<int>(std::ceil(burst_us / std::max(call_us, shortest_call_us)));
  return calls < copies ? calls : calls / copies * copies;
}

Comparison::Comparison(const std::vector<Burst>& bursts, int rounds) : times_(bursts.size()) {
  for (const Burst& warm_up : bursts) warm_up();
  for (int round = 0; round < rounds; ++round) {
    for (std::size_t i = 0; i < bursts.size(); ++i) times_[i].push_back(bursts[i]() / 2);
    for (std::size_t i = bursts.size(); i-- > 0;) times_[i].back() += bursts[i]() / 2;
  }
}

double Comparison::ratio(std::size_t numerator, std::size_t denominator) const {
  std::vector<double> ratios = times_.at(numerator);
  for (std::size_t round = 0; round < ratios.size(); ++round) ratios[round] /= times_.at(denominator)[round];
  return median(ratios);
}

std::size_t Comparison::fastest(std::size_t first) const {
  std::size_t best = first;
  for (std::size_t i = first + 1; i < times_.size(); ++i) {
    if (ratio(i, best) < 1) best = i;
  }
  return best;
}

}  // namespace weft::profiler
