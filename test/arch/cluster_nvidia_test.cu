// mbarriers, and the blocks of a cluster working together.
#include <cstdint>
#include <vector>

#include "test/harness/kernel.hpp"
#include "test/harness/matrix_map.hpp"

namespace weft::detail {
namespace {

using Mbarriers = Sm90Test;
using Clusters = Sm90Test;

constexpr int rounds = 7;

// Warp 0 hands numbers to two other warps through one slot, so each barrier goes through many phases.
struct Relay : TestKernel<Target::sm90, 96, 16 + 128> {
  std::uint32_t* out;

  WEFT_DEVICE void operator()() const {
    auto* full = shared_at<Barrier>();
    auto* empty = full + 1;
    auto* slot = shared_at<std::uint32_t>(16) + lane_index();
    if (thread_index() == 0) {
      barrier_init(full, 32);
      barrier_init(empty, 2);
    }
    sync_block();

    const int warp = warp_index();
    for (int round = 0; round < rounds; ++round) {
      if (warp == 0) {
        barrier_wait(empty, (round + 1) % 2);  // A new barrier takes the phase before its first to be over.
        store_shared<4>(slot, {static_cast<std::uint32_t>(32 * round + lane_index())});
        barrier_arrive_in(full, 0);
      } else {
        barrier_wait(full, round % 2);
        out[((warp - 1) * rounds + round) * 32 + lane_index()] = load_shared<4>(slot)[0];
        sync_warp();
        if (elect_one()) barrier_arrive_in(empty, 0);
      }
    }
  }
};

TEST_F(Mbarriers, APhaseEndsWithItsLastArrival) {
  const DeviceVector<std::uint32_t> out(2 * rounds * 32);
  ASSERT_TRUE(succeeds(run(Relay{{}, out.data()})));
  EXPECT_EQ(out.read(), tabulate<std::uint32_t>(2 * rounds * 32, [](int i) { return i % (rounds * 32); }));
}

// In each round two lanes expect 128 bytes each. One starts its load before it says so, and the other after.
struct CountBytes : TestKernel<Target::sm90, 32, 256 + 8> {
  TensorMap map;
  std::uint32_t* out;

  WEFT_DEVICE void operator()() const {
    const int lane = lane_index();
    auto* barrier = shared_at<Barrier>(256);
    if (lane == 0) barrier_init(barrier, 2);
    fence_barrier_init();
    for (int round = 0; round < rounds; ++round) {
      sync_block();
      if (lane == 0) barrier_arrive_expecting(barrier, 128);
      if (lane < 2)
        tma_load(shared_at<char>(128 * lane), map, BoxCorner{0, 8 * (2 * round + lane)}, barrier, Reuse::expected);
      if (lane == 1) barrier_arrive_expecting(barrier, 128);
      barrier_wait(barrier, round % 2);
      store_global<8>(out, 64 * round + 2 * lane, true, load_shared<8>(shared_at<char>(8 * lane)));
    }
  }
};

TEST_F(Mbarriers, APhaseWaitsForAllExpectedBytes) {
  const DeviceVector<std::uint32_t> in(counting<std::uint32_t>(64 * rounds, 1));
  const DeviceVector<std::uint32_t> out(64 * rounds);
  CountBytes kernel{{}, {}, out.data()};
  ASSERT_TRUE(succeeds(MatrixMap{in.data(), 4, 4, 16 * rounds, 16, 4, 8}.encode(kernel.map)));
  ASSERT_TRUE(succeeds(run(kernel)));
  EXPECT_EQ(out.read(), in.read());
}

// Each block reads the next one's shared memory. Its second warp exits at once, and holds no barrier up.
struct ReadNeighbour : TestKernel<Target::sm90, 64, 512> {
  int cluster;
  std::uint32_t* out;

  WEFT_DEVICE void operator()() const {
    if (warp_index() == 1) return;
    const int lane = lane_index();
    const auto first = static_cast<std::uint32_t>(128 * block_index() + 4 * lane);
    store_shared<16>(shared_at<char>(16 * lane), {first, first + 1, first + 2, first + 3});
    cluster_arrive();
    cluster_wait();
    store_global<16>(out, first, true, load_cluster(shared_at<char>(16 * lane), (block_index() + 1) % cluster));
    cluster_arrive_relaxed();
    cluster_wait();
  }
};

TEST_F(Clusters, BlocksReadEachOthersSharedMemory) {
  for (const int cluster : {1, 2, 3, max_cluster_blocks}) {
    const DeviceVector<std::uint32_t> out(2 * cluster * 128);
    ASSERT_TRUE(succeeds(run(ReadNeighbour{{}, cluster, out.data()}, 2 * cluster, cluster)));
    const int size = 128 * cluster;
    EXPECT_EQ(out.read(), tabulate<std::uint32_t>(2 * size, [&](int i) { return i / size * size + (i + 128) % size; }));
  }
}

// A block may write its number only when the one before it in the cluster has arrived at its barrier.
struct PassToken : TestKernel<Target::sm90, 32, 8> {
  int* counter;
  int* order;

  WEFT_DEVICE void operator()() const {
    auto* baton = shared_at<Barrier>();
    if (thread_index() == 0) barrier_init(baton, 1);
    fence_barrier_init();
    cluster_arrive_relaxed();
    cluster_wait();
    const int rank = block_index();
    if (thread_index() != 0) return;
    if (rank > 0) barrier_wait(baton, 0);
    order[count_arrival(counter)] = rank;
    if (rank < 3) barrier_arrive_in(baton, rank + 1);
  }
};

TEST_F(Clusters, BlocksArriveAtEachOthersBarriers) {
  const DeviceVector<int> counter(1);
  const DeviceVector<int> order(4, -1);
  ASSERT_TRUE(succeeds(run(PassToken{{}, counter.data(), order.data()}, 4, 4)));
  EXPECT_EQ(order.read(), counting<int>(4));
}

}  // namespace
}  // namespace weft::detail
