// All that a launch needs but the Call.
#pragma once

#include <weft/arch/stream.hpp>
#include <weft/device/call/problem.hpp>
#include <weft/epilogue/protocol.hpp>
#include <weft/pipeline/handover.hpp>
#include <weft/schedule/tile_map.hpp>

namespace weft::detail {

struct LaunchRequest {
  Problem problem;  // A and B may have moved to the workspace
  Schedule schedule;
  WorkspaceSlots slots;
  float alpha;
  float beta;
  Reuse b_reuse;
  Handover handover;
  int stages;
  Stream stream;
};

}  // namespace weft::detail
