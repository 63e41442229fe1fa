// ldmatrix, stmatrix and mma.sync.
#include <cmath>
#include <cstdint>
#include <functional>
#include <limits>
#include <string>
#include <vector>

#include "test/arch/fragments.hpp"
#include "test/harness/kernel.hpp"

namespace weft::detail {
namespace {

using Mma = DeviceTest;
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

template <class T, class U, Target OnTarget = is_fp8<T> ? Target::sm90 : Target::sm80>
struct Multiply : TestKernel<OnTarget, 32> {
  const T* a;
  const U* b;
  AccumulatorOf<T>* d;

  WEFT_DEVICE void operator()() const {
    const int lane = lane_index();
    mma_sync<T, U>(d + 4 * lane, load_global<16>(a, 16 / bytes_of<T> * lane, true),
                   load_global<8>(b, 8 / bytes_of<U> * lane, true));
  }
};

using Matrix = std::function<double(int row, int column)>;

Matrix integers(int salt) {
  return [salt](int row, int column) { return small_integer(salt, row, column); };
}
Matrix all(double value) {
  return [value](int, int) { return value; };
}

// A matrix's elements, by lane and then by value.
template <class T>
std::vector<T> distribute(const Matrix& matrix, int values, Coordinate (*coordinate_of)(int lane, int i, int packed)) {
  return tabulate<T>(32 * values, [&](int i) {
    const Coordinate at = coordinate_of(i / values, i % values, 4 / bytes_of<T>);
    return matrix(at.row, at.column);
  });
}

template <class Sum>
std::vector<Sum> distribute_accumulator(const Matrix& matrix) {
  return distribute<Sum>(matrix, 4, [](int lane, int i, int) { return coordinate_of_d(lane, i); });
}

template <class T, class U = T>
void expect_sums(const Matrix& a, const Matrix& b, const Matrix& c, const Matrix& expected) {
  const DeviceVector<T> a_fragments(distribute<T>(a, 16 / bytes_of<T>, coordinate_of_a));
  const DeviceVector<U> b_fragments(distribute<U>(b, 8 / bytes_of<U>, coordinate_of_b));
  const DeviceVector<AccumulatorOf<T>> d(distribute_accumulator<AccumulatorOf<T>>(c));
  ASSERT_TRUE(succeeds(run(Multiply<T, U>{{}, a_fragments.data(), b_fragments.data(), d.data()})));
  EXPECT_EQ(d.read(), distribute_accumulator<AccumulatorOf<T>>(expected));
}

// a(m, k), b(k, n) and c(m, n) give the operands. Every sum must be exact.
template <class T, class U = T>
void expect_product(const Matrix& a, const Matrix& b, const Matrix& c) {
  expect_sums<T, U>(a, b, c, [&](int m, int n) {
    double sum = c(m, n);
    for (int k = 0; k < 32 / bytes_of<T>; ++k) sum += a(m, k) * b(k, n);
    return sum;
  });
}

TEST_F(Mma, MmaSyncAddsTheProductOfItsFragments) {
  expect_product<bf16>(integers(1), integers(2), integers(3));
  expect_product<f16>(integers(4), integers(5), integers(6));
  expect_product<float>(integers(7), integers(8), integers(9));
  expect_product<std::int8_t>(integers(10), integers(11), integers(12));
}

TEST_F(HopperMma, MmaSyncTakesEveryMixOfFp8) {
  expect_product<e4m3, e4m3>(integers(1), integers(2), integers(3));
  expect_product<e4m3, e5m2>(integers(4), integers(5), integers(6));
  expect_product<e5m2, e4m3>(integers(7), integers(8), integers(9));
  expect_product<e5m2, e5m2>(integers(10), integers(11), integers(12));
}

TEST_F(HopperMma, MmaSyncAddsFp8InFloat) { expect_product<e4m3>(all(1), all(1), all(65537)); }

TEST_F(Mma, MmaSyncIgnoresTheLow13BitsOfAFloat) {
  const double kept = 1 + 0x1p-10;
  const double ignored = 0x1p-10 - 0x1p-23;
  expect_sums<float>(all(kept + ignored), all(-1 - ignored), all(0x1p-16), all(0x1p-16 - 8 * kept));
}

TEST_F(Mma, MmaSyncWrapsIntegersAround) {
  expect_sums<std::int8_t>(all(-128), all(-128), all(INT32_MAX), all(INT32_MIN + 32 * 128 * 128 - 1));
}

#ifdef WEFT_EMULATE
TEST_F(Mma, Fp8IsAFaultOnSm80) {
  const DeviceVector<e4m3> operand(32 * 16);
  const DeviceVector<float> d(32 * 4);
  const Status status = run(Multiply<e4m3, e4m3, Target::sm80>{{}, operand.data(), operand.data(), d.data()});
  EXPECT_EQ(std::string(status.message()).find("needs sm89") != std::string::npos, emulated_target == Target::sm80);
}
#endif

TEST_F(Mma, MmaSyncKeepsSubnormalAndInfiniteHalves) {
  const auto a = [](int m, int k) {
    if (k != m) return 0.0F;
    return m == 15 ? -std::numeric_limits<float>::infinity() : std::ldexp(m % 2 == 0 ? 3.0F : -3.0F, m - 24);
  };
  expect_product<f16>(a, [](int, int n) { return n == 7 ? 65504.0F : 1.0F + static_cast<float>(n); }, all(0));
}

}  // namespace
}  // namespace weft::detail
