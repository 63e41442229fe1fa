// How times are compared. The power limit moves a GPU's clock, so only short, interleaved bursts are comparable.
#pragma once

#include <cstddef>
#include <functional>
#include <vector>

namespace weft::profiler {

// Enqueues one product that reads the given copy of B.
using Call = std::function<void(int copy)>;

// Runs a fixed number of calls to their end, and gives the microseconds that each took.
using Burst = std::function<double()>;

class Timer {
 public:
  Timer() = default;
  Timer(const Timer&) = delete;
  Timer& operator=(const Timer&) = delete;
  virtual ~Timer() = default;

  // Times the device's work.
  virtual Burst device_burst(const Call& call, int calls) = 0;
  // Times the host while it enqueues that work.
  virtual Burst host_burst(const Call& call, int calls) = 0;
};

double median(std::vector<double> values);
double geometric_mean(const std::vector<double>& values);

// How many calls fill a burst. Whole passes through the copies keep the end of one burst from warming the next's start.
int calls_per_burst(double burst_us, double call_us, int copies);

// Each round runs the bursts forwards and then backwards, so that a steady drift of the clock costs all the same.
// Two bursts run in the order x, y, y, x.
class Comparison {
 public:
  Comparison(const std::vector<Burst>& bursts, int rounds);

  [[nodiscard]] double us(std::size_t burst) const { return median(times_.at(burst)); }

  // The median, over the rounds, of one burst's time over another's.
  [[nodiscard]] double ratio(std::size_t numerator, std::size_t denominator) const;

  // The fastest burst from `first` on.
  [[nodiscard]] std::size_t fastest(std::size_t first = 0) const;

 private:
  std::vector<std::vector<double>> times_;
};

}  // namespace weft::profiler
