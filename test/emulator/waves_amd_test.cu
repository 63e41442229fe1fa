// What the emulator finds and counts on AMD's GPUs alone.
#ifdef WEFT_EMULATE

#include <cstdint>
#include <string>

#include "test/emulator/strided.hpp"

namespace weft::detail {
namespace {

using AmdFaults = DeviceTest;
using AmdCounters = DeviceTest;

constexpr Launch one_wave{.threads = warp_size, .shared_bytes = 1024};

TEST_F(AmdFaults, NvidiasInstructions) {
  const auto expect_refused = [](const std::string& name, void (*kernel)()) {
    expect_fault(launch(kernel, one_wave), name + " needs an NVIDIA GPU");
  };
  expect_refused("cp.async", [] { copy_async<16>(shared_at<char>(), "", 0, false); });
  expect_refused("ldmatrix", [] { load_matrices<4, false>(shared_at<char>()); });
  expect_refused("mma.sync", [] { mma_sync<bf16>(shared_at<float>(), {}, {}); });
  expect_refused("sync_threads_any", [] { sync_threads_any(1, warp_size, true); });
}

TEST_F(AmdFaults, ACluster) {
  expect_fault(launch(+[] {}, {.blocks = 2, .cluster = 2}), "1 to 1 blocks in a cluster, not 2");
}

// Each wave names the barrier in its own way, and then reads what the next has written.
struct Meet : TestKernel<Target::gfx90a, 3 * warp_size, 12> {
  bool fault;

  void operator()() const {
    const int wave = warp_index();
    if (lane_index() == 0) store_shared<4>(shared_at<int>() + wave, {});
    if (wave == 0) {
      sync_shared();
    } else {
      sync_threads(wave, fault ? 2 * warp_size : threads);
    }
    load_shared<4>(shared_at<int>() + (wave + 1) % 3);
  }
};

TEST_F(AmdFaults, ABarrierForPartOfTheBlock) {
  expect_caught(Meet{{}, true}, "waits for 128 of the block's 192 threads, but AMD's one barrier waits for all");
}

struct Multiply : TestKernel<Target::gfx90a, warp_size, 4 * warp_size> {
  enum Fault : std::uint8_t { none, one_lane_gone, two_types, no_sync_warp };
  Fault fault;

  void operator()() const {
    const int lane = lane_index();
    if (fault == one_lane_gone && lane == 50) return;
    store_shared<4>(shared_at<int>() + lane, {});
    float sums[4] = {};
    if (fault == two_types && lane >= 32) {
      mfma<f16, 16>(sums, Words<8>{}, Words<8>{});
    } else {
      mfma<bf16, 16>(sums, Words<8>{}, Words<8>{});
    }
    if (fault != no_sync_warp) sync_warp();
    load_shared<4>(shared_at<int>() + (lane ^ 32));
  }
};

TEST_F(AmdFaults, ADivergentWave) {
  expect_caught(Multiply{{}, Multiply::one_lane_gone}, "MFMA needs all 64 lanes, but its warp has 63");
  expect_caught(Multiply{{}, Multiply::two_types}, "divergence: it is at MFMA while thread [0-9]+ is at MFMA");
}

TEST_F(AmdFaults, AnMfmaInPlaceOfSyncWarp) {
  expect_caught(Multiply{{}, Multiply::no_sync_warp}, "race: its load .* meets the store");
}

// Each wave copies a row of its own onto itself, and only its first lane touches a third.
struct CopyRows : TestKernel<Target::gfx90a, 2 * warp_size> {
  enum Fault : std::uint8_t { none, ragged_end, too_long, negative, wraps, misaligned, own_base, own_length };
  static constexpr int length = 4 * warp_size;
  Fault fault;
  float* rows;

