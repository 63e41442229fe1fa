// Views of shared memory and blockwise copies, in kernels such as a user would write.
#include <cstdint>
#include <cstdlib>
#include <string>
#include <type_traits>
#include <vector>

#include <weft/block/blockwise_copy.hpp>
#include <weft/block/shared_memory.hpp>

#include "test/harness/kernel.hpp"

namespace weft {
namespace {

using detail::tabulate;
using test::DeviceVector;
using test::succeeds;

using SharedMemory = test::DeviceTest;
using Blockwise = test::DeviceTest;

__global__ void measure(int* sizes) {
  sizes[0] = shared_memory<std::int8_t>().size();
  sizes[1] = shared_memory<f16>().size();
  sizes[2] = shared_memory<float>().size();
}

TEST_F(SharedMemory, AViewOfAllOfItHasTheLaunchsSize) {
  for (const int bytes : {0, 6, 1024, 50000}) {
    const DeviceVector<int> sizes(3, -1);
    ASSERT_TRUE(succeeds(launch(measure, {.threads = 1, .shared_bytes = bytes}, sizes.data())));
    EXPECT_EQ(sizes.read(), (std::vector{bytes, bytes / 2, bytes / 4}));
  }
}

struct Slice {
  int first;
  int count;
  int step = 1;
};

// Element i of the first slice gains i + 1, and of the second 10 (i + 1).
__global__ void mark(Slice first, Slice second, int* marks) {
  const SharedView<int> all = shared_memory<int>();
  const int i = thread_index();
  const auto add = [&](const Slice& slice, int amount) {
    const SharedView<int> part = all.slice(slice.first, slice.count, slice.step);
    if (i < part.size()) part[i] += amount * (i + 1);
    sync_block();
  };
  if (i < all.size()) all[i] = 0;
  sync_block();
  add(first, 1);
  add(second, 10);
  if (i < all.size()) marks[i] = all[i];
}

TEST_F(SharedMemory, EachSliceTouchesExactlyItsOwnElements) {
  const auto marked = [](Slice first, Slice second) {
    const DeviceVector<int> marks(8, -1);
    EXPECT_TRUE(succeeds(launch(mark, {.shared_bytes = 8 * sizeof(int)}, first, second, marks.data())));
    return marks.read();
  };
  EXPECT_EQ(marked({0, 4}, {4, 4}), (std::vector{1, 2, 3, 4, 10, 20, 30, 40}));
  EXPECT_EQ(marked({0, 2}, {2, 6}), (std::vector{1, 2, 10, 20, 30, 40, 50, 60}));
  EXPECT_EQ(marked({0, 5}, {3, 5}), (std::vector{1, 2, 3, 14, 25, 30, 40, 50}));
  EXPECT_EQ(marked({1, 2}, {5, 2}), (std::vector{0, 1, 2, 0, 0, 10, 20, 0}));
  EXPECT_EQ(marked({0, 4, 2}, {1, 3, 2}), (std::vector{1, 10, 2, 20, 3, 30, 4, 0}));
  EXPECT_EQ(marked({3, 4, -1}, {7, 3, -1}), (std::vector{4, 3, 2, 1, 0, 30, 20, 10}));
  EXPECT_EQ(marked({7, 99, -2}, {6, 99}), (std::vector{0, 4, 0, 3, 0, 2, 10, 21}));
}

WEFT_HOST_DEVICE constexpr auto mixed_plan() {
  return make_plan(Region<std::int8_t>{3}, Region<f16>{5}, Region<float>{7});
}

// Fills each region with its size, and then sums all their elements.
__global__ void sum_regions(float* sum) {
  constexpr auto plan = mixed_plan();
  const auto for_each_element = [&](const auto& visit) {
    const auto over = [&](const auto& region) {
      for (int i = 0; i < region.size(); ++i) visit(region[i], static_cast<float>(region.size()));
    };
    over(shared_region<0>(plan));
    over(shared_region<1>(plan));
    over(shared_region<2>(plan));
  };
  for_each_element([]<class T>(T& element, float size) { element = static_cast<T>(size); });
  for_each_element([&](const auto& element, float) { *sum += static_cast<float>(element); });
}

TEST_F(SharedMemory, RegionsKeepTheirOwnValues) {
  const DeviceVector<float> sum(1);
  ASSERT_TRUE(succeeds(launch(sum_regions, {.threads = 1, .shared_bytes = mixed_plan().bytes}, sum.data())));
  EXPECT_EQ(sum.read().front(), 3 * 3 + 5 * 5 + 7 * 7);
}

// A GPU reports the failure to whoever next waits for it.
std::string failure_with_a_byte_too_few() {
  const DeviceVector<float> sum(1);
  const Status status = launch(sum_regions, {.threads = 1, .shared_bytes = mixed_plan().bytes - 1}, sum.data());
  try {
    support::synchronize(nullptr);
  } catch (const support::DeviceError& error) {
    return error.what();
  }
  return status.message();
}

TEST_F(SharedMemory, ALaunchWithLessThanThePlanFails) {
#ifdef WEFT_EMULATE
  EXPECT_NE(failure_with_a_byte_too_few().find("less shared memory than its plan needs"), std::string::npos);
#else
  // The failure spoils the process's context, and this style of death test starts the program afresh.
  testing::GTEST_FLAG(death_test_style) = "threadsafe";
  EXPECT_EXIT(std::exit(failure_with_a_byte_too_few().empty() ? 1 : 0), testing::ExitedWithCode(0), "");
#endif
}

constexpr int threads = 64;
constexpr int tile_rows = 20;  // which the threads do not divide
constexpr int tile_length = 32;
constexpr int source_rows = 33;
constexpr int copied_length = 2 * tile_length;

struct Decrement {
  WEFT_HOST_DEVICE float operator()(float value) const { return value - 1; }
};

// Copies 2 x 2 tiles, which overhang the source, through two swizzled stages in turn. Factor divides the source's
// length. Identity goes by `start`, which is cp.async where there is one, and another operation through registers.
template <int Factor, class Operation>
__global__ void copy_tiles(const f16* source, int length, f16* destination) {
  constexpr auto plan = make_plan(Region<f16>{2 * tile_rows * tile_length, 16});
  f16* const stages = shared_region<0>(plan).data();
  const auto chunks = dense<int>(Constant<2 * tile_rows>{}, Constant<tile_length / 8>{}, Constant<8>{});
  const auto tile = shared_tensor<16>(
      stages, transform(transform(chunks, xor_swizzle(), pass_through()), pass_through(), merge<2>()));
  const auto from =
      global_tensor<16>(source, transform(dense(Constant<source_rows>{}, Multiple<Factor>{length}), pad(), pad()));
  const auto to = global_tensor<16>(destination, dense(Constant<2 * tile_rows>{}, Constant<copied_length>{}));

  auto in = blockwise_copy<threads, tile_rows, tile_length>(from, tile, thread_index());
  static_assert(decltype(in)::vector_width == Factor);
  for (int i = 0; i < 4; ++i) {
    if constexpr (std::is_same_v<Operation, Identity>) {
      in.start();
      commit_copies();
      wait_copies();
    } else {
      in.copy(Operation{});
    }
    const int onwards = i % 2 == 0 ? 1 : -1;
    in.move_source(i % 2, onwards);
    in.move_destination(onwards, 0);
    sync_block();

    auto out = blockwise_copy<threads, tile_rows, tile_length>(tile, to, threads - 1 - thread_index());
    out.move_source(i % 2, 0);
    out.move_destination(i / 2, i % 2);
    out.copy();
  }
}

template <int Factor, class Operation = Identity>
void expect_tiles_copied(int length) {
  const DeviceVector<f16> source(tabulate<f16>(source_rows * length, [](int i) { return static_cast<float>(i + 2); }));
  constexpr int count = 2 * tile_rows * copied_length;
  const DeviceVector<f16> destination(count, f16(-7.0F));
  const Launch how{.threads = threads, .shared_bytes = 2 * tile_rows * tile_length * sizeof(f16)};
  ASSERT_TRUE(succeeds(
      launch(copy_tiles<Factor, Operation>, how, static_cast<const f16*>(source.data()), length, destination.data())));

  const std::vector<f16> copied = destination.read();
  EXPECT_EQ(std::vector<float>(copied.begin(), copied.end()), tabulate<float>(count, [&](int i) {
              const int row = i / copied_length;
              const int at = i % copied_length;
              return row < source_rows && at < length ? Operation{}(static_cast<float>(row * length + at + 2)) : 0;
            }));
}

TEST_F(Blockwise, CopiesOverhangingTilesInVectorsOfEachWidth) {
  expect_tiles_copied<8>(40);
  expect_tiles_copied<4>(44);
  expect_tiles_copied<2>(34);
  expect_tiles_copied<1>(47);
}

TEST_F(Blockwise, AnOperationLeavesTheOverhangAtZero) {
  expect_tiles_copied<8, Decrement>(40);
  expect_tiles_copied<1, Decrement>(47);
}

}  // namespace
}  // namespace weft
