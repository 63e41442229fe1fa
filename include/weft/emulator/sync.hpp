// How warps wait for each other: the barriers of blocks and of clusters, and the trade in registers.
#pragma once

#include <cstdint>

#include <weft/emulator/scheduler.hpp>

namespace weft::detail::emulation {

inline constexpr WarpInstruction sync_warp{.name = "sync_warp", .needs_all_lanes = false};
inline constexpr WarpInstruction find_warp{.name = "warp_index", .needs_all_lanes = false, .orders_memory = false};
inline constexpr WarpInstruction elect{.name = "elect_one", .orders_memory = false};

// Which lane it is depends on the seed.
WEFT_MODEL bool elect_one() {
  require_sm90(elect.name);
  converge(elect);
  return this_lane().index() == cluster().elected_lane;
}

struct ShuffleOperands {
  std::uint32_t word;
  int source;
  std::uint32_t result;
};

inline void exchange_words(Warp& warp) {
  for (int i = 0; i < lanes_per_warp; ++i) {
    auto& own = operands_of<ShuffleOperands>(warp.lanes[i]);
    own.result = operands_of<ShuffleOperands>(warp.lanes[own.source]).word;
  }
}

inline constexpr WarpInstruction shuffling{.name = "shuffle", .perform = &exchange_words, .orders_memory = false};

WEFT_MODEL std::uint32_t shuffle(std::uint32_t word, int source) {
  if (source < 0 || source >= lanes_per_warp) {
    fault(this_lane(), "its shuffle reads lane %d, but a warp has %d", source, lanes_per_warp);
  }
  ShuffleOperands operands{word, source, 0};
  converge(shuffling, &operands);
  return operands.result;
}

struct BarrierOperands {
  int barrier;
  int threads;
  bool vote;  // the lane's own, and afterwards whether anyone's was true
  bool waits = true;
};

inline void open_if_complete(Block& block, BlockBarrier& barrier) {
  const int warps = barrier.threads == 0 ? block.live_warps : barrier.threads / lanes_per_warp;
  if (barrier.reached() == 0 || barrier.reached() < warps) return;
  const SharedClock clock = barrier.bulletin.snapshot();
  for (Warp* warp : barrier.waiting) {
    for (int i = 0; i < lanes_per_warp; ++i) {
      warp->lanes[i].view.clock = clock;
      if ((warp->live >> i & 1) != 0) operands_of<BarrierOperands>(warp->lanes[i]).vote = barrier.vote;
    }
    release(*warp);
  }
  barrier = {};
}

inline void reach_block_barrier(Warp& warp) {
  const Lane& leader = warp.leader();
  const auto [id, threads, vote, waits] = operands_of<BarrierOperands>(leader);
  if (id < 0 || id > 15 || threads < 0 || threads % lanes_per_warp != 0) {
    fault(leader, "block barriers are 0 to 15 and count whole warps, but this is %d for %d threads", id, threads);
  }
  BlockBarrier& barrier = warp.block->barriers[id];
  if (barrier.reached() > 0 && barrier.threads != threads) {
    fault(leader, "it waits at block barrier %d for %d threads, and thread %d for %d", id, threads,
          (barrier.waiting.empty() ? barrier.arrived : barrier.waiting).front()->leader().thread, barrier.threads);
  }
  for (const Warp* earlier : barrier.arrived) {
    if (earlier == &warp) fault(leader, "it reaches block barrier %d again, which has not opened since it arrived", id);
  }
  for (int i = 0; i < lanes_per_warp; ++i) {
    if ((warp.live >> i & 1) != 0 && operands_of<BarrierOperands>(warp.lanes[i]).vote) barrier.vote = true;
  }
  barrier.threads = threads;
  (waits ? barrier.waiting : barrier.arrived).push_back(&warp);
  barrier.bulletin.post(leader.view, tick());
  if (waits) hold(warp, {Wait::block_barrier, id});
  open_if_complete(*warp.block, barrier);
}

inline constexpr WarpInstruction bar_sync{"a block barrier", &reach_block_barrier, false};

// 0 threads stands for all that have not exited. On AMD every number names the block's one barrier.
WEFT_MODEL bool sync_threads(int barrier, int threads, bool vote) {
  if (amd) {
    if (threads != 0 && threads != cluster().grid.threads) {
      fault(this_lane(), "it waits for %d of the block's %d threads, but AMD's one barrier waits for all", threads,
            cluster().grid.threads);
    }
    barrier = threads = 0;
  }
  BarrierOperands operands{barrier, threads, vote};
  converge(bar_sync, &operands, static_cast<std::uint64_t>(threads) * 16 + static_cast<std::uint64_t>(barrier));
  return operands.vote;
}

// On AMD it stands for a counter in LDS, which the kernel must have cleared.
WEFT_MODEL void reach_named(int barrier, int threads, bool waits) {
  if (amd && !this_lane().block->has_named_barriers) fault(this_lane(), "on AMD, a NamedBarrier needs launch<Kernel>");
  BarrierOperands operands{barrier, threads, false, waits};
  const int uniform = (threads * 16 + barrier) * 2 + int{waits};
  converge(bar_sync, &operands, static_cast<std::uint64_t>(uniform));
}

inline void pass_cluster_barrier(Warp& warp) {
  for (int i = 0; i < lanes_per_warp; ++i) acquire(warp.lanes[i], cluster().barrier.last_phase);
  warp.owes_cluster_wait = false;
  release(warp);
}

inline void open_cluster_barrier_if_complete() {
  ClusterBarrier& barrier = cluster().barrier;
  for (const Warp& warp : cluster().warps) {
    if (warp.live != 0 && warp.cluster_arrivals == barrier.phase) return;
  }
  ++barrier.phase;
  barrier.last_phase = barrier.bulletin.snapshot();
  for (Warp& warp : cluster().warps) {
    if (warp.live != 0 && warp.leader().wait.reason == Wait::cluster_barrier) {
      hold(warp, {});
      pass_cluster_barrier(warp);
    }
  }
}

inline void arrive_at_cluster_barrier(Warp& warp) {
  if (warp.owes_cluster_wait) fault(warp.leader(), "it arrives at the cluster's barrier twice without cluster_wait");
  warp.owes_cluster_wait = true;
  ++warp.cluster_arrivals;
  cluster().barrier.bulletin.post(warp.leader().view, tick(), static_cast<Order>(warp.uniform_operand));
  open_cluster_barrier_if_complete();
}

inline void wait_at_cluster_barrier(Warp& warp) {
  if (!warp.owes_cluster_wait) fault(warp.leader(), "cluster_wait comes without cluster_arrive");
  if (warp.cluster_arrivals == cluster().barrier.phase) {
    pass_cluster_barrier(warp);
  } else {
    hold(warp, {Wait::cluster_barrier});
  }
}

inline constexpr WarpInstruction cluster_arrival{"cluster_arrive", &arrive_at_cluster_barrier, false};
inline constexpr WarpInstruction cluster_waiting{"cluster_wait", &wait_at_cluster_barrier, false};

// `published` is how much the other blocks learn of this warp's past.
WEFT_MODEL void cluster_arrive(Order published) {
  require_sm90(cluster_arrival.name);
  converge(cluster_arrival, nullptr, static_cast<std::uint64_t>(published));
}

WEFT_MODEL void cluster_wait() {
  require_sm90(cluster_waiting.name);
  converge(cluster_waiting);
}

// A warp that wants more registers waits until others of its block have given them up.
inline void trade_registers(Warp& trader) {
  Block& block = *trader.block;
  const auto settle = [&](Warp& warp) {
    const int more = static_cast<int>(warp.uniform_operand) - warp.registers;
    if (warp.leader().wait.reason != Wait::registers || more > block.spare_registers) return;
    block.spare_registers -= more;
    warp.registers += more;
    hold(warp, {});
    release(warp);
  };
  hold(trader, {Wait::registers});
  settle(trader);
  for (int i = 0; i < block.warp_count; ++i) settle(block.warps[i]);
}

inline constexpr WarpInstruction setmaxnreg{.name = "setmaxnreg", .perform = &trade_registers, .orders_memory = false};

WEFT_MODEL void set_registers(int registers) {
  require_sm90a(setmaxnreg.name);
  converge(setmaxnreg, nullptr, static_cast<std::uint64_t>(registers));
}

}  // namespace weft::detail::emulation
