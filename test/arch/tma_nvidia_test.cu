// TMA: swizzles, bounds, multicast, stores, and the limits of a tensor map.
#include <cstdint>
#include <vector>

#include <weft/core/integers.hpp>

#include "test/harness/kernel.hpp"
#include "test/harness/matrix_map.hpp"

namespace weft::detail {
namespace {

using Tma = Sm90Test;

constexpr int box_capacity = 4096;  // bytes

// A matrix whose elements are all different, none is 0, and whose rows are followed by padding.
template <class T>
struct Source {
  int columns;
  int rows;
  int stride;
  DeviceVector<T> elements{tabulate<T>(rows * stride, [](int i) { return sizeof(T) == 1 ? 1 + i % 251 : 1 + i; })};

  [[nodiscard]] MatrixMap spec(int box_inner, int box_outer) const {
    return {elements.data(), bytes_of<T>, columns, rows, stride * bytes_of<T>, box_inner, box_outer};
  }
};

// Where a box's element lies in shared memory. Of every 128 bytes, the n-th has its 16-byte chunks' numbers xored with
// n, modulo the chunks in a row.
template <class T>
int place_in_box(const MatrixMap& spec, int box_row, int column, int start = 0) {
  const int byte = start + (box_row * spec.box_inner + column) * bytes_of<T>;
  const int chunks_in_row = spec.box_inner * bytes_of<T> / 16;
  return (((byte / 16) ^ (byte / 128 % chunks_in_row)) * 16 + byte % 16) / bytes_of<T>;
}

WEFT_DEVICE void copy_out(void* out) {
  for (int at = 16 * thread_index(); at < box_capacity; at += 16 * warp_size) {
    store_global<16>(static_cast<char*>(out), block_index() * box_capacity + at, true,
                     load_shared<16>(shared_at<char>(at)));
  }
}

// Fills the box's space with ones, and readies the barrier behind it.
WEFT_DEVICE Barrier* prepare() {
  for (int at = 16 * thread_index(); at < box_capacity; at += 16 * warp_size) {
    store_shared<16>(shared_at<char>(at), {~0U, ~0U, ~0U, ~0U});
  }
  auto* barrier = shared_at<Barrier>(box_capacity);
  if (thread_index() == 0) barrier_init(barrier, 1);
  fence_barrier_init();
  fence_async_proxy();
  return barrier;
}

struct LoadBox : TestKernel<Target::sm90, 32, box_capacity + 8> {
  TensorMap map;
  int inner;
  int outer;
  int start;
  int bytes;
  void* out;

