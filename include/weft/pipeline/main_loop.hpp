// What the pipelines have in common.
#pragma once

#include <weft/block/tiled_atom.hpp>
#include <weft/core/plan.hpp>
#include <weft/feed/feed.hpp>
#include <weft/schedule/work.hpp>

namespace weft {

// A pipeline runs a block from its first instruction to its last. Its
//   template <int Stages> static void run(a, b, gemm, epilogue, const BlockContext& block)
// takes two feeds, the block GEMM and the epilogue, and must wait for the previous kernel before it uses them.
template <class P>
concept Pipeline = requires {
  { P::threads } -> std::convertible_to<int>;
  { P::min_stages } -> std::convertible_to<int>;
  { P::max_stages } -> std::convertible_to<int>;  // more would not help
  { P::barriers_per_stage } -> std::convertible_to<int>;
  { P::stage_phases } -> std::convertible_to<Phases>;
  { P::multicasts } -> std::convertible_to<bool>;
};

namespace detail {

// How many of the newest K blocks the block GEMM may still use when it returns.
constexpr int lag_of(const Config& config) {
  return config.instruction == Instruction::wgmma && !config.scale_sums ? 1 : 0;
}

// The registers that a multiplying thread spends on accumulators and rings.
constexpr int held_registers(const Config& config, int element_bytes, bool fp8) {
  const auto [m, n, k] = config.tile;
  const int through_ring = for_amd ? 1 : 0;
  const int a = m * (config.a_staging == Staging::direct ? config.warps.n : through_ring);
  const int b = n * (config.b_staging == Staging::direct ? config.warps.m : through_ring);
  // With no direct operand, a ring holds a converted B. Its codes take up to one more slot.
  const int converted = holds_ring(config) && !has_direct_feed(config) ? n * config.warps.m * (config.ring + 1) : 0;
  const int accumulators = m * n * config.warps.k * (promotes(config, fp8) || config.scale_sums ? 2 : 1);
  return (accumulators + ((a + b) * config.ring + converted) * k * element_bytes / 4) /
         (config.warps.m * config.warps.n * config.warps.k * warp_size);
}

// Calls body(k, k % Ring) for each K block. The loop is unrolled Ring times, which makes the slot a constant.
//
// AMD's compiler would join a loop's exits, lose count of the loads in flight and wait for them all. So there the whole
// passes over the ring have a loop with one exit, and the rest follows it.
template <int Ring, class Body>
WEFT_DEVICE void for_each_slot(int k_blocks, const Body& body) {
  int first = 0;
  WEFT_NO_UNROLL
  for (; !for_amd || first + Ring <= k_blocks; first += Ring) {
    WEFT_UNROLL
    for (int slot = 0; slot < Ring; ++slot) {
      if (!for_amd && first + slot >= k_blocks) return;
      body(first + slot, slot);
    }
  }
  if constexpr (for_amd) {
    WEFT_UNROLL
    for (int slot = 0; slot + 1 < Ring; ++slot) {
      if (first + slot < k_blocks) body(first + slot, slot);
    }
  }
}

// Keeps the register rings as full as the block GEMM allows: it still uses the newest Lag slots that it was given.
//
// ptxas counts all the loads that outlive an iteration of the loop on one scoreboard, so a warp that waits for the
// oldest waits for the newest too. A deep ring is therefore refilled by halves, just after the wait for the other half.
// A shallow one would then have too little in flight.
template <int Ring, int Lag>
struct Rings {
  static constexpr bool by_halves = !for_amd && Ring % 2 == 0 && Ring >= 6;
  static constexpr int ahead = by_halves ? Ring / 2 : Ring - Lag;
  static constexpr int at_once = by_halves ? Ring / 2 : 1;

  WEFT_DEVICE static void prime(OperandFeed auto& a, OperandFeed auto& b, int k_blocks) {
    WEFT_UNROLL
    for (int slot = 0; slot < ahead; ++slot) load(a, b, slot, slot < k_blocks);
  }

  // After K block k has been multiplied from `slot`.
  WEFT_DEVICE static void refill(OperandFeed auto& a, OperandFeed auto& b, int k, int slot, int k_blocks) {
    if (slot % at_once != 0) return;
    WEFT_UNROLL
    for (int i = ahead; i < ahead + at_once; ++i) load(a, b, (slot + i) % Ring, k + i < k_blocks);
  }

 private:
  WEFT_DEVICE static void load(OperandFeed auto& a, OperandFeed auto& b, int slot, bool wanted) {
    b.load(slot, wanted);
    a.load(slot, wanted);
  }
};

WEFT_DEVICE void seek(OperandFeed auto& a, OperandFeed auto& b, const Work& work) {
  a.seek(work);
  b.seek(work);
}

template <int Count>
WEFT_DEVICE int next_of(int i) {
  return i + 1 == Count ? 0 : i + 1;
}

// Waits for the previous kernel. If B has been declared constant, the warps that load it first send the L2 for its
// start. AMD's kernels do not overlap, so there is no wait to fill.
template <bool LoadsB>
WEFT_DEVICE void wait_for_inputs(OperandFeed auto& b, const Work& work, int early_k_blocks) {
  if constexpr (LoadsB && !for_amd && requires { b.prefetch(); }) {
    auto ahead = b;
    ahead.seek(work);
    WEFT_NO_UNROLL
    for (int k = min(early_k_blocks, work.k_blocks); k > 0; --k) ahead.prefetch();
  }
  wait_for_previous_kernel();
}

}  // namespace detail
}  // namespace weft
