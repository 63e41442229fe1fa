// Seeds, devices and host threads.
#ifdef WEFT_EMULATE

#include <algorithm>
#include <cstdint>
#include <set>
#include <thread>
#include <vector>

#include "test/emulator/planted.hpp"

namespace weft::detail {
namespace {

using Settings = Emulated<Sm80Test>;

constexpr int blocks = 6;
constexpr int threads = 96;

__global__ void queue_up(int* counter, int* order) {
  order[count_arrival(counter)] = block_index() * threads + thread_index();
  __syncthreads();
}

std::vector<int> order_under(std::uint64_t seed) {
  emulator::settings().seed = seed;
  int counter = 0;
  std::vector<int> order(blocks * threads);
  EXPECT_TRUE(succeeds(launch(queue_up, {blocks, threads}, &counter, order.data())));
  return order;
}

TEST_F(Settings, TheSeedOrdersBlocksWarpsAndLanes) {
  std::set<int> first_blocks;
  std::set<int> first_warps;
  std::set<int> first_lanes;
  for (std::uint64_t seed = 0; seed < 64; ++seed) {
    std::vector<int> order = order_under(seed);
    EXPECT_EQ(order, order_under(seed));
    first_blocks.insert(order[0] / threads);
    first_warps.insert(order[0] % threads / warp_size);
    first_lanes.insert(order[0] % warp_size);
    std::sort(order.begin(), order.end());
    EXPECT_EQ(order, counting<int>(blocks * threads));
  }
  EXPECT_EQ(first_blocks.size(), 6U);
  EXPECT_EQ(first_warps.size(), 3U);
  EXPECT_GT(first_lanes.size(), 16U);
}

__global__ void give_up() {
  __syncthreads();
  trap("as planned");
}

TEST_F(Settings, HostThreadsLaunchAtOnceAndKeepTheirOwnSettingsAndCounters) {
  constexpr int host_threads = 6;
  constexpr int rounds = 20;
  std::vector<std::thread> running;
  running.reserve(host_threads);
  for (int seed = 0; seed < host_threads; ++seed) {
    running.emplace_back([seed, expected = order_under(seed)] {
      EXPECT_EQ(emulator::settings().seed, 0U);
      for (int round = 0; round < rounds; ++round) {
        EXPECT_EQ(order_under(seed), expected);
        expect_fault(launch(give_up, {.threads = 64}), "trap: as planned");
      }
      EXPECT_EQ(emulator::counters().launches, 2 * rounds);
    });
  }
  for (std::thread& thread : running) thread.join();
  EXPECT_EQ(emulator::counters().launches, host_threads);
}

TEST_F(Settings, DescribeTheDevices) {
  emulator::settings() = {.devices = 2, .device = 1, .multiprocessors = 7, .shared_bytes = 99 * 1024};
  EXPECT_EQ(current_device().value(), 1);
  EXPECT_EQ(device_info(1).value(), (DeviceInfo{1, builds_for(Target::sm90) ? 90 : 80, 7, 99 * 1024}));
  EXPECT_FALSE(device_info(2).ok());
  expect_fault(launch(give_up, {.shared_bytes = 99 * 1024 + 1}), "0 to 101376 bytes of shared memory, not 101377");

  emulator::settings() = {.devices = 0};
  expect_fault(current_device().status(), "could not find a GPU");
  expect_fault(launch(give_up, {}), "could not find a GPU");
}

struct Roomy : TestKernel<Target::sm80, 32, 60 * 1024> {
  using Arguments = int;
  static constexpr int resident_blocks = 2;

  static void run(int /*arguments*/) {}
};

TEST_F(Settings, ALargeKernelRunsOnlyWhereItWasLoaded) {
  const int arguments = 0;
  emulator::settings().devices = 2;
  const LoadedKernel loaded = load_kernel(kernel_of<Roomy, void>(), device_info(0).value()).value();
  EXPECT_TRUE(succeeds(launch_kernel(loaded, 1, 1, nullptr, &arguments)));
  emulator::settings().device = 1;
  expect_fault(launch_kernel(loaded, 1, 1, nullptr, &arguments), "not loaded for device 1");
}

TEST_F(Settings, SharedMemoryLimitsTheResidentBlocks) {
  const auto resident = [] {
    return load_kernel(kernel_of<Roomy, void>(), device_info(0).value()).value().resident_clusters[1];
  };
  emulator::settings().multiprocessors = 5;
  EXPECT_EQ(resident(), 10);
  emulator::settings().shared_bytes = 99 * 1024;
  EXPECT_EQ(resident(), 5);
}

}  // namespace
}  // namespace weft::detail

#endif
