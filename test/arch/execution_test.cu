// Indices, block barriers, and launches of a user's own kernel.
#include <cstdint>
#include <vector>

#include "test/harness/kernel.hpp"

namespace weft::detail {
namespace {

using Execution = DeviceTest;

__device__ __forceinline__ unsigned position() { return blockIdx.x * blockDim.x + threadIdx.x; }

// Plain CUDA or HIP, in blocks that need not be whole warps.
__global__ __launch_bounds__(128) void reverse_blocks(unsigned* out, unsigned scale) {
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

__global__ void measure_shared_memory(int* out) { *out = dynamic_shared_bytes(); }

TEST_F(Execution, LaunchesBeyondTheLimitsAreRefused) {
  const DeviceVector<int> out(1, -1);
  const int capacity = device_info(current_device().value()).value().shared_bytes;
  for (const Launch& how : {Launch{.blocks = 0}, Launch{.threads = 1025}, Launch{.shared_bytes = capacity + 1},
                            Launch{.blocks = 3, .cluster = 2}, Launch{.blocks = 9, .cluster = 9}}) {
    const StatusCode code = launch(measure_shared_memory, how, out.data()).code();
    EXPECT_TRUE(code == StatusCode::runtime_error || (for_amd && how.cluster > 1 && code == StatusCode::unsupported));
  }
  EXPECT_EQ(out.read()[0], -1);
  EXPECT_TRUE(succeeds(launch(measure_shared_memory, {.threads = 1, .shared_bytes = capacity}, out.data())));
  EXPECT_EQ(out.read()[0], capacity);
}

// The last warp exits at once. The others pass their numbers round, twice.
struct PassRound : TestKernel<oldest_target, 4 * warp_size, 4 * 3 * warp_size> {
  int* out;

  WEFT_DEVICE void operator()() const {
    const int warp = warp_index();
    if (warp == 3) return;
    int* mine = shared_at<int>() + thread_index();
    const int* next = shared_at<int>() + (warp + 1) % 3 * warp_size + lane_index();
    store_shared<4>(mine, {static_cast<std::uint32_t>(1000 * warp + lane_index())});
    sync_shared();
    const Words<4> passed = load_shared<4>(next);
    sync_shared();
    store_shared<4>(mine, passed);
    sync_block();
    out[thread_index()] = static_cast<int>(load_shared<4>(next)[0]);
  }
};

TEST_F(Execution, BarriersOrderSharedMemoryAmongTheWarpsThatHaveNotExited) {
  const DeviceVector<int> out(3 * warp_size);
  ASSERT_TRUE(succeeds(run(PassRound{{}, out.data()})));
  EXPECT_EQ(out.read(),
            tabulate<int>(3 * warp_size, [](int i) { return (i / warp_size + 2) % 3 * 1000 + i % warp_size; }));
}

}  // namespace
}  // namespace weft::detail
