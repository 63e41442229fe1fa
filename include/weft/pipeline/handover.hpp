// How one kernel follows another without leaving memory idle between them. The first releases the next as its own last
// loads go out, and the next sends the L2 for its first weights while it waits. That is right even if the first one
// writes them, since all of its stores pass through the L2.
//
// A GEMM never releases before its own wait, so the kernel that follows it can overlap no earlier one. A call's helper
// kernels do, which is safe because the GEMM beside them waits.
#pragma once

#include <weft/feed/feed.hpp>
#include <weft/schedule/work.hpp>

namespace weft::detail {

struct Handover {
  int early_k_blocks = 0;   // of B, that a block prefetches
  int late_k_blocks = 0;    // that a block has left to load when it releases the next kernel
  bool constant_b = false;  // B may go to its ring before the wait.

  // How many of the work's K blocks are left to load at the release. Below 0, there is none.
  WEFT_DEVICE int release_at(const Work& work) const { return work.next_k_blocks == 0 ? late_k_blocks : -1; }

  // The threads that load B call this with their first work, before they wait.
  template <OperandFeed B>
  WEFT_DEVICE void prefetch([[maybe_unused]] const B& b, [[maybe_unused]] const Work& work) const {
    if constexpr (!for_amd && B::traits.prefetches) {
      auto ahead = b;
      ahead.seek(work);
      WEFT_NO_UNROLL
      for (int k = min(early_k_blocks, work.k_blocks); k > 0; --k) ahead.prefetch();
    }
  }

  // The multiplying warps call this with their first work. It waits, unless start_tile can.
  template <bool DirectB, OperandFeed B>
  WEFT_DEVICE void take_over(const B& b, const Work& work) const {
    if (loads_early(DirectB) && constant_b && work.exists) return allow_early_loads();
    if constexpr (B::traits.filler != Filler::tma) prefetch(b, work);
    wait_for_previous_kernel();
  }

  // Points the feeds at a tile, and fills their rings.
  template <bool DirectB, class Ring>
  WEFT_DEVICE static void start_tile(OperandFeed auto& a, OperandFeed auto& b, const Work& work) {
    if constexpr (loads_early(DirectB)) {
      b.seek(work);
      Ring::prime(work.k_blocks, b);
      wait_for_previous_kernel();
      a.seek(work);
      Ring::prime(work.k_blocks, a);
    } else {
      seek(a, b, work);
      Ring::prime(work.k_blocks, b, a);
    }
  }

 private:
  // AMD's kernels do not overlap.
  WEFT_HOST_DEVICE static constexpr bool loads_early(bool direct_b) { return direct_b && !for_amd; }
};

}  // namespace weft::detail
