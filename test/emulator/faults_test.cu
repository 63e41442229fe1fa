// Faults that a kernel for any target can have.
#ifdef WEFT_EMULATE

#include <cmath>
#include <cstdint>

#include <weft/block/shared_memory.hpp>

#include "test/emulator/planted.hpp"

namespace weft::detail {
namespace {

using Faults = Emulated<Sm80Test>;

// A main loop of two stages, in which each warp reads what the other has copied.
struct Pipeline : TestKernel<Target::sm80, 64, 2 * 1024> {
  enum Fault : std::uint8_t {
    none,
    no_barrier,
    barrier_before_wait,
    no_wait,
    short_wait,
    no_commit,
    refill_before_barrier
  };
  Fault fault;
  const char* in;

  void fill(int k) const {
    copy_async<16>(shared_at<char>(k % 2 * 1024 + 16 * thread_index()), in, 16 * thread_index(), true);
    if (fault != no_commit) commit_async_copies();
  }

  void operator()() const {
    fill(0);
    for (int k = 0; k < 4; ++k) {
      if (fault == barrier_before_wait) sync_block();
      if (fault == short_wait) {
        wait_async_copies<1>();
      } else if (fault != no_wait) {
        wait_async_copies<0>();
      }
      if (fault == refill_before_barrier) fill(k + 1);
      if (fault != no_barrier && fault != barrier_before_wait) sync_block();
      if (fault != refill_before_barrier) fill(k + 1);
      load_matrices<4, false>(shared_at<char>(k % 2 * 1024 + 16 * (thread_index() ^ 32)));
    }
  }
};

alignas(16) constexpr char input[1024] = {};

TEST_F(Faults, ADroppedBarrier) {
  const char* race =
      "thread [0-9]+ of block 0: race: its (ldmatrix|cp.async) at shared offset [0-9]+ .* by thread [0-9]+";
  expect_caught(Pipeline{{}, Pipeline::no_barrier, input}, race);
  expect_caught(Pipeline{{}, Pipeline::barrier_before_wait, input}, race);
}

TEST_F(Faults, AStageRefilledTooEarly) {
  expect_caught(Pipeline{{}, Pipeline::refill_before_barrier, input},
                "race: .*(cp.async.*ldmatrix|ldmatrix.*cp.async)");
}

TEST_F(Faults, ADroppedAsynchronousWait) {
  for (const auto fault : {Pipeline::no_wait, Pipeline::short_wait, Pipeline::no_commit}) {
    expect_caught(Pipeline{{}, fault, input}, "its ldmatrix .* meets the cp.async .* which has not been waited for");
  }
}

struct SwapNeighbours : TestKernel<Target::sm80, 32, 64> {
  bool fault;

  void operator()() const {
    store_shared<2>(shared_at<std::uint16_t>() + lane_index(), {1});
    if (!fault) sync_warp();
    load_shared<2>(shared_at<std::uint16_t>() + (lane_index() ^ 1));
  }
};

TEST_F(Faults, LanesOfOneWarpNeedABarrierToo) { expect_caught(SwapNeighbours{{}, true}, "no barrier between them"); }

// Plain pointers escape the check for races, but not the poison.
struct ReadPlainly : TestKernel<Target::sm80, 1, 8> {
  const float* in;
  float* out;

