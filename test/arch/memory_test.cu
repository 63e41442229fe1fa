// Loads, stores and cp.async.
#include <cstdint>
#include <vector>

#include "test/arch/harness.hpp"

namespace weft::detail {
namespace {

using Memory = Sm80Test;
using Byte = std::uint8_t;

// So far outside any allocation that an access would fault.
constexpr std::int64_t far_away = std::int64_t{1} << 44;

// Reverses the lanes' vectors by way of shared memory. Every third load is masked, and the last lane's store.
template <int Bytes, Reuse Policy>
struct Reverse : TestKernel<Target::sm80, 32, 32 * Bytes> {
  const Byte* in;
  Byte* out;

  WEFT_DEVICE void operator()() const {
    const int lane = lane_index();
    const bool loads = lane % 3 != 0;
    store_shared<Bytes>(shared_at<Byte>(lane * Bytes),
                        load_global<Bytes, Policy>(in, loads ? lane * Bytes : far_away, loads));
    sync_warp();
    store_global<Bytes>(out, lane * Bytes, lane != 31, load_shared<Bytes>(shared_at<Byte>((31 - lane) * Bytes)));
  }
};

template <int Bytes, Reuse Policy = Reuse::expected>
void expect_reversal() {
  const std::vector<Byte> in = tabulate<Byte>(32 * Bytes, [](int i) { return 1 + i % 251; });
  const DeviceVector<Byte> source(in);
  const DeviceVector<Byte> out(32 * Bytes, 255);
  ASSERT_TRUE(succeeds(run(Reverse<Bytes, Policy>{{}, source.data(), out.data()})));
  EXPECT_EQ(out.read(), tabulate<Byte>(32 * Bytes,
                                       [&](int i) {
                                         const int from = 31 - i / Bytes;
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

struct NarrowLoads : TestKernel<Target::sm80, 1, 4> {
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

// Two groups with an empty one between them. The odd lanes' copies of the second are masked.
template <int Bytes>
struct CopyInGroups : TestKernel<Target::sm80, 32, 64 * Bytes> {
  const Byte* in;
  Byte* out;

  WEFT_DEVICE void operator()() const {
    const int first = lane_index() * Bytes;
    const int second = first + 32 * Bytes;
    const bool valid = lane_index() % 2 == 0;
    store_shared<Bytes>(shared_at<Byte>(second), load_global<Bytes>(in, 0, true));  // for the zeros to replace
    copy_async<Bytes>(shared_at<Byte>(first), in, first, true);
    commit_async_copies();
    commit_async_copies();
    copy_async<Bytes>(shared_at<Byte>(second), in, valid ? second : far_away, valid);
    commit_async_copies();
    wait_async_copies<2>();
    store_global<Bytes>(out, first, true, load_shared<Bytes>(shared_at<Byte>(first)));
    wait_async_copies<0>();
    store_global<Bytes>(out, second, true, load_shared<Bytes>(shared_at<Byte>(second)));
  }
};

template <int Bytes>
void expect_copies() {
  const std::vector<Byte> in = tabulate<Byte>(64 * Bytes, [](int i) { return 1 + i % 251; });
  const DeviceVector<Byte> source(in);
  const DeviceVector<Byte> out(64 * Bytes, 255);
  ASSERT_TRUE(succeeds(run(CopyInGroups<Bytes>{{}, source.data(), out.data()})));
  const auto expected = [&](int i) { return i / Bytes >= 32 && i / Bytes % 2 == 1 ? 0 : in[i]; };
  EXPECT_EQ(out.read(), tabulate<Byte>(64 * Bytes, expected)) << Bytes << " bytes";
}

TEST_F(Memory, AsyncCopiesFinishByGroupsAndFillMaskedBytesWithZeros) {
  expect_copies<4>();
  expect_copies<8>();
  expect_copies<16>();
}

struct TakeTickets : TestKernel<Target::sm80, 64> {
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

}  // namespace
}  // namespace weft::detail
