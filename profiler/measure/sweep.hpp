// Checks and times the candidates for one shape. It knows nothing of the device that runs them.
#pragma once

#include <cstdint>
#include <functional>
#include <optional>
#include <string>
#include <vector>

#include "profiler/measure/checker.hpp"
#include "profiler/measure/timing.hpp"
#include "profiler/measure/watchdog.hpp"

namespace weft::profiler {

struct Method {
  int rounds = 21;
  int screening_rounds = 2;
  int finalists = 6;
  bool host_cost = false;
  // Screens each candidate between two bursts of the first one, and takes out what those say of the GPU's clock.
  bool steadies_screening = false;
};

struct Candidate {
  std::string instance;
  Call call;
  bool by_selector = false;
  // The selector runs for comparison even when the filters leave its instance out.
  bool may_win = true;
  std::string code{};  // of its config
};

// How far a candidate came, and so how carefully it was timed.
enum class Stage : std::uint8_t { failed, checked, screened, finalist, paired };

struct Measurement {
  std::string instance;
  bool by_selector = false;
  bool winner = false;
  Stage stage = Stage::checked;
  std::optional<double> screen_us;
  // The same, but the finalists stand to one another as they did when timed together.
  std::optional<double> sample_us;
  std::optional<double> us;
  std::optional<double> peer_us;
  std::optional<double> speedup;
  // The selector's time over the winner's.
  std::optional<double> over_best;
  std::optional<double> host_us;
  std::optional<double> peer_host_us;
  std::string code;
};

struct Sweep {
  Checker& checker;
  Watchdog& watchdog;
  // Null to check and time nothing.
  Timer* timer = nullptr;
  Method method;
  int copies_of_b = 1;
  std::vector<Candidate> candidates;
  // The peer's algorithms. The fastest right one is the peer.
  std::vector<Call> peer;
  // Hears at once of a candidate or a peer that is wrong or fails.
  std::function<void(const std::string& instance, const std::string& cause)> on_failure;
};

// One measurement for each candidate that takes the problem. Throws if the device is lost.
std::vector<Measurement> run(const Sweep& sweep);

}  // namespace weft::profiler
