// Faults in the use of cp.async, named barriers, mma.sync and early starts.
#ifdef WEFT_EMULATE

#include <cmath>
#include <cstdint>

#include "test/emulator/planted.hpp"

namespace weft::detail {
namespace {

using NvidiaFaults = DeviceTest;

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

TEST_F(NvidiaFaults, ADroppedBarrier) {
  const char* race =
      "thread [0-9]+ of block 0: race: its (ldmatrix|cp.async) at shared offset [0-9]+ .* by thread [0-9]+";
  expect_caught(Pipeline{{}, Pipeline::no_barrier, input}, race);
  expect_caught(Pipeline{{}, Pipeline::barrier_before_wait, input}, race);
}

TEST_F(NvidiaFaults, AStageRefilledTooEarly) {
  expect_caught(Pipeline{{}, Pipeline::refill_before_barrier, input},
                "race: .*(cp.async.*ldmatrix|ldmatrix.*cp.async)");
}

TEST_F(NvidiaFaults, ADroppedAsynchronousWait) {
  for (const auto fault : {Pipeline::no_wait, Pipeline::short_wait, Pipeline::no_commit}) {
    expect_caught(Pipeline{{}, fault, input}, "its ldmatrix .* meets the cp.async .* which has not been waited for");
  }
}

// Plain pointers escape the check for races, but not the poison.
struct ReadPlainly : TestKernel<Target::sm80, 1, 4> {
  const float* in;
  float* out;

  void operator()() const {
    auto* shared = shared_at<float>();
    shared[0] = 1;
    copy_async<4>(shared, in, 0, true);
    commit_async_copies();
    out[0] = shared[0];
    wait_async_copies<0>();
    out[1] = shared[0];
  }
};

TEST_F(NvidiaFaults, ACopyPoisonsItsDestinationUntilItIsWaitedFor) {
  const float in = 7;
  float out[2] = {};
  ASSERT_TRUE(succeeds(run(ReadPlainly{{}, &in, out})));
  EXPECT_TRUE(std::isnan(out[0]));
  EXPECT_EQ(out[1], 7);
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

TEST_F(NvidiaFaults, ADeadlockSaysWhoWaitsForWhat) {
  expect_caught(Meet{{}, Meet::two_barriers},
                "^deadlock:\n"
                "  threads 0 to 63 of block 0 wait at block barrier 1, which 64 of 96 threads have reached\n"
                "  threads 64 to 95 of block 0 wait at block barrier 2, which 32 of 96 threads have reached$");
}

TEST_F(NvidiaFaults, WarpsThatDisagreeAboutABarrier) {
  expect_caught(Meet{{}, Meet::two_counts}, "barrier 1 for (96|128) threads, and thread");
}

TEST_F(NvidiaFaults, DivergentWarps) {
  expect_caught(Meet{{}, Meet::one_lane_astray}, "divergence: .*sync_warp");
  expect_caught(Meet{{}, Meet::one_lane_gone}, "mma.sync needs all 32 lanes, but its warp has 31");
}

struct Fence : TestKernel<Target::sm80, 32> {
  void operator()() const { fence_async_proxy(); }
};

TEST_F(NvidiaFaults, AnInstructionThatTheTargetLacks) { expect_fault(run(Fence{}), "fence_async_proxy needs sm90"); }

TEST_F(NvidiaFaults, AmdsInstructions) {
  const auto multiply = [] {
    float sums[4] = {};
    mfma<bf16, 16>(sums, Words<8>{}, Words<8>{});
  };
  expect_fault(launch(+multiply, {}), "MFMA needs an AMD GPU");
  expect_fault(launch(+[] { load_global<16>(Buffer<char>{}, 0, false); }, {}), "a buffer load needs an AMD GPU");
  expect_fault(launch(+[] { store_global<16>(Buffer<char>{}, 0, false, {}); }, {}), "a buffer store needs an AMD GPU");
}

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

TEST_F(NvidiaFaults, OnlyConstantsMayBeReadBeforeThePreviousKernelHasEnded) {
  int data = 0;
  expect_fault(run_body<TouchEarly>({&data, false}), "load at .* comes before wait_for_previous_kernel");
  emulator::settings().constant = {range_of(&data, 1)};
  EXPECT_TRUE(succeeds(run_body<TouchEarly>({&data, false})));
  expect_fault(run_body<TouchEarly>({&data, true}), "store at .* comes before wait_for_previous_kernel");
}

}  // namespace
}  // namespace weft::detail

#endif
