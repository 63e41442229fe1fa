// What a lane does alone: loads, stores, counts and conversions.
#include <cmath>
#include <cstdint>
#include <limits>
#include <vector>

#include "test/harness/kernel.hpp"

namespace weft::detail {
namespace {

using Memory = DeviceTest;
using Conversions = DeviceTest;
using Byte = std::uint8_t;
using Half = std::uint16_t;

constexpr int last_lane = warp_size - 1;

// Reverses the lanes' vectors by way of shared memory. Every third load is masked, and the last lane's store.
template <int Bytes, Reuse Policy>
struct Reverse : TestKernel<oldest_target, warp_size, warp_size * Bytes> {
  const Byte* in;
  Byte* out;

  WEFT_DEVICE void operator()() const {
    const int lane = lane_index();
    const bool loads = lane % 3 != 0;
    store_shared<Bytes>(shared_at<Byte>(lane * Bytes),
                        load_global<Bytes, Policy>(in, loads ? lane * Bytes : far_away, loads));
    sync_warp();
    store_global<Bytes>(out, lane * Bytes, lane != last_lane,
                        load_shared<Bytes>(shared_at<Byte>((last_lane - lane) * Bytes)));
  }
};

template <int Bytes, Reuse Policy = Reuse::expected>
void expect_reversal() {
  const std::vector<Byte> in = tabulate<Byte>(warp_size * Bytes, [](int i) { return 1 + i % 251; });
  const DeviceVector<Byte> source(in);
  const DeviceVector<Byte> out(warp_size * Bytes, 255);
  ASSERT_TRUE(succeeds(run(Reverse<Bytes, Policy>{{}, source.data(), out.data()})));
  EXPECT_EQ(out.read(), tabulate<Byte>(warp_size * Bytes,
                                       [&](int i) {
                                         const int from = last_lane - i / Bytes;
                                         return from == 0 ? 255 : from % 3 == 0 ? 0 : in[from * Bytes + i % Bytes];
                                       }))
      << Bytes << " bytes";
}

TEST_F(Memory, MaskedLoadsGiveZerosAndMaskedStoresDoNothing) {
  expect_reversal<1>();
  expect_reversal<2>();
  expect_reversal<4>();
  expect_reversal<8>();
  expect_reversal<16>();
  expect_reversal<16, Reuse::none>();
}

struct NarrowLoads : TestKernel<oldest_target, 1, 4> {
  const Byte* in;
  std::uint32_t* out;

  WEFT_DEVICE void operator()() const {
    out[0] = load_global<1>(in, 0, true)[0];
    out[1] = load_global<2>(in, 2, true)[0];
    store_shared<4>(shared_at<Byte>(), load_global<4>(in, 0, true));
    out[2] = load_shared<4>(shared_at<Byte>())[0];
    out[3] = load_shared<1>(shared_at<Byte>(2))[0];
    out[4] = load_shared<2>(shared_at<Byte>())[0];
  }
};

TEST_F(Memory, NarrowLoadsFillTheLowBitsAndZeroTheRest) {
  const DeviceVector<Byte> in({0xFF, 0x02, 0x80, 0x84});
  const DeviceVector<std::uint32_t> out(5);
  ASSERT_TRUE(succeeds(run(NarrowLoads{{}, in.data(), out.data()})));
  EXPECT_EQ(out.read(), (std::vector<std::uint32_t>{0xFF, 0x8480, 0x848002FF, 0x80, 0x02FF}));
}

struct TakeTickets : TestKernel<oldest_target, 64> {
  int* counter;
  int* holders;

  WEFT_DEVICE void operator()() const { holders[count_arrival(counter)] += 1; }
};

TEST_F(Memory, EachArrivalGetsItsOwnCount) {
  const DeviceVector<int> counter(1);
  const DeviceVector<int> holders(5 * 64);
  ASSERT_TRUE(succeeds(run(TakeTickets{{}, counter.data(), holders.data()}, 5)));
  EXPECT_EQ(counter.read()[0], 5 * 64);
  EXPECT_EQ(holders.read(), std::vector<int>(5 * 64, 1));
}

template <class T>
struct Convert : TestKernel<oldest_target, 1> {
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
  const std::uint32_t free_bits = for_amd && std::isnan(value) ? 0x1FF : 0;  // AMD keeps a NaN's payload
  EXPECT_EQ(words[0] | free_bits, 0x40000000U | bits) << value;              // 2 is 0x4000 in both types
  const auto widened = bit_cast<float>(words[1]);
  EXPECT_TRUE(std::isnan(rounded) ? std::isnan(widened) : words[1] == bit_cast<std::uint32_t>(rounded)) << widened;
}

TEST_F(Conversions, RoundToNearestWithTiesToEven) {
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
