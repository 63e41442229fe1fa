// All that a launch needs but the Call.
#pragma once

#include <cstdint>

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
  double alpha;
  double beta;
  Reuse b_reuse;
  Handover handover;
  int stages;
  Stream stream;

  // For a C of so many columns.
  template <class CallType, class Real = RealOf<typename CallType::C::Value>>
  [[nodiscard]] auto epilogue_options(const CallType& call, std::int64_t columns) const {
    return EpilogueOptions<typename CallType::Fusion, Real>{
        static_cast<Real>(alpha), static_cast<Real>(beta), slots, problem.m, columns, call.fusion};
  }
};

}  // namespace weft::detail
