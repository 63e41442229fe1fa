// Shared addresses, named barriers, elections and cp.async.
#include <cstdint>
#include <vector>

#include "test/harness/kernel.hpp"

namespace weft::detail {
namespace {

using NvidiaExecution = DeviceTest;
using HopperExecution = Sm90Test;
using AsyncCopies = DeviceTest;
using Byte = std::uint8_t;

__global__ void describe_shared_memory(int* out, const __grid_constant__ int offset) {
  out[0] = dynamic_shared_bytes();
  out[1] = static_cast<int>(shared_address(shared_at<char>()) % shared_alignment);
  out[2] = static_cast<int>(shared_address(shared_at<char>(offset)) - shared_address(shared_at<char>()));
}

TEST_F(NvidiaExecution, SharedMemoryIsAlignedAndAsLongAsTheLaunchSays) {
  const DeviceVector<int> out(3);
  ASSERT_TRUE(succeeds(launch(describe_shared_memory, {.threads = 1, .shared_bytes = 70004}, out.data(), 48)));
  EXPECT_EQ(out.read(), (std::vector<int>{70004, 0, 48}));
}

// Warps 0 and 1 meet at one barrier and warps 2 and 3 at another. Only thread 70 votes. Warp 4 exits at once.
struct MeetInPairs : TestKernel<Target::sm80, 160, 4 * 128> {
  int* out;

  WEFT_DEVICE void operator()() const {
    const int warp = warp_index();
    const int thread = thread_index();
    if (warp == 4) return;
    store_shared<4>(shared_at<int>() + thread, {static_cast<std::uint32_t>(warp * warp_size + lane_index())});
    sync_threads(1 + warp / 2, 64);
    const std::uint32_t partner = load_shared<4>(shared_at<int>() + (thread ^ 32))[0];
    const bool any = sync_threads_any(1 + warp / 2, 64, thread == 70);
    sync_block();
    out[thread] = static_cast<int>(partner) + (any ? 1000 : 0);
  }
};

TEST_F(NvidiaExecution, NamedBarriersJoinOnlyTheirOwnWarps) {
  const DeviceVector<int> out(128);
  ASSERT_TRUE(succeeds(run(MeetInPairs{{}, out.data()})));
  EXPECT_EQ(out.read(), tabulate<int>(128, [](int thread) { return (thread ^ 32) + (thread >= 64 ? 1000 : 0); }));
}

struct ElectTwice : TestKernel<Target::sm90, 64> {
  int* votes;

  WEFT_DEVICE void operator()() const {
    if (elect_one()) votes[thread_index()] += 1;
    if (elect_one()) votes[thread_index()] += 1;
  }
};

TEST_F(HopperExecution, EachWarpElectsTheSameLaneEveryTime) {
  const DeviceVector<int> votes(64);
  ASSERT_TRUE(succeeds(run(ElectTwice{{}, votes.data()})));
  const std::vector<int> counted = votes.read();
  std::vector<int> winners(2);
  for (int thread = 0; thread < 64; ++thread) {
    EXPECT_TRUE(counted[thread] == 0 || counted[thread] == 2);
    winners[thread / warp_size] += counted[thread] / 2;
  }
  EXPECT_EQ(winners, (std::vector<int>{1, 1}));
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

TEST_F(AsyncCopies, FinishByGroupsAndFillMaskedBytesWithZeros) {
  expect_copies<4>();
  expect_copies<8>();
  expect_copies<16>();
}

}  // namespace
}  // namespace weft::detail
