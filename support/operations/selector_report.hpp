// All that the selector knows about one problem.
#pragma once

#include <optional>
#include <string>
#include <vector>

#include <weft/core/interface/config.hpp>
#include <weft/core/plan.hpp>
#include <weft/device/costs/cost_inputs.hpp>

namespace weft::support {

// Of one kernel, under its best schedule.
struct Prediction {
  Config config{};
  std::optional<double> predicted_us{};
  std::string refusal{};  // if there is no prediction
};

// One tile and schedule of a kernel.
struct Weighed {
  Config config{};
  double predicted_us = 0;
  detail::CostInputs inputs{};
};

struct SelectorReport {
  Config choice{};
  std::string reason{};
  std::vector<Placement> regions{};  // of the choice's plan: in the order of GemmPlan::RegionName
  std::vector<Prediction> predictions{};
  std::vector<Weighed> candidates{};

  // As a tuning file spells them.
  std::string gpu{};
  std::string problem{};
};

}  // namespace weft::support
