#pragma once

#include <cstdint>
#include <optional>
#include <stdexcept>

#include "profiler/measure/timing.hpp"

namespace weft::profiler {

// Thrown by a call that does not take the problem.
class Unsupported : public std::runtime_error {
 public:
  using std::runtime_error::runtime_error;
};

struct Mismatch {
  static constexpr std::int64_t only_batch = -1;

  std::int64_t row = 0;
  std::int64_t column = 0;
  double got = 0;
  double expected = 0;
  // An expert counts as a batch, but its rows are numbered as those of all of C.
  std::int64_t batch = only_batch;
};

enum class Tolerance : std::uint8_t {
  // Sums in float, rounded once.
  strict,
  // A peer may round its partial sums to C's type.
  loose,
};

class Checker {
 public:
  Checker() = default;
  Checker(const Checker&) = delete;
  Checker& operator=(const Checker&) = delete;
  virtual ~Checker() = default;

  // Fills C and the workspace with NaN, so that nothing an earlier call left there can pass for a result.
  virtual void poison() = 0;
  // Waits for the device and compares C with the reference.
  virtual std::optional<Mismatch> first_mismatch(Tolerance tolerance) = 0;
  // False after a fault that no later call can recover from.
  virtual bool device_is_usable() = 0;
};

}  // namespace weft::profiler