  void operator()() const {
    auto* shared = shared_at<float>();
    out[0] = shared[1];
    shared[0] = 1;
    copy_async<4>(shared, in, 0, true);
    commit_async_copies();
    out[1] = shared[0];
    wait_async_copies<0>();
    out[2] = shared[0];
  }
};

TEST_F(Faults, SharedMemoryIsPoisonUntilItIsWrittenAndWaitedFor) {
  const float in = 7;
  float out[3] = {};
  ASSERT_TRUE(succeeds(run(ReadPlainly{{}, &in, out})));
  EXPECT_TRUE(std::isnan(out[0]));
  EXPECT_TRUE(std::isnan(out[1]));
  EXPECT_EQ(out[2], 7);
}

// The fault is to guard a vector by its first element.
struct LoadRow : TestKernel<Target::sm80, 32> {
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
  const DeviceVector<std::uint16_t> row(130);
  EXPECT_TRUE(succeeds(run(LoadRow{{}, false, row.data(), 130})));
  EXPECT_DEATH(static_cast<void>(run(LoadRow{{}, true, row.data(), 130})), "heap-buffer-overflow");
}
#endif

TEST_F(Faults, AMisalignedVectorLoad) {
  alignas(16) const std::uint16_t row[16] = {};
  expect_fault(run(LoadRow{{}, false, row + 4, 8}), "thread 0 .* is misaligned: it needs a multiple of 16");
}

// Each warp works in a region of its own. The fault is a plan which claims that they take turns.
struct TwoRegions : TestKernel<Target::sm80, 64, 256> {
  bool fault;

  void operator()() const {
    const auto plan =
        make_plan(Region<float>{.count = 32, .phases = 1}, Region<float>{.count = 32, .phases = fault ? 2U : 1U});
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

struct Meet : TestKernel<Target::sm80, 96> {
  enum Fault : std::uint8_t { none, two_barriers, two_counts, one_lane_astray, one_lane_gone };
  Fault fault;

  void operator()() const {
    const bool last_warp = warp_index() == 2;
    if (fault == one_lane_gone && thread_index() == 40) return;
    if (fault == one_lane_astray && thread_index() == 40) sync_warp();
    sync_threads(last_warp && fault == two_barriers ? 2 : 1, last_warp && fault == two_counts ? 128 : 96);
    float sums[4] = {};
    mma_sync<bf16>(sums, {}, {});
  }
};

TEST_F(Faults, ADeadlockSaysWhoWaitsForWhat) {
  expect_caught(Meet{{}, Meet::two_barriers},
                "^deadlock:\n"
                "  threads 0 to 63 of block 0 wait at block barrier 1, which 64 of 96 threads have reached\n"
                "  threads 64 to 95 of block 0 wait at block barrier 2, which 32 of 96 threads have reached$");
}

TEST_F(Faults, WarpsThatDisagreeAboutABarrier) {
  expect_caught(Meet{{}, Meet::two_counts}, "barrier 1 for (96|128) threads, and thread");
}

TEST_F(Faults, DivergentWarps) {
  expect_caught(Meet{{}, Meet::one_lane_astray}, "divergence: .*sync_warp");
  expect_caught(Meet{{}, Meet::one_lane_gone}, "mma.sync needs all 32 lanes, but its warp has 31");
}

struct Fence : TestKernel<Target::sm80, 32> {
  void operator()() const { fence_async_proxy(); }
};

TEST_F(Faults, AnInstructionThatTheTargetLacks) { expect_fault(run(Fence{}), "fence_async_proxy needs sm90"); }

struct TouchEarly : TestKernel<Target::sm80, 1> {
  static constexpr int resident_blocks = 1;
  struct Arguments {
    int* data;
    bool stores;
  };

  static void run(const Arguments& arguments) {
    store_global<4>(arguments.data, 0, arguments.stores, load_global<4>(arguments.data, 0, true));
    wait_for_previous_kernel();
  }
};

TEST_F(Faults, OnlyConstantsMayBeReadBeforeThePreviousKernelHasEnded) {
  int data = 0;
  expect_fault(run_body<TouchEarly>({&data, false}), "load at .* comes before wait_for_previous_kernel");
  emulator::settings().constant = {range_of(&data, 1)};
  EXPECT_TRUE(succeeds(run_body<TouchEarly>({&data, false})));
  expect_fault(run_body<TouchEarly>({&data, true}), "store at .* comes before wait_for_previous_kernel");
}

}  // namespace
}  // namespace weft::detail

#endif
