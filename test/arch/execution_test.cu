// Indices, block barriers, and launches of a user's own kernel.
#include <cstdint>
#include <vector>

#include "test/arch/harness.hpp"

namespace weft::detail {
namespace {

using Execution = Sm80Test;
using HopperExecution = Sm90Test;

__device__ __forceinline__ unsigned position() { return blockIdx.x * blockDim.x + threadIdx.x; }

// Plain CUDA, in blocks that need not be whole warps.
__global__ __launch_bounds__(128) void reverse_blocks(unsigned* out, const __grid_constant__ unsigned scale) {
  auto* staged = shared_at<unsigned>();
  staged[threadIdx.x] = position() * scale + gridDim.x;
  __syncthreads();
  out[position()] = staged[blockDim.x - 1 - threadIdx.x];
}

TEST_F(Execution, AUsersKernelSeesItsPlaceInTheGrid) {
  const DeviceVector<unsigned> out(3 * 75);
  ASSERT_TRUE(succeeds(launch(reverse_blocks, {.blocks = 3, .threads = 75, .shared_bytes = 300}, out.data(), 10U)));
  EXPECT_EQ(out.read(), tabulate<unsigned>(3 * 75, [](int i) { return (i / 75 * 75 + 74 - i % 75) * 10 + 3; }));
}

__global__ void describe_shared_memory(int* out) {
  out[0] = dynamic_shared_bytes();
  out[1] = static_cast<int>(shared_address(shared_at<char>()) % shared_alignment);
  out[2] = static_cast<int>(shared_address(shared_at<char>(48)) - shared_address(shared_at<char>()));
}

TEST_F(Execution, SharedMemoryIsAlignedAndAsLongAsTheLaunchSays) {
  const DeviceVector<int> out(3);
  ASSERT_TRUE(succeeds(launch(describe_shared_memory, {.threads = 1, .shared_bytes = 70004}, out.data())));
  EXPECT_EQ(out.read(), (std::vector<int>{70004, 0, 48}));
}

TEST_F(Execution, LaunchesBeyondTheLimitsAreRefused) {
  const DeviceVector<int> out(3, -1);
  const int capacity = device_info(current_device().value()).value().shared_bytes;
  for (const Launch& how : {Launch{.blocks = 0}, Launch{.threads = 1025}, Launch{.shared_bytes = capacity + 1},
                            Launch{.blocks = 3, .cluster = 2}, Launch{.blocks = 9, .cluster = 9}}) {
    EXPECT_EQ(launch(describe_shared_memory, how, out.data()).code(), StatusCode::runtime_error);
  }
  EXPECT_EQ(out.read(), std::vector<int>(3, -1));
  EXPECT_TRUE(succeeds(launch(describe_shared_memory, {.threads = 1, .shared_bytes = capacity}, out.data())));
}

// Warps 0 and 1 meet at one barrier and warps 2 and 3 at another. Only thread 70 votes. Warp 4 exits at once.
struct MeetInPairs : TestKernel<Target::sm80, 160, 4 * 128> {
  int* out;

  WEFT_DEVICE void operator()() const {
    const int warp = warp_index();
    const int thread = thread_index();
    if (warp == 4) return;
    store_shared<4>(shared_at<int>() + thread, {static_cast<std::uint32_t>(warp * warp_size + lane_index())});
    sync_threads(1 + warp / 2, 64);
    const std::uint32_t partner = load_shared<4>(shared_at<int>() + (thread ^ 32))[0];
    const bool any = sync_threads_any(1 + warp / 2, 64, thread == 70);
    sync_block();
    out[thread] = static_cast<int>(partner) + (any ? 1000 : 0);
  }
};

TEST_F(Execution, NamedBarriersJoinOnlyTheirOwnWarps) {
  const DeviceVector<int> out(128);
  ASSERT_TRUE(succeeds(run(MeetInPairs{{}, out.data()})));
  EXPECT_EQ(out.read(), tabulate<int>(128, [](int thread) { return (thread ^ 32) + (thread >= 64 ? 1000 : 0); }));
}

struct ElectTwice : TestKernel<Target::sm90, 64> {
  int* votes;

  WEFT_DEVICE void operator()() const {
    if (elect_one()) votes[thread_index()] += 1;
    if (elect_one()) votes[thread_index()] += 1;
  }
};

TEST_F(HopperExecution, EachWarpElectsTheSameLaneEveryTime) {
  const DeviceVector<int> votes(64);
  ASSERT_TRUE(succeeds(run(ElectTwice{{}, votes.data()})));
  const std::vector<int> counted = votes.read();
  std::vector<int> winners(2);
  for (int thread = 0; thread < 64; ++thread) {
    EXPECT_TRUE(counted[thread] == 0 || counted[thread] == 2);
    winners[thread / warp_size] += counted[thread] / 2;
  }
  EXPECT_EQ(winners, (std::vector<int>{1, 1}));
}

}  // namespace
}  // namespace weft::detail
