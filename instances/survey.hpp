// All that the selector knows about one problem.
#pragma once

#include <optional>
#include <string>
#include <vector>

#include <weft/core/config.hpp>
#include <weft/core/plan.hpp>

namespace weft::catalog {

// Of one kernel, under its best schedule.
struct Verdict {
  Config config{};
  std::optional<double> predicted_us{};
  std::string refusal{};  // if there is no prediction
};

struct Survey {
  Config choice{};
  std::string reason{};
  std::vector<Placement> regions{};  // of the choice's plan: A's stages, B's, the sums, C's tile and the barriers
  std::vector<Verdict> verdicts{};

  // As a tuning file spells them.
  std::string gpu{};
  std::string problem{};
};

}  // namespace weft::catalog