  WEFT_DEVICE void operator()() const {
    Barrier* barrier = prepare();
    sync_block();
    if (elect_one()) {
      prefetch_tensor_map(map);
      tma_prefetch(map, {inner, outer});
      barrier_arrive_expecting(barrier, bytes);
      tma_load(shared_at<char>(start), map, BoxCorner{inner, outer}, barrier, Reuse::none);
    }
    barrier_wait(barrier, 0);
    copy_out(out);
  }
};

template <class T>
void expect_load(const Source<T>& source, int row_bytes, int box_rows, int inner, int outer, int start = 0) {
  const MatrixMap spec = source.spec(row_bytes / bytes_of<T>, box_rows);
  const DeviceVector<T> out(box_capacity / bytes_of<T>);
  LoadBox kernel{{}, {}, inner, outer, start, row_bytes * box_rows, out.data()};
  ASSERT_TRUE(succeeds(spec.encode(kernel.map)));
  ASSERT_TRUE(succeeds(run(kernel)));

  const std::vector<T> elements = source.elements.read();
  std::vector<T> expected(box_capacity / sizeof(T), static_cast<T>(~0U));
  for (int box_row = 0; box_row < box_rows; ++box_row) {
    for (int i = 0; i < spec.box_inner; ++i) {
      const int row = outer + box_row;
      const int column = inner + i;
      const bool inside = row >= 0 && row < source.rows && column >= 0 && column < source.columns;
      expected[place_in_box<T>(spec, box_row, i, start)] = inside ? elements[row * source.stride + column] : T{0};
    }
  }
  EXPECT_EQ(out.read(), expected) << box_rows << " rows of " << row_bytes << " bytes at " << inner << ", " << outer;
}

TEST_F(Tma, LoadsAreSwizzledByTheWidthOfTheirLines) {
  for (const int row_bytes : {16, 32, 64, 128}) {
    expect_load(Source<std::uint8_t>{200, 40, 208}, row_bytes, 19, 32, 3);
    expect_load(Source<std::uint16_t>{200, 40, 208}, row_bytes, 32, 8, 5);
    expect_load(Source<std::uint32_t>{200, 40, 208}, row_bytes, 8, 4, 0);
  }
  expect_load(Source<std::uint16_t>{8, 300, 8}, 16, 256, 0, 1);
}

TEST_F(Tma, TheSwizzleFollowsTheAddressAndNotTheBox) {
  for (const int row_bytes : {32, 64, 128}) expect_load(Source<std::uint16_t>{200, 40, 208}, row_bytes, 12, 0, 0, 384);
}

TEST_F(Tma, WhatLiesOutsideTheMatrixIsZeroAndStillCounts) {
  const Source<std::uint16_t> source{131, 21, 136};
  expect_load(source, 128, 16, 128, 8);
  expect_load(source, 64, 16, -8, -3);
  expect_load(source, 128, 16, 192, 0);
  expect_load(source, 32, 16, 0, 1000);
  expect_load(Source<std::uint16_t>{3, 2, 8}, 128, 16, 0, 0);
}

// Of three blocks, the first and the last each load half of the box for both.
struct ShareBox : TestKernel<Target::sm90, 32, box_capacity + 8> {
  TensorMap map;
  void* out;

  WEFT_DEVICE void operator()() const {
    Barrier* barrier = prepare();
    cluster_arrive();
    cluster_wait();
    const int rank = block_index() % 3;
    if (rank != 1) {
      if (elect_one()) {
        barrier_arrive_expecting(barrier, box_capacity);
        tma_multicast(shared_at<char>(rank / 2 * box_capacity / 2), map,
                      BoxCorner{0, block_index() / 3 * 32 + rank / 2 * 16}, barrier, Reuse::expected, 0b101);
      }
      barrier_wait(barrier, 0);
    }
    cluster_arrive();
    cluster_wait();
    copy_out(out);
  }
};

TEST_F(Tma, MulticastReachesTheBlocksOfItsMask) {
  const Source<std::uint16_t> source{64, 64, 64};
  const MatrixMap spec = source.spec(64, 16);
  constexpr int elements = box_capacity / 2;
  const DeviceVector<std::uint16_t> out(6 * elements);
  ShareBox kernel{{}, {}, out.data()};
  ASSERT_TRUE(succeeds(spec.encode(kernel.map)));
  ASSERT_TRUE(succeeds(run(kernel, 6, 3)));

  std::vector<std::uint16_t> expected(6 * elements, 0xFFFF);
  for (const int block : {0, 2, 3, 5}) {
    for (int i = 0; i < elements; ++i) {
      expected[block * elements + place_in_box<std::uint16_t>(spec, i / 64, i % 64)] =
          static_cast<std::uint16_t>(1 + block / 3 * elements + i);
    }
  }
  EXPECT_EQ(out.read(), expected);
}

struct StoreBox : TestKernel<Target::sm90, 32, box_capacity> {
  TensorMap map;
  int inner;
  int outer;
  const std::uint16_t* image;

