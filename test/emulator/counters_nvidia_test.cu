// The counters, on kernels small enough to count on paper.
#ifdef WEFT_EMULATE

#include "test/emulator/strided.hpp"

namespace weft::detail {
namespace {

using Counters = DeviceTest;

__global__ void move_about(char* data) {
  const int lane = lane_index();
  copy_async<16>(shared_at<char>(16 * lane), data, 16 * lane, lane < 10);
  commit_async_copies();
  wait_async_copies<0>();
  store_global<8>(data, 512 + 8 * lane, lane < 3, load_shared<8>(shared_at<char>(16 * lane)));
  store_shared<2>(shared_at<char>(16 * lane), load_global<2>(data, 256 + 2 * lane, lane < 5));
}

TEST_F(Counters, CountEachRouteButNoMaskedAccess) {
  alignas(16) char data[1024] = {};
  ASSERT_TRUE(succeeds(launch(move_about, {.shared_bytes = 512}, &data[0])));
  const emulator::Counters& counted = emulator::counters();
  EXPECT_EQ(counted.launches, 1);
  EXPECT_EQ(counted.global_loads, 10 + 5);
  EXPECT_EQ(counted.global_load_bytes, 10 * 16 + 5 * 2);
  EXPECT_EQ(counted.global_to_shared_bytes, 10 * 16);
  EXPECT_EQ(counted.global_stores, 3);
  EXPECT_EQ(counted.global_store_bytes, 3 * 8);
  EXPECT_EQ(counted.shared_load_bytes, 32 * 8);
  EXPECT_EQ(counted.shared_store_bytes, 32 * 16 + 32 * 2);
}

TEST_F(Counters, CountOnlyTheWatchedBytes) {
  alignas(16) char data[1024] = {};
  emulator::settings().watched = range_of(data + 140, 118);
  ASSERT_TRUE(succeeds(launch(move_about, {.shared_bytes = 512}, &data[0])));
  EXPECT_EQ(emulator::counters().global_loads, 3);
  EXPECT_EQ(emulator::counters().global_load_bytes, 4 + 16 + 2);
  EXPECT_EQ(emulator::counters().global_stores, 0);
}

__global__ void copy_strided(int stride) { copy_async<16>(shared_at<char>(stride * lane_index()), "", 0, false); }
__global__ void load_rows(int stride) { load_matrices<4, false>(shared_at<char>(stride * lane_index())); }

TEST_F(Counters, BankConflictsAreThePassesBeyondTheFewest) {
  EXPECT_EQ(conflicts(load_strided<4>, 4), 0);
  EXPECT_EQ(conflicts(load_strided<4>, 0), 0);
  EXPECT_EQ(conflicts(load_strided<1>, 1), 0);
  EXPECT_EQ(conflicts(load_strided<4>, 8), 1);
  EXPECT_EQ(conflicts(load_strided<2>, 128), 31);
  EXPECT_EQ(conflicts(load_strided<4>, 132), 0);
  EXPECT_EQ(conflicts(load_strided<8>, 8), 0);
  EXPECT_EQ(conflicts(load_strided<8>, 16), 2 * 1);
  EXPECT_EQ(conflicts(load_strided<16>, 16), 0);
  EXPECT_EQ(conflicts(load_strided<16>, 64), 4 * 3);
  EXPECT_EQ(conflicts(copy_strided, 32), 4 * 1);
  EXPECT_EQ(conflicts(load_rows, 128), 4 * 7);
  EXPECT_EQ(conflicts(load_rows, 144), 0);
}

}  // namespace
}  // namespace weft::detail

#endif
