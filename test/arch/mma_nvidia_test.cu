// ldmatrix, stmatrix and mma.sync.
#include <cmath>
#include <cstdint>
#include <limits>
#include <vector>

#include "test/arch/fragments.hpp"
#include "test/arch/harness.hpp"

namespace weft::detail {
namespace {

using Mma = GpuTest;
using HopperMma = Sm90Test;
using Half = std::uint16_t;

// Shared memory holds 32 rows of 8 halves, and the lanes point to them out of order.
WEFT_HOST_DEVICE int row_of_lane(int lane) { return (5 * lane + 3) % 32; }

// Which half of shared memory is a lane's i-th.
int place_of(int lane, int i, bool transposed) {
  const int down = group_id(lane);
  const int across = thread_id_in_group(lane) * 2 + i % 2;
  return 8 * row_of_lane(8 * (i / 2) + (transposed ? across : down)) + (transposed ? down : across);
}

template <int Count, bool Transposed>
struct LoadMatrices : TestKernel<Target::sm80, 32, 512> {
  const Half* memory;
  Half* fragments;

  WEFT_DEVICE void operator()() const {
    const int lane = lane_index();
    store_shared<16>(shared_at<Half>(16 * lane), load_global<16>(memory, 8 * lane, true));
    sync_warp();
    const auto loaded = load_matrices<Count, Transposed>(shared_at<Half>(16 * row_of_lane(lane)));
    store_global<4 * Count>(fragments, 2 * Count * lane, true, loaded);
  }
};

template <int Count, bool Transposed>
void expect_ldmatrix() {
  const DeviceVector<Half> memory(counting<Half>(256));
  const DeviceVector<Half> fragments(64 * Count);
  ASSERT_TRUE(succeeds(run(LoadMatrices<Count, Transposed>{{}, memory.data(), fragments.data()})));
  const auto expected = [](int i) { return place_of(i / (2 * Count), i % (2 * Count), Transposed); };
  EXPECT_EQ(fragments.read(), tabulate<Half>(64 * Count, expected)) << Count << " matrices, transposed " << Transposed;
}

TEST_F(Mma, LdmatrixDealsRowsOutToLanes) {
  expect_ldmatrix<2, false>();
  expect_ldmatrix<2, true>();
  expect_ldmatrix<4, false>();
  expect_ldmatrix<4, true>();
}

template <int Count, bool Transposed>
struct StoreMatrices : TestKernel<Target::sm90, 32, 512> {
  const Half* fragments;
  Half* memory;

  WEFT_DEVICE void operator()() const {
    const int lane = lane_index();
    store_shared<16>(shared_at<Half>(16 * lane), {});
    sync_warp();
    store_matrices<Count, Transposed>(shared_at<Half>(16 * row_of_lane(lane)),
                                      load_global<4 * Count>(fragments, 2 * Count * lane, true));
    sync_warp();
    store_global<16>(memory, 8 * lane, true, load_shared<16>(shared_at<Half>(16 * lane)));
  }
};

template <int Count, bool Transposed>
void expect_stmatrix() {
  const DeviceVector<Half> fragments(counting<Half>(64 * Count, 1));
  const DeviceVector<Half> memory(256);
  ASSERT_TRUE(succeeds(run(StoreMatrices<Count, Transposed>{{}, fragments.data(), memory.data()})));
  std::vector<Half> expected(256);
  for (int i = 0; i < 64 * Count; ++i)
    expected[place_of(i / (2 * Count), i % (2 * Count), Transposed)] = static_cast<Half>(i + 1);
  EXPECT_EQ(memory.read(), expected) << Count << " matrices, transposed " << Transposed;
}

TEST_F(HopperMma, StmatrixGathersRowsFromLanes) {
  expect_stmatrix<2, false>();
  expect_stmatrix<2, true>();
  expect_stmatrix<4, false>();
  expect_stmatrix<4, true>();
}

template <class T>
struct Multiply : TestKernel<Target::sm80, 32> {
  const T* a;
  const T* b;
  float* d;

  WEFT_DEVICE void operator()() const {
    const int lane = lane_index();
    mma_sync<T>(d + 4 * lane, load_global<16>(a, 8 * lane, true), load_global<8>(b, 4 * lane, true));
  }
};

// a(m, k), b(k, n) and c(m, n) give the operands. Every sum must be exact.
template <class T>
void expect_product(const auto& a, const auto& b, const auto& c) {
  const auto at = [](const auto& matrix, Cell cell) { return matrix(cell.row, cell.column); };
  const DeviceVector<T> a_fragments(tabulate<T>(32 * 8, [&](int i) { return at(a, cell_of_a(i / 8, i % 8)); }));
  const DeviceVector<T> b_fragments(tabulate<T>(32 * 4, [&](int i) { return at(b, cell_of_b(i / 4, i % 4)); }));
  const DeviceVector<float> d(tabulate<float>(32 * 4, [&](int i) { return at(c, cell_of_d(i / 4, i % 4)); }));
  ASSERT_TRUE(succeeds(run(Multiply<T>{{}, a_fragments.data(), b_fragments.data(), d.data()})));
  EXPECT_EQ(d.read(), tabulate<float>(32 * 4, [&](int i) {
              const auto [m, n] = cell_of_d(i / 4, i % 4);
              float sum = c(m, n);
              for (int k = 0; k < 16; ++k) sum += a(m, k) * b(k, n);
              return sum;
            }));
}

TEST_F(Mma, MmaSyncAddsTheProductOfItsFragments) {
  const auto matrix = [](int salt) { return [salt](int row, int column) { return small_integer(salt, row, column); }; };
  expect_product<bf16>(matrix(1), matrix(2), matrix(3));
  expect_product<f16>(matrix(4), matrix(5), matrix(6));
}

TEST_F(Mma, MmaSyncKeepsSubnormalAndInfiniteHalves) {
  const auto a = [](int m, int k) {
    if (k != m) return 0.0F;
    return m == 15 ? -std::numeric_limits<float>::infinity() : std::ldexp(m % 2 == 0 ? 3.0F : -3.0F, m - 24);
  };
  expect_product<f16>(
      a, [](int, int n) { return n == 7 ? 65504.0F : 1.0F + static_cast<float>(n); }, [](int, int) { return 0.0F; });
}

}  // namespace
}  // namespace weft::detail
