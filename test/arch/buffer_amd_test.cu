// Buffer loads and stores.
#include <cstdint>
#include <vector>

#include "test/harness/kernel.hpp"

namespace weft::detail {
namespace {

using Buffers = DeviceTest;

constexpr int per_lane = 4;
constexpr int count = per_lane * warp_size;
constexpr int untouched = -1;

// Each lane copies its own vector, counted from `first`. A masked access has an offset that no buffer could take.
template <Reuse Policy>
struct Copy : TestKernel<Target::gfx90a, warp_size> {
  Buffer<const int> from;
  Buffer<int> to;
  int first = 0;
  std::uint64_t masked_loads = 0;  // a bit for each lane
  std::uint64_t masked_stores = 0;

  WEFT_DEVICE void operator()() const {
    const int lane = lane_index();
    const int offset = first + per_lane * lane;
    const bool loads = (masked_loads >> lane & 1) == 0;
    const bool stores = (masked_stores >> lane & 1) == 0;
    store_global<16>(to, stores ? offset : -1, stores, load_global<16, Policy>(from, loads ? offset : -1, loads));
  }
};

template <class T>
Buffer<T> buffer_of(T* data, int lanes) {
  return {data, static_cast<std::uint32_t>(16 * lanes)};
}

template <Reuse Policy>
void expect_bounds(int loading_lanes, int storing_lanes) {
  const DeviceVector<int> in(counting<int>(count, 1));
  const DeviceVector<int> out(count, untouched);
  ASSERT_TRUE(succeeds(
      run(Copy<Policy>{{}, buffer_of<const int>(in.data(), loading_lanes), buffer_of(out.data(), storing_lanes)})));
  const auto expected = [&](int i) {
    return i / per_lane >= storing_lanes ? untouched : i / per_lane >= loading_lanes ? 0 : i + 1;
  };
  EXPECT_EQ(out.read(), tabulate<int>(count, expected)) << loading_lanes << " load, " << storing_lanes << " store";
}

TEST_F(Buffers, BeyondTheEndLoadsGiveZerosAndStoresAreDropped) {
  expect_bounds<Reuse::expected>(warp_size, warp_size);
  expect_bounds<Reuse::expected>(37, 50);
  expect_bounds<Reuse::none>(37, 50);
  expect_bounds<Reuse::expected>(0, 1);
  expect_bounds<Reuse::expected>(1, 0);
}

// The lanes' vectors end the largest buffer that there can be, so a masked access falls on the very next byte.
TEST_F(Buffers, MaskedLanesTouchNothingEvenInTheLargestBuffer) {
  constexpr int first = max_buffer_bytes / sizeof(int) - count;
  const auto ending_with = []<class T>(T* data) {
    const std::uintptr_t base = reinterpret_cast<std::uintptr_t>(data) - first * sizeof(int);
    return Buffer<T>{bit_cast<T*>(base), max_buffer_bytes};
  };
  const DeviceVector<int> in(counting<int>(count + per_lane, 1));
  const DeviceVector<int> out(count + per_lane, untouched);
  const int* source = in.data();
  constexpr std::uint64_t odd_lanes = 0xAAAAAAAAAAAAAAAA;
  constexpr std::uint64_t lanes_32_to_39 = 0xFFULL << 32;
  ASSERT_TRUE(succeeds(
      run(Copy<Reuse::expected>{{}, ending_with(source), ending_with(out.data()), first, odd_lanes, lanes_32_to_39})));
  const auto expected = [](int i) {
    const int lane = i / per_lane;
    return lane == warp_size || lane / 8 == 4 ? untouched : lane % 2 == 1 ? 0 : i + 1;
  };
  EXPECT_EQ(out.read(), tabulate<int>(count + per_lane, expected));
}

}  // namespace
}  // namespace weft::detail
