// ldmatrix, stmatrix, mma.sync and the conversions.
#include <cmath>
#include <cstdint>
#include <limits>
#include <vector>

#include "test/arch/fragments.hpp"
#include "test/arch/harness.hpp"

namespace weft::detail {
namespace {

using Mma = Sm80Test;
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

template <class T>
struct Convert : TestKernel<Target::sm80, 1> {
  float low;
  float high;
  std::uint32_t* out;

  WEFT_DEVICE void operator()() const {
    out[0] = round_pair<T>(low, high);
    out[1] = bit_cast<std::uint32_t>(widen(bit_cast<T>(static_cast<Half>(out[0]))));
  }
};

template <class T>
void expect_rounding(float value, Half bits, float rounded) {
  const DeviceVector<std::uint32_t> out(2);
  ASSERT_TRUE(succeeds(run(Convert<T>{{}, value, 2.0F, out.data()})));
  const std::vector<std::uint32_t> words = out.read();
  EXPECT_EQ(words[0], 0x40000000U | bits) << value;  // 2 is 0x4000 in both types
  const auto widened = bit_cast<float>(words[1]);
  EXPECT_TRUE(std::isnan(rounded) ? std::isnan(widened) : words[1] == bit_cast<std::uint32_t>(rounded)) << widened;
}

TEST_F(Mma, ConversionsRoundToNearestWithTiesToEven) {
  constexpr float infinity = std::numeric_limits<float>::infinity();
  constexpr float nan = std::numeric_limits<float>::quiet_NaN();
  expect_rounding<bf16>(257.0F, 0x4380, 256.0F);
  expect_rounding<bf16>(259.0F, 0x4382, 260.0F);
  expect_rounding<bf16>(-257.5F, 0xC381, -258.0F);
  expect_rounding<bf16>(0x1.FFp127F, 0x7F80, infinity);
  expect_rounding<bf16>(0x1p-133F, 0x0001, 0x1p-133F);
  expect_rounding<bf16>(nan, 0x7FFF, nan);
  expect_rounding<f16>(2049.0F, 0x6800, 2048.0F);
  expect_rounding<f16>(2051.0F, 0x6802, 2052.0F);
  expect_rounding<f16>(65519.0F, 0x7BFF, 65504.0F);
  expect_rounding<f16>(-65520.0F, 0xFC00, -infinity);
  expect_rounding<f16>(0x1.8p-24F, 0x0002, 0x1p-23F);
  expect_rounding<f16>(-0x1p-25F, 0x8000, -0.0F);
  expect_rounding<f16>(nan, 0x7FFF, nan);
}

}  // namespace
}  // namespace weft::detail
