// How long a dispatch will take.
#pragma once

#include <weft/device/dispatch.hpp>

namespace weft::detail {

inline double predicted_microseconds(const Dispatch& dispatch, const Problem& problem, const DeviceInfo& device) {
  const Config& config = dispatch.config;
  const Schedule& schedule = dispatch.schedule;
  const auto turns = static_cast<double>(ceil_div(PersistentWalk<>::patch_count(schedule), schedule.resident_clusters));
  const double k = static_cast<double>(problem.k) / config.cluster.k;
  const double area = config.tile.m * config.tile.n;
  const double slow = config.alignment < 16 ? 8 : 1;
  return turns * slow * (k + 100) * max(area / 2.6e6, (config.tile.m + config.tile.n) / 3e4) +
         (splits_k(config) ? 1 : 0) + 1.0 / device.multiprocessors;
}

}  // namespace weft::detail
