// Warp specialisation: a block's first warps consume, and the four after them produce.
#pragma once

#include <weft/block/stage_ring.hpp>

namespace weft {

struct RolesOptions {
  int resident_blocks = 1;  // as in the kernel's traits
  // How many of the four producer warps do the work. By default it is one where there is TMA, and else all.
  int working_producers = 0;
  // The producers keep only 24 registers, which is enough to drive TMA. Two consumer warpgroups then get 240, not 232.
  bool lean_producers = false;
};

template <int ConsumerWarps, RolesOptions Options = RolesOptions{}>
class Roles {
  static constexpr int group = detail::warps_per_warpgroup;
  static_assert(ConsumerWarps >= 1, "Roles needs at least one consumer warp");
  static_assert(Options.working_producers >= 0 && Options.working_producers <= group, "working_producers is 0 to 4");

  // A producer needs few registers, but only a whole warpgroup can give its own away, and only on Hopper.
  static constexpr int groups = ConsumerWarps / group;
  static constexpr int registers_per_lane = 512;  // a multiprocessor's 65536, over the 128 lanes of a warpgroup
  static constexpr int most_consumer_registers = 240;
  static constexpr int least_producer_registers =
      Options.lean_producers || groups * Options.resident_blocks > 2 ? 24 : 40;

 public:
  static constexpr int consumers = ConsumerWarps;
  static constexpr int producers = Options.working_producers > 0 ? Options.working_producers
                                   : detail::pass_has.tma        ? 1
                                                                 : group;
  static constexpr int threads = (ConsumerWarps + group) * warp_size;

  // The registers of each thread before the trade, and of a consumer after it.
  static constexpr int equal_share = registers_per_lane / ((groups + 1) * Options.resident_blocks) / 8 * 8;
  static constexpr int consumer_registers =
      detail::min((equal_share * (groups + 1) - least_producer_registers) / detail::max(groups, 1),
                  most_consumer_registers) /
      8 * 8;
  // Registers go in steps of 8, so the consumers may leave the producers a few more than their least.
  static constexpr int producer_registers =
      detail::min(equal_share * (groups + 1) - groups * consumer_registers, least_producer_registers + 8);
  static constexpr bool can_trade = ConsumerWarps % group == 0 && consumer_registers > equal_share;

  // The two sides of the trade, each in its own branch of one if/else.
  WEFT_DEVICE static void become_producer() {
    if constexpr (detail::pass_has.wgmma && can_trade) detail::shrink_registers<producer_registers>();
  }
  WEFT_DEVICE static void become_consumer() {
    if constexpr (detail::pass_has.wgmma && can_trade) detail::grow_registers<consumer_registers>();
  }

  // The whole block calls this once, as the last thing that it does. The producers then run produce(a Producer for each
  // ring...), and the consumers consume(a Consumer for each ring...). Neither may call sync_block: see NamedBarrier.
  template <class Produce, class Consume, class... Rings>
  WEFT_DEVICE static void specialise(const Produce& produce, const Consume& consume, Rings&... rings) {
    const int warp = warp_index();
    if (block_threads() != threads) detail::trap("the kernel's traits.threads must be its Roles::threads");
    if (thread_index() == 0) (initialise(rings), ...);
    sync_block();
    if constexpr ((... || (Rings::blocks > 1))) {
      detail::cluster_arrive_relaxed();
      detail::cluster_wait();
    }
    if (warp >= consumers) {
      become_producer();
      if (warp < consumers + producers) {
        with_names(produce, typename Rings::template Producer<producers>(rings, warp - consumers)...);
      }
    } else {
      become_consumer();
      with_names(consume, typename Rings::Consumer(rings)...);
    }
  }

 private:
  template <class Ring>
  WEFT_DEVICE static void initialise(Ring& ring) {
    if constexpr (Ring::blocks > 1) {
      if (detail::cluster_size() != Ring::blocks)
        detail::trap("a StageRing's Blocks must be 1 or the kernel's cluster");
    }
    ring.barriers().initialise(consumers, producers);
  }

  // The function takes the temporaries by reference.
  template <class Function, class... Sides>
  WEFT_DEVICE static void with_names(const Function& function, Sides&&... sides) {
    function(sides...);
  }
};

}  // namespace weft
