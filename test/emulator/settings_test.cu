// Seeds, devices and host threads.
#ifdef WEFT_EMULATE

#include <algorithm>
#include <cstddef>
#include <cstdint>
#include <map>
#include <set>
#include <string>
#include <thread>
#include <vector>

#include "test/emulator/planted.hpp"

namespace weft::detail {
namespace {

using Settings = DeviceTest;

constexpr int blocks = 6;
constexpr int threads = 3 * warp_size;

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
  EXPECT_GT(first_lanes.size(), std::size_t{warp_size / 2});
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

TEST_F(Settings, TheDeviceIsTheTargetsBestGpu) {
  emulator::settings().multiprocessors = 20;
  const DeviceInfo device = device_info(0).value();
  const std::map<Target, std::string> expected = {{Target::sm80, "sm_80 163 1"},
                                                  {Target::sm90, "sm_90 227 1"},
                                                  {Target::gfx90a, "gfx90a 64 1"},
                                                  {Target::gfx942, "gfx942 64 8"}};
  EXPECT_EQ(text(architecture_name(device), " ", device.shared_bytes / 1024, " ", device.dies),
            expected.at(emulated_target));
}

TEST_F(Settings, DescribeTheDevices) {
  emulator::settings() = {.devices = 2, .device = 1, .multiprocessors = 7, .shared_bytes = 99 * 1024};
  EXPECT_EQ(current_device().value(), 1);
  const int dies = emulated_target == Target::gfx942 ? 7 : 1;
  EXPECT_EQ(device_info(1).value(), (DeviceInfo{1, capability_of(emulated_target), 7, 99 * 1024, dies}));
  EXPECT_FALSE(device_info(2).ok());
  expect_fault(launch(give_up, {.shared_bytes = 99 * 1024 + 1}), "0 to 101376 bytes of shared memory, not 101377");

  emulator::settings() = {.devices = 0};
  expect_fault(current_device().status(), "could not find a GPU");
  expect_fault(launch(give_up, {}), "could not find a GPU");
}

template <int SharedBytes>
struct Idle : TestKernel<oldest_target, warp_size, SharedBytes> {
  using Arguments = int;
  static constexpr int resident_blocks = 2;

  static void run(int /*arguments*/) {}
};

template <int SharedBytes>
LoadedKernel load_idle() {
  return load_kernel(kernel_of<Idle<SharedBytes>>(), device_info(0).value()).value();
}

TEST_F(Settings, OnNvidiaAloneALargeKernelRunsOnlyWhereItWasLoaded) {
  const int arguments = 0;
  emulator::settings().devices = 2;
  const LoadedKernel loaded = load_idle<60 * 1024>();
  EXPECT_TRUE(succeeds(launch_kernel(loaded, 1, 1, nullptr, &arguments)));
  emulator::settings().device = 1;
  const Status elsewhere = launch_kernel(loaded, 1, 1, nullptr, &arguments);
  if (for_amd) {
    EXPECT_TRUE(succeeds(elsewhere));
  } else {
    expect_fault(elsewhere, "not loaded for device 1");
  }
}

TEST_F(Settings, SharedMemoryLimitsTheResidentBlocks) {
  emulator::settings().multiprocessors = 5;
  EXPECT_EQ(load_idle<0>().resident_clusters[1], 10);
  EXPECT_EQ(load_idle<32 * 1024>().resident_clusters[1], 10);
  emulator::settings().shared_bytes = 63 * 1024;
  EXPECT_EQ(load_idle<32 * 1024>().resident_clusters[1], 5);
}

}  // namespace
}  // namespace weft::detail

#endif