  WEFT_DEVICE void operator()() const {
    for (int at = 16 * thread_index(); at < box_capacity; at += 16 * warp_size) {
      store_shared<16>(shared_at<char>(at), load_global<16>(image, at / 2, true));
    }
    fence_async_proxy();
    sync_block();
    if (elect_one()) {
      tma_store(map, BoxCorner{inner, outer}, shared_at<char>(), Reuse::expected);
      wait_tma_stores<0>();
    }
  }
};

// Stores a box of 16 rows into 21 rows of `columns`, which lie in 24 rows of 144. Up to `overrun_end`, the columns
// beyond a row's end must be overwritten, with whatever value.
void expect_store(int columns, int row_bytes, int inner, int outer, int overrun_end = 0) {
  constexpr int stride = 144;
  constexpr std::uint16_t guard = 0xDEAD;
  const DeviceVector<std::uint16_t> image(counting<std::uint16_t>(box_capacity / 2, 1));
  const DeviceVector<std::uint16_t> matrix(24 * stride, guard);
  const MatrixMap spec{matrix.data(), 2, columns, 21, 2 * stride, row_bytes / 2, 16};
  StoreBox kernel{{}, {}, inner, outer, image.data()};
  ASSERT_TRUE(succeeds(spec.encode(kernel.map)));
  ASSERT_TRUE(succeeds(run(kernel)));

  const std::vector<std::uint16_t> stored = matrix.read();
  for (int i = 0; i < 24 * stride; ++i) {
    const int row = i / stride;
    const int column = i % stride;
    const bool in_box = row >= outer && row < min(outer + 16, 21) && column >= inner && column < inner + spec.box_inner;
    if (in_box && column >= columns && column < overrun_end) {
      ASSERT_NE(stored[i], guard) << "at " << row << ", " << column;
    } else {
      const int expected =
          in_box && column < columns ? 1 + place_in_box<std::uint16_t>(spec, row - outer, column - inner) : guard;
      ASSERT_EQ(stored[i], expected) << "at " << row << ", " << column << " with rows of " << row_bytes << " bytes";
    }
  }
}

TEST_F(Tma, StoresUndoTheSwizzle) {
  for (const int row_bytes : {16, 32, 64, 128}) expect_store(128, row_bytes, 8, 2);
}

TEST_F(Tma, StoresSkipWhatLiesOutsideTheMatrix) {
  expect_store(128, 128, 104, 10);
  expect_store(128, 128, 128, 0);
  expect_store(128, 64, 0, 21);
}

TEST_F(Tma, StoresOverrunARaggedRowToTheEndOfItsChunk) { expect_store(130, 128, 128, 8, 136); }

TEST_F(Tma, TensorMapsHaveLimits) {
  const DeviceVector<std::uint16_t> matrix(64);
  const auto encodes = [&](const auto& change) {
    MatrixMap spec{matrix.data(), 2, 64, 1, 128, 64, 8};
    change(spec);
    TensorMap map;
    return spec.encode(map).ok();
  };
  EXPECT_TRUE(encodes([&](auto& spec) { spec.data = matrix.data() + tma_alignment / 2; }));
  EXPECT_FALSE(encodes([&](auto& spec) { spec.data = matrix.data() + 4; }));
  EXPECT_TRUE(encodes([](auto& spec) { spec.stride_bytes = tma_max_stride_bytes; }));
  EXPECT_FALSE(encodes([](auto& spec) { spec.stride_bytes = tma_max_stride_bytes + tma_alignment; }));
  EXPECT_FALSE(encodes([](auto& spec) { spec.stride_bytes = 136; }));
  EXPECT_TRUE(encodes([](auto& spec) { spec.outer = tma_max_extent; }));
  EXPECT_FALSE(encodes([](auto& spec) { spec.outer = (std::int64_t{1} << 32) + 1; }));
  EXPECT_FALSE(encodes([](auto& spec) { spec.outer = 0; }));
  EXPECT_FALSE(encodes([](auto& spec) { spec.inner = 0; }));
  EXPECT_TRUE(encodes([](auto& spec) { spec.box_outer = tma_max_box; }));
  EXPECT_FALSE(encodes([](auto& spec) { spec.box_outer = tma_max_box + 1; }));
  EXPECT_FALSE(encodes([](auto& spec) { spec.box_inner = 4; }));
}

}  // namespace
}  // namespace weft::detail
