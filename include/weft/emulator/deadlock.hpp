// The report of who waits for what.
#pragma once

#include <cstdio>
#include <cstring>

#include <weft/emulator/fault.hpp>

namespace weft::detail::emulation {

struct WaitText {
  char text[200] = "";
};

inline WaitText describe_wait(const Lane& lane) {
  WaitText result;
  auto& text = result.text;
  const Warp& warp = *lane.warp;
  if ((warp.live & lane.bit()) == 0) return result;
  switch (lane.wait.reason) {
    case Wait::warp:
      std::snprintf(text, sizeof text, "at %s, for the rest of the warp", warp.instruction->name);
      break;
    case Wait::block_barrier: {
      const BlockBarrier& barrier = lane.block->barriers[lane.wait.which];
      std::snprintf(text, sizeof text, "at block barrier %d, which %d of %d threads have reached", lane.wait.which,
                    barrier.reached() * lanes_per_warp,
                    barrier.threads != 0 ? barrier.threads : lane.block->live_warps * lanes_per_warp);
      break;
    }
    case Wait::cluster_barrier:
      std::snprintf(text, sizeof text, "at the cluster's barrier");
      break;
    case Wait::mbarrier: {
      const Mbarrier& barrier = cluster().mbarriers[static_cast<std::size_t>(lane.wait.which)];
      std::snprintf(text, sizeof text,
                    "at the mbarrier at shared offset %d, whose phase %d lacks %d of %d arrivals and %d bytes",
                    barrier.offset, barrier.phase, barrier.missing_arrivals, barrier.arrivals, barrier.missing_bytes);
      break;
    }
    case Wait::registers:
      std::snprintf(text, sizeof text, "for registers that no other warp gives up");
      break;
  }
  return result;
}

// One line for each run of threads that wait for the same thing.
[[noreturn, gnu::cold]] inline void report_deadlock() {
  cluster().fault = "deadlock:";
  const int threads = cluster().grid.threads;
  for (const Block& block : cluster().blocks) {
    const Lane* lanes = block.warps->lanes;
    for (int first = 0, end = 1; first < threads; first = end++) {
      const WaitText wait = describe_wait(lanes[first]);
      while (end < threads && std::strcmp(describe_wait(lanes[end]).text, wait.text) == 0) ++end;
      if (wait.text[0] == '\0') continue;
      char who[80];
      if (end - first == 1) {
        std::snprintf(who, sizeof who, "\n  thread %d of block %d waits ", first, block.index);
      } else {
        std::snprintf(who, sizeof who, "\n  threads %d to %d of block %d wait ", first, end - 1, block.index);
      }
      cluster().fault.append(who).append(wait.text);
    }
  }
  abandon_cluster();
}

}  // namespace weft::detail::emulation
