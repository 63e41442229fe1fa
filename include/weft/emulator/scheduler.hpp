// Who runs next. A warp runs for as long as it can, so that warps drift as far apart as their barriers let them.
#pragma once

#include <bit>
#include <cstdint>

#include <weft/emulator/deadlock.hpp>
#include <weft/emulator/phases.hpp>

namespace weft::detail::emulation {

inline Warp* draw_ready_warp() {
  Cluster& state = cluster();
  const int warps = static_cast<int>(state.warps.size());
  const int first = state.random.below(warps);
  for (int i = 0; i < warps; ++i) {
    Warp& warp = state.warps[static_cast<std::size_t>((first + i) % warps)];
    if (warp.ready != 0) return &warp;
  }
  return nullptr;
}

// Makes a lane the running one, of this warp if it has one ready. TMA loads land only when nothing else can happen.
inline Fiber& schedule(Warp* warp) {
  Cluster& state = cluster();
  while (warp == nullptr || warp->ready == 0) {
    warp = draw_ready_warp();
    state.first_lane = state.random.below(lanes_per_warp);
    state.lanes_ascend = state.random.below(2) == 0;
    if (warp != nullptr) break;
    if (state.transfers.empty()) report_deadlock();
    land_transfer(static_cast<std::size_t>(state.random.below(static_cast<int>(state.transfers.size()))));
  }

  const LaneSet rotated = std::rotr(warp->ready, state.first_lane);
  const int step = state.lanes_ascend ? std::countr_zero(rotated) : lanes_per_warp - 1 - std::countl_zero(rotated);
  Lane& lane = warp->lanes[(state.first_lane + step) % lanes_per_warp];
  warp->ready &= ~lane.bit();
  state.running = &lane;
  threadIdx.x = static_cast<unsigned>(lane.thread);
  blockIdx.x = static_cast<unsigned>(lane.block->index);
  return *lane.fiber;
}

// Returns when the lane has been woken and its turn has come.
inline void suspend(Lane& lane) { lane.fiber->switch_to(schedule(lane.warp)); }

// May let other warps go first.
inline void offer_turn(Lane& lane) {
  if (cluster().random.below(2) == 0) return;
  wake(lane);
  lane.fiber->switch_to(schedule(nullptr));
}

// Keeps a warp from leaving the instruction that it is performing.
inline void hold(Warp& warp, Wait wait) {
  warp.ready = 0;
  for (int i = 0; i < lanes_per_warp; ++i) warp.lanes[i].wait = wait;
}

inline void release(Warp& warp) { warp.ready = warp.live; }

// Each lane learns what the others know, and all that they do before the next tick.
inline void share_views(Warp& warp) {
  Lane* const lanes = warp.lanes;
  const SharedClock& first = warp.leader().view.clock;
  bool alike = true;
  for (int i = 0; i < lanes_per_warp; ++i) {
    View& view = lanes[i].view;
    alike = alike && view.clock == first && view.fence < view.warp;
    view.warp = cluster().now + 1;
  }
  if (alike) return;

  const auto merged = std::make_shared<Clock>(*first);
  for (int i = 0; i < lanes_per_warp; ++i) {
    const View& view = lanes[i].view;
    if (view.clock != first && (i == 0 || view.clock != lanes[i - 1].view.clock)) merged->join(*view.clock);
    merged->learn(view.lane, view.fence, Order::fenced);
  }
  for (int i = 0; i < lanes_per_warp; ++i) lanes[i].view.clock = merged;
}

// A buffer lies in registers that the whole wave shares. Lanes run one after another, so those that have made as many
// accesses as the busiest are taken to have run the same instructions.
WEFT_MODEL_HOT void compare_buffers(Warp& warp) {
  const Lane* busiest = warp.lanes;
  for (const Lane* lane = warp.lanes; lane != warp.lanes + lanes_per_warp; ++lane) {
    if (lane->buffers.accesses > busiest->buffers.accesses) busiest = lane;
  }
  const BufferTrace common = busiest->buffers;
  for (Lane* lane = warp.lanes; lane != warp.lanes + lanes_per_warp; ++lane) {
    if (lane->buffers.accesses == common.accesses && lane->buffers.hash != common.hash) {
      fault(*lane, "it and thread %d of the same wave give different buffers to one instruction", busiest->thread);
    }
    lane->buffers = {};
  }
  warp.used_buffers = false;
}

// Judges what the lanes have done since the warp last converged.
inline void settle_accesses(Warp& warp) {
  cluster().counters.bank_conflicts += warp.requests.settle();
  if (amd && warp.used_buffers) compare_buffers(warp);
}

inline void perform_if_gathered(Warp& warp) {
  if (warp.gathered != warp.live) return;
  const WarpInstruction& instruction = *warp.instruction;
  if (instruction.needs_all_lanes && warp.live != all_lanes) {
    fault(warp.leader(), "%s needs all %d lanes, but its warp has %d", instruction.name, lanes_per_warp,
          std::popcount(warp.live));
  }
  warp.gathered = 0;
  settle_accesses(warp);
  if (instruction.orders_memory) share_views(warp);
  release(warp);
  if (instruction.perform != nullptr) instruction.perform(warp);
  tick();
}

// Waits until the warp has performed the instruction. All lanes must give the same `uniform_operand`.
WEFT_MODEL void converge(const WarpInstruction& instruction, void* operands = nullptr,
                         std::uint64_t uniform_operand = 0) {
  Lane& lane = this_lane();
  Warp& warp = *lane.warp;
  if (warp.gathered == 0) {
    warp.instruction = &instruction;
    warp.uniform_operand = uniform_operand;
  } else if (warp.instruction != &instruction || warp.uniform_operand != uniform_operand) {
    fault(lane, "divergence: it is at %s while thread %d is at %s%s", instruction.name,
          warp.lanes[std::countr_zero(warp.gathered)].thread, warp.instruction->name,
          warp.instruction == &instruction ? " with other operands" : "");
  }
  lane.operands = operands;
  lane.wait = {Wait::warp};
  warp.gathered |= lane.bit();
  perform_if_gathered(warp);
  suspend(lane);
}

template <class Operands>
Operands& operands_of(const Lane& lane) {
  return *static_cast<Operands*>(lane.operands);
}

}  // namespace weft::detail::emulation
