// The life of a grid: how its clusters are set up, and what must hold when threads and blocks exit.
#pragma once

#include <cstddef>
#include <cstdint>
#include <cstring>
#include <vector>

#include <weft/core/integers.hpp>
#include <weft/core/interface/status.hpp>
#include <weft/emulator/sync.hpp>
#include <weft/emulator/tma.hpp>

namespace weft::detail::emulation {

inline constexpr int registers_per_multiprocessor = 65536;

inline void exit_block(const Lane& last, const Block& block) {
  for (const EventId id : block.visits) {
    const Event& event = cluster().events[id];
    if (event.time >= block.exits.clock().known(event.actor, Order::finished)) {
      fault(issuer_of(event), "block %d exits without waiting for this thread's %s in its shared memory", block.index,
            name_of(event.access));
    }
  }
  for (int i = 0; i < block.warp_count; ++i) {
    const int first = i / 4 * 4;
    const int issued = block.warps[i].wgmmas_issued;
    if (issued != block.warps[first].wgmmas_issued || (issued != 0 && first + 4 > block.warp_count)) {
      fault(last, "wgmma needs a whole warpgroup, but warps %d to %d did not all issue the same", first, first + 3);
    }
  }
}

// Barriers do not wait for threads that have exited, and take them to have finished reading.
inline void exit_lane(Lane& lane) {
  Warp& warp = *lane.warp;
  Block& block = *lane.block;
  if (!lane.tma_stores.empty()) fault(lane, "it exits without wait_tma_stores");
  if (!warp.wgmmas.empty()) fault(lane, "it exits without wgmma_wait");

  const Time now = tick();
  if (cluster().grid.has.clusters) block.exits.post(lane.view, now, Order::finished);
  if (cluster().grid.cluster > 1) cluster().barrier.bulletin.post(lane.view, now, Order::finished);
  warp.live &= ~lane.bit();
  if (warp.live != 0) return perform_if_gathered(warp);

  settle_accesses(warp);
  --cluster().live_warps;
  if (--block.live_warps == 0) exit_block(lane, block);
  open_if_complete(block, block.barriers[0]);
  if (cluster().live_warps > 0) open_cluster_barrier_if_complete();
}

inline Fiber& run_lane() {
  Cluster& state = cluster();
  state.grid.run(state.grid.context);
  Lane& lane = this_lane();
  exit_lane(lane);
  return state.live_warps == 0 ? state.host : schedule(lane.warp);
}

// Returns false if there is no memory for the stacks.
inline bool populate(Cluster& state, int first_block) {
  const Grid& grid = state.grid;
  const int warps = ceil_div(grid.threads, lanes_per_warp);
  const int registers = registers_per_multiprocessor / (warps * lanes_per_warp * grid.resident_blocks) / 8 * 8;
  const auto shared_bytes = static_cast<std::size_t>(grid.shared_bytes);
  const SharedClock knows_nothing = Bulletin().snapshot();
  state.live_warps = grid.cluster * warps;
  state.blocks = std::vector<Block>(static_cast<std::size_t>(grid.cluster));
  state.warps = std::vector<Warp>(static_cast<std::size_t>(state.live_warps));
  state.lanes = std::vector<Lane>(state.warps.size() * lanes_per_warp);

  Warp* warp = state.warps.data();
  Lane* lane = state.lanes.data();
  for (Block& block : state.blocks) {
    block.index = first_block++;
    block.warps = warp;
    block.warp_count = block.live_warps = warps;
    block.shared.reset(static_cast<std::byte*>(::operator new(shared_bytes, Block::shared_alignment)));
    std::memset(block.shared.get(), poison, shared_bytes);
    block.history = History(grid.shared_bytes);

    for (int w = 0; w < warps; ++w, ++warp) {
      warp->block = &block;
      warp->lanes = lane;
      warp->index = w;
      warp->registers = min(registers, 256);
      for (int l = 0; l < lanes_per_warp; ++l, ++lane) {
        lane->warp = warp;
        lane->block = &block;
        lane->thread = w * lanes_per_warp + l;
        lane->view = {knows_nothing, static_cast<int>(lane - state.lanes.data())};
        lane->may_touch_global = !grid.starts_early;
        lane->may_load_early = false;
        if (lane->thread >= grid.threads) continue;
        lane->fiber = Fiber::take(&run_lane);
        if (lane->fiber == nullptr) return false;
        warp->live |= lane->bit();
      }
      release(*warp);
    }
  }
  return true;
}

inline Status run_cluster(const Grid& grid, int first_block, Random& random) {
  Cluster state{grid, emulator::settings(), emulator::counters(), random, random.below(lanes_per_warp)};
  running_cluster = &state;
  if (populate(state, first_block)) {
    state.host.enter(schedule(nullptr));
  } else {
    state.fault = "the emulator could not map a stack for each thread";
  }
  if (state.fault.empty()) land_tma_stores();
  for (const Lane& lane : state.lanes) {
    if (lane.fiber != nullptr) lane.fiber->release();
  }
  running_cluster = nullptr;
  return state.fault.empty() ? Status() : Status(StatusCode::runtime_error, state.fault);
}

// `shared_capacity` is the device's.
inline Status check_launch(const Grid& grid, int shared_capacity) {
  const auto refusal = [](const char* what, int least, int most, int value) {
    return Status(StatusCode::runtime_error,
                  text("could not launch a kernel: it may have ", least, " to ", most, what, ", not ", value));
  };
  const int max_cluster = grid.has.clusters ? min(emulator::settings().largest_cluster, 8) : 1;
  if (grid.blocks < 1) return refusal(" blocks", 1, INT32_MAX, grid.blocks);
  if (grid.threads < 1 || grid.threads > 1024) return refusal(" threads in a block", 1, 1024, grid.threads);
  if (grid.shared_bytes < 0 || grid.shared_bytes > shared_capacity) {
    return refusal(" bytes of shared memory", 0, shared_capacity, grid.shared_bytes);
  }
  if (grid.cluster < 1 || grid.cluster > max_cluster) {
    return refusal(" blocks in a cluster", 1, max_cluster, grid.cluster);
  }
  if (grid.blocks % grid.cluster != 0) {
    return {StatusCode::runtime_error,
            text("could not launch a kernel: clusters of ", grid.cluster, " do not divide ", grid.blocks, " blocks")};
  }
  return {};
}

// Returns when the kernel has ended.
WEFT_MODEL Status run_grid(const Grid& grid, int shared_capacity) {
  if (Status status = check_launch(grid, shared_capacity); !status.ok()) return status;
  ++emulator::counters().launches;
  blockDim.x = static_cast<unsigned>(grid.threads);
  gridDim.x = static_cast<unsigned>(grid.blocks);

  Random random(emulator::settings().seed);
  const int clusters = grid.blocks / grid.cluster;
  std::vector<int> order(static_cast<std::size_t>(clusters));
  for (int i = 0; i < clusters; ++i) {
    int& drawn = order[static_cast<std::size_t>(random.below(i + 1))];
    order[static_cast<std::size_t>(i)] = drawn;
    drawn = i;
  }
  for (const int index : order) {
    if (Status status = run_cluster(grid, index * grid.cluster, random); !status.ok()) return status;
  }
  return {};
}

}  // namespace weft::detail::emulation