  void operator()() const {
    const int lane = lane_index();
    if (lane == 0) load_global<16>(Buffer<float>{rows + 2 * length, 16}, 0, true);
    sync_warp();

    Buffer<float> row{rows + warp_index() * length, 4 * length};
    int offset = 4 * lane;
    if (fault == ragged_end) row.bytes -= 4;
    if (fault == too_long) row.bytes = (1U << 31) + 16;
    if (lane == 40) {
      if (fault == negative) offset = -4;
      if (fault == wraps) offset += 1 << 30;
      if (fault == misaligned) offset += 1;
      if (fault == own_base) row.base += 4;
      if (fault == own_length) row.bytes -= 16;
    }
    store_global<16>(row, offset, true, load_global<16>(row, offset, true));
  }
};

void expect_caught_in_rows(CopyRows::Fault fault, const std::string& pattern) {
  alignas(16) float rows[3 * CopyRows::length] = {};
  expect_caught(CopyRows{{}, fault, rows}, pattern);
}

TEST_F(AmdFaults, ABufferThatCannotGuardItsAccesses) {
  expect_caught_in_rows(CopyRows::ragged_end, "buffer load at byte 1008 straddles the end of its buffer of 1020 bytes");
  expect_caught_in_rows(CopyRows::too_long, "in a buffer of 2147483664 bytes");
}

TEST_F(AmdFaults, AnOffsetThatABufferCannotTake) {
  expect_caught_in_rows(CopyRows::negative, "at byte -16 of its buffer: an offset is 0 to");
  expect_caught_in_rows(CopyRows::wraps, "at byte 4294967936 of its buffer: an offset is 0 to");
  expect_caught_in_rows(CopyRows::misaligned, "is misaligned: it needs a multiple of 16");
}

TEST_F(AmdFaults, LanesWithBuffersOfTheirOwn) {
  for (const auto fault : {CopyRows::own_base, CopyRows::own_length}) {
    expect_caught_in_rows(fault, "thread (40|104) of block 0: .* give different buffers to one instruction");
  }
}

TEST_F(AmdFaults, ABufferLongerThanItsTensor) {
  alignas(16) float rows[3 * CopyRows::length] = {};
  emulator::settings().accessible = {range_of(rows, 2 * CopyRows::length)};
  expect_fault(run(CopyRows{{}, CopyRows::none, rows}), "load of 16 bytes at .* is out of bounds");
}

// Of 20 lanes that load and 5 that store, the buffer holds the first 12.
__global__ void move_about(char* data) {
  const int lane = lane_index();
  const Buffer<char> buffer{data, 12 * 16};
  store_global<16>(buffer, 16 * lane, lane >= 9 && lane < 14, load_global<16>(buffer, 16 * lane, lane < 20));
}

TEST_F(AmdCounters, CountNoAccessThatIsMaskedOrBeyondItsBuffer) {
  alignas(16) char data[12 * 16] = {};
  ASSERT_TRUE(succeeds(launch(move_about, one_wave, &data[0])));
  const emulator::Counters& counted = emulator::counters();
  EXPECT_EQ(counted.global_loads, 12);
  EXPECT_EQ(counted.global_load_bytes, 12 * 16);
  EXPECT_EQ(counted.global_stores, 3);
  EXPECT_EQ(counted.global_store_bytes, 3 * 16);
}

TEST_F(AmdCounters, AWaveTakesThePassesOfTwoWarps) {
  EXPECT_EQ(conflicts(load_strided<4>, 4), 0);
  EXPECT_EQ(conflicts(load_strided<4>, 0), 0);
  EXPECT_EQ(conflicts(load_strided<4>, 8), 2 * 1);
  EXPECT_EQ(conflicts(load_strided<2>, 128), 2 * 31);
  EXPECT_EQ(conflicts(load_strided<8>, 8), 0);
  EXPECT_EQ(conflicts(load_strided<8>, 16), 4 * 1);
  EXPECT_EQ(conflicts(load_strided<16>, 16), 0);
  EXPECT_EQ(conflicts(load_strided<16>, 64), 8 * 3);
}

// Two lanes want different words of the same banks, and the others nothing.
template <bool Stores>
__global__ void collide(int lane, int other) {
  if (lane_index() != lane && lane_index() != other) return;
  char* place = shared_at<char>(lane_index() == lane ? 0 : 128);
  if constexpr (Stores) {
    store_shared<16>(place, {});
  } else {
    load_shared<16>(place);
  }
}

// The lanes that are served together with one, a bit each.
std::uint64_t companions(void (*kernel)(int, int), int lane) {
  std::uint64_t found = 0;
  for (int other = 0; other < warp_size; ++other) {
    emulator::counters() = {};
    EXPECT_TRUE(succeeds(launch(kernel, one_wave, lane, other)));
    if (other == lane || emulator::counters().bank_conflicts != 0) found |= std::uint64_t{1} << other;
  }
  return found;
}

TEST_F(AmdCounters, WideStoresAreServedByNeighboursAndWideLoadsAreNot) {
  EXPECT_EQ(companions(collide<true>, 1), 0xFFU);
  EXPECT_EQ(companions(collide<false>, 1), 0x00F0000FU);
  EXPECT_EQ(companions(collide<false>, 17), 0x000F00F0U);
  EXPECT_EQ(companions(collide<false>, 40), 0xF0000F00ULL << 32);
  EXPECT_EQ(companions(collide<false>, 47), 0x0F00F000ULL << 32);
}

}  // namespace
}  // namespace weft::detail

#endif
