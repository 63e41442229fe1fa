// Faults that a kernel for any target can have.
#ifdef WEFT_EMULATE

#include <cmath>
#include <cstdint>

#include <weft/block/shared_memory.hpp>

#include "test/emulator/planted.hpp"

namespace weft::detail {
namespace {

using Faults = DeviceTest;

// A main loop of two stages that it fills through registers, in which each warp reads what the other has stored.
struct Stages : TestKernel<oldest_target, 2 * warp_size, 2 * 16 * 2 * warp_size> {
  enum Fault : std::uint8_t { none, no_barrier, fill_before_barrier };
  Fault fault;

  static char* place(int k, int thread) { return shared_at<char>(16 * (k % 2 * threads + thread)); }

  void operator()() const {
    store_shared<16>(place(0, thread_index()), {});
    for (int k = 0; k < 4; ++k) {
      if (fault == fill_before_barrier) store_shared<16>(place(k + 1, thread_index()), {});
      if (fault != no_barrier) sync_shared();
      if (fault != fill_before_barrier) store_shared<16>(place(k + 1, thread_index()), {});
      load_shared<16>(place(k, thread_index() ^ warp_size));
    }
  }
};

TEST_F(Faults, AStageFilledThroughRegistersWithNoBarrierOrTooEarly) {
  for (const auto fault : {Stages::no_barrier, Stages::fill_before_barrier}) {
    expect_caught(Stages{{}, fault}, "race: its (load .* the store|store .* the load) .* no barrier between them");
  }
}

struct SwapNeighbours : TestKernel<oldest_target, warp_size, 2 * warp_size> {
  bool fault;

  void operator()() const {
    store_shared<2>(shared_at<std::uint16_t>() + lane_index(), {1});
    if (!fault) sync_warp();
    load_shared<2>(shared_at<std::uint16_t>() + (lane_index() ^ 1));
  }
};

TEST_F(Faults, LanesOfOneWarpNeedABarrierToo) { expect_caught(SwapNeighbours{{}, true}, "no barrier between them"); }

// Plain pointers escape the check for races, but not the poison.
__global__ void read_plainly(float* out) { *out = *shared_at<float>(); }

TEST_F(Faults, SharedMemoryIsPoisonUntilItIsWritten) {
  float out = 0;
  ASSERT_TRUE(succeeds(launch(read_plainly, {.threads = 1, .shared_bytes = 4}, &out)));
  EXPECT_TRUE(std::isnan(out));
}

// The fault is to guard a vector by its first element.
struct LoadRow : TestKernel<oldest_target, 32> {
  bool fault;
  const std::uint16_t* row;
  int length;

  void operator()() const {
    const int first = 8 * lane_index();
    load_global<16>(row, first, fault ? first < length : first + 8 <= length);
  }
};

TEST_F(Faults, AnUnguardedVectorLoad) {
  alignas(16) const std::uint16_t row[136] = {};
  emulator::settings().accessible = {range_of(row, 130)};
  expect_caught(LoadRow{{}, true, row, 130}, "thread 16 of block 0: load of 16 bytes at .* is out of bounds");
}

#ifdef __SANITIZE_ADDRESS__
TEST_F(Faults, AnUnguardedVectorLoadUnderASan) {
  const support::DeviceBuffer row(130 * sizeof(std::uint16_t));  // It has no guards, so ASan sees where it ends.
  EXPECT_TRUE(succeeds(run(LoadRow{{}, false, row.as<std::uint16_t>(), 130})));
  EXPECT_DEATH(static_cast<void>(run(LoadRow{{}, true, row.as<std::uint16_t>(), 130})), "heap-buffer-overflow");
}
#endif

TEST_F(Faults, AMisalignedVectorLoad) {
  alignas(16) const std::uint16_t row[16] = {};
  expect_fault(run(LoadRow{{}, false, row + 4, 8}), "thread 0 .* is misaligned: it needs a multiple of 16");
}

// Each warp works in a region of its own. The fault is a plan which claims that they take turns.
struct TwoRegions : TestKernel<oldest_target, 2 * warp_size, 8 * warp_size> {
  bool fault;

  void operator()() const {
    const auto plan = make_plan(Region<float>{.count = warp_size, .phases = 1},
                                Region<float>{.count = warp_size, .phases = fault ? 2U : 1U});
    const SharedView<float> region = warp_index() == 0 ? shared_region<0>(plan) : shared_region<1>(plan);
    store_shared<4>(&region[lane_index()], {0});
  }
};

TEST_F(Faults, OverlappingSharedRegions) { expect_caught(TwoRegions{{}, true}, "race: its store .* meets the store"); }

__global__ void use_plan() { shared_region<0>(make_plan(Region<float>{100})); }

TEST_F(Faults, LessSharedMemoryThanThePlanNeeds) {
  EXPECT_TRUE(succeeds(launch(use_plan, {.shared_bytes = 400})));
  expect_fault(launch(use_plan, {.shared_bytes = 399}), "of block 0: trap: .* less shared memory than its plan needs");
}

__global__ void store_at(int offset) { store_shared<8>(shared_at<char>(offset), {}); }

TEST_F(Faults, SharedAccessesOutOfBoundsOrMisaligned) {
  const Launch how{.threads = 1, .shared_bytes = 68};
  EXPECT_TRUE(succeeds(launch(store_at, how, 56)));
  expect_fault(launch(store_at, how, 64), "store of 8 bytes at shared offset 64 is out of bounds: the block has 68");
  expect_fault(launch(store_at, how, -8), "at shared offset -8 is out of bounds");
  expect_fault(launch(store_at, how, 4), "at shared offset 4 is misaligned");
}

}  // namespace
}  // namespace weft::detail

#endif
