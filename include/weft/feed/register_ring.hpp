// When the slots of a feed's register ring are loaded.
#pragma once

#include <weft/arch/targets.hpp>
#include <weft/core/integers.hpp>

namespace weft::detail {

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

// Keeps the register rings as full as the MMA allows: it still uses the newest Lag slots that it was given.
//
// ptxas counts all the loads that outlive an iteration of the loop on one scoreboard, so a warp that waits for the
// oldest waits for the newest too. A deep ring is therefore refilled by halves, just after the wait for the other half.
// A shallow one would then have too little in flight.
template <int Ring, int Lag>
struct Rings {
  static constexpr bool by_halves = !for_amd && Ring % 2 == 0 && Ring >= 6;
  static constexpr int ahead = by_halves ? Ring / 2 : max(Ring - Lag, 1);
  static constexpr int at_once = by_halves ? Ring / 2 : 1;

  template <class... Feeds>
  WEFT_DEVICE static void prime(int k_blocks, Feeds&... feeds) {
    WEFT_UNROLL
    for (int slot = 0; slot < ahead; ++slot) (feeds.load(slot, slot < k_blocks), ...);
  }

  // After K block k has been multiplied from `slot`.
  template <class... Feeds>
  WEFT_DEVICE static void refill(int k, int slot, int k_blocks, Feeds&... feeds) {
    if (slot % at_once != 0) return;
    WEFT_UNROLL
    for (int i = ahead; i < ahead + at_once; ++i) (feeds.load((slot + i) % Ring, k + i < k_blocks), ...);
  }
};

}  // namespace weft::detail
