// Faults in the use of wgmma, TMA, mbarriers and clusters.
#ifdef WEFT_EMULATE

#include <cmath>
#include <cstdint>

#include <weft/arch/matrix_descriptor.hpp>

#include "test/emulator/planted.hpp"
#include "test/harness/matrix_map.hpp"

namespace weft::detail {
namespace {

using HopperFaults = Sm90Test;

// A main loop that keeps one wgmma in flight, with its first operand in a ring of two registers.
struct Ring : TestKernel<Target::sm90, 128, 1024> {
  enum Fault : std::uint8_t {
    none,
    early_refill,
    early_read,
    early_scaling,
    early_store,
    early_plain_store,
    no_proxy_fence,
    no_wgmma_fence,
    no_last_wait,
    idle_warp,
  };
  Fault fault;
  float* out;

  void operator()() const {
    auto* mine = shared_at<std::uint64_t>() + thread_index();
    store_shared<8>(mine, {});
    if (fault != no_proxy_fence) fence_async_proxy();
    sync_block();
    if (fault == idle_warp && warp_index() == 3) return;

    const std::uint64_t b = MatrixDescriptor<128, 1024, false>(shared_at<char>()).bits();
    Array<Words<16>, 2> ring{};
    Array<float, 4> sums{};
    for (std::uint32_t k = 0; k < 4; ++k) {
      if (fault != no_wgmma_fence) wgmma_fence();
      wgmma<bf16, bf16, false>(sums, ring[k % 2], b, true);
      wgmma_commit();
      if (fault == early_refill) ring[(k + 1) % 2][0] = k + 1;
      wgmma_wait<1>();
      ring[(k + 1) % 2][0] = k + 1;
    }
    if (fault == no_last_wait) return;
    if (fault == early_read) out[thread_index()] = sums[0];
    if (fault == early_scaling && thread_index() == 77) sums[3] = 0;
    if (fault == early_store) store_shared<8>(mine, {});
    if (fault == early_plain_store) *mine = 1;
    wgmma_wait<0>();
  }
};

TEST_F(HopperFaults, ARegisterBufferRefilledTooEarly) {
  expect_caught(Ring{{}, Ring::early_refill}, "it overwrote an operand register of a wgmma in flight");
}

TEST_F(HopperFaults, AnAccumulatorWrittenTooEarly) {
  expect_caught(Ring{{}, Ring::early_scaling}, "thread 77 of block 0: it overwrote an accumulator register");
}

TEST_F(HopperFaults, AnAccumulatorReadTooEarlyIsPoison) {
  float out[128] = {};
  ASSERT_TRUE(succeeds(run(Ring{{}, Ring::early_read, out})));
  for (const float value : out) EXPECT_TRUE(std::isnan(value));
}

TEST_F(HopperFaults, SharedMemoryOverwrittenUnderAWgmma) {
  expect_caught(Ring{{}, Ring::early_store}, "race: its store .* meets the wgmma");
  expect_caught(Ring{{}, Ring::early_plain_store}, "shared memory changed while its wgmma .* was in flight");
}

TEST_F(HopperFaults, AWgmmaWithoutItsFencesAndWaits) {
  expect_caught(Ring{{}, Ring::no_proxy_fence}, "its wgmma .* meets the store .* with no fence_async_proxy");
  expect_caught(Ring{{}, Ring::no_wgmma_fence}, "no wgmma_fence");
  expect_caught(Ring{{}, Ring::no_last_wait}, "it exits without wgmma_wait");
  expect_caught(Ring{{}, Ring::idle_warp}, "wgmma needs a whole warpgroup");
}

// A matrix of 64 x 64 halves, in boxes of 8 rows.
TensorMap map_of_matrix() {
  alignas(16) static std::uint16_t matrix[64 * 64];
  TensorMap map{};
  EXPECT_TRUE(succeeds(MatrixMap{matrix, 2, 64, 64, 128, 64, 8}.encode(map)));
  return map;
}

// Warp 0 fills one stage by TMA, and warp 1 reads it.
struct Handshake : TestKernel<Target::sm90, 64, 2048> {
  enum Fault : std::uint8_t {
    none,
    no_full_wait,
    no_empty_wait,
    early_release,
    too_many_bytes,
    no_init_barrier,
    no_init_fence,
    barriers_in_stage,
    copied_map,
    odd_coordinate,
    odd_stage,
    unread_last_load,
  };
  Fault fault;
  TensorMap map = map_of_matrix();

  void operator()() const {
    auto* full = shared_at<Barrier>(fault == barriers_in_stage ? 1008 : 2032);
    auto* empty = full + 1;
    if (thread_index() == 0) {
      barrier_init(full, 1);
      barrier_init(empty, 1);
      if (fault != no_init_fence) fence_barrier_init();
    }
    if (fault != no_init_barrier) sync_block();
    if (thread_index() == 0) produce(full, empty);
    if (thread_index() >= warp_size) consume(full, empty);
  }

  void produce(Barrier* full, Barrier* empty) const {
    const TensorMap copy = map;
    for (int k = 0; k < (fault == unread_last_load ? 4 : 3); ++k) {
      if (fault != no_empty_wait) barrier_wait(empty, (k + 1) % 2);
      barrier_arrive_expecting(full, fault == too_many_bytes ? 1040 : 1024);
      tma_load(shared_at<char>(fault == odd_stage ? 64 : 0), fault == copied_map ? copy : map,
               {fault == odd_coordinate ? 4 : 0, 8 * k}, full, Reuse::expected);
    }
  }

  void consume(Barrier* full, Barrier* empty) const {
    for (int k = 0; k < 3; ++k) {
      if (fault != no_full_wait) barrier_wait(full, k % 2);
      sync_warp();
      if (fault == early_release && lane_index() == 0) barrier_arrive_in(empty, 0);
      load_matrices<4, false>(shared_at<char>(16 * lane_index()));
      if (fault != early_release && lane_index() == 0) barrier_arrive_in(empty, 0);
    }
  }
};

TEST_F(HopperFaults, ADroppedMbarrierWait) {
  expect_caught(Handshake{{}, Handshake::no_full_wait}, "race: .*(TMA load.*ldmatrix|ldmatrix.*TMA load)|deadlock");
  expect_caught(Handshake{{}, Handshake::no_empty_wait}, "race: its TMA load|has had all 1 arrivals of phase 0");
}

TEST_F(HopperFaults, AStageReleasedBeforeItIsRead) {
  expect_caught(Handshake{{}, Handshake::early_release}, "race: .*(TMA load.*ldmatrix|ldmatrix.*TMA load)");
}

TEST_F(HopperFaults, AWrongByteCountDeadlocks) {
  expect_caught(
      Handshake{{}, Handshake::too_many_bytes},
      "^deadlock:\n"
      "  thread 0 of block 0 waits at the mbarrier at shared offset 2040, whose phase 0 lacks 1 of 1 arrivals "
      "and 0 bytes\n"
      "  threads 32 to 63 of block 0 wait at the mbarrier at shared offset 2032, whose phase 0 lacks 0 of 1 "
      "arrivals and 16 bytes$");
}

TEST_F(HopperFaults, AnMbarrierThatIsNotReady) {
  expect_caught(Handshake{{}, Handshake::no_init_barrier}, "mbarrier at shared offset 2032 .* is not initialised");
  expect_caught(Handshake{{}, Handshake::no_init_fence}, "no fence_barrier_init");
  expect_caught(Handshake{{}, Handshake::barriers_in_stage}, "has been overwritten");
}

TEST_F(HopperFaults, ATmaLoadBeyondItsLimits) {
  expect_caught(Handshake{{}, Handshake::copied_map}, "its tensor map is a copy");
  expect_caught(Handshake{{}, Handshake::odd_coordinate}, "inner coordinate 4 is misaligned");
  expect_caught(Handshake{{}, Handshake::odd_stage}, "shared offset 64 is misaligned: it needs a multiple of 128");
  expect_fault(run(Handshake{{}, Handshake::none, {}}), "its tensor map has not been encoded");
}

TEST_F(HopperFaults, ABlockThatExitsUnderATmaLoad) {
  expect_caught(Handshake{{}, Handshake::unread_last_load}, "block 0 exits without waiting for this thread's TMA load");
}

// Stores two boxes from the same bytes.
struct StoreTwice : TestKernel<Target::sm90, 64, 1024> {
  enum Fault : std::uint8_t { none, no_fence, late_fence, no_wait, no_last_wait, before_matrix };
  Fault fault;
  bool reader_fences = false;
  TensorMap map = map_of_matrix();

  void operator()() const {
    for (int box = 0; box < 2; ++box) {
      store_shared<16>(shared_at<char>(16 * thread_index()), {});
      if (fault != no_fence && fault != late_fence && !reader_fences) fence_async_proxy();
      sync_block();
      if (thread_index() == 0 ? reader_fences : fault == late_fence) fence_async_proxy();
      if (thread_index() == 0) {
        tma_store(map, {0, fault == before_matrix ? -1 : 8 * box}, shared_at<char>(), Reuse::expected);
        if (fault != (box == 0 ? no_wait : no_last_wait)) wait_tma_stores<0>();
      }
      sync_block();
    }
  }
};

TEST_F(HopperFaults, ATmaStoreNeedsAFenceOnEitherSideOfTheBarrier) {
  expect_caught(StoreTwice{{}, StoreTwice::no_fence}, "its TMA store .* with no fence_async_proxy");
  expect_caught(StoreTwice{{}, StoreTwice::late_fence}, "its TMA store .* with no fence_async_proxy");
  EXPECT_TRUE(succeeds(run(StoreTwice{{}, StoreTwice::none, true})));
}

TEST_F(HopperFaults, ATmaStoreThatIsNotWaitedFor) {
  expect_caught(StoreTwice{{}, StoreTwice::no_wait}, "its store .* meets the TMA store .* has not been waited for");
  expect_caught(StoreTwice{{}, StoreTwice::no_last_wait}, "thread 0 of block 0: it exits without wait_tma_stores");
}

TEST_F(HopperFaults, ATmaStoreThatStartsBeforeItsMatrix) {
  expect_caught(StoreTwice{{}, StoreTwice::before_matrix}, "cannot start at .0, -1.");
}

// Block 0 reads block 1's shared memory, arrives at its barrier, and multicasts into it.
struct Visit : TestKernel<Target::sm90, 32, 2048> {
  enum Fault : std::uint8_t {
    none,
    relaxed_data,
    no_last_barrier,
    unawaited_arrival,
    unawaited_multicast,
    no_such_rank
  };
  Fault fault;
  TensorMap map = map_of_matrix();

  void operator()() const {
    auto* data = shared_at<char>(1024 + 16 * lane_index());
    auto* barrier = shared_at<Barrier>(2040);
    store_shared<16>(data, {});
    if (lane_index() == 0) barrier_init(barrier, 1);
    fence_barrier_init();
    fault == relaxed_data ? cluster_arrive_relaxed() : cluster_arrive();
    cluster_wait();
    if (block_index() == 0) load_cluster(data, fault == no_such_rank ? 2 : 1);
    if (fault == no_last_barrier) return;
    cluster_arrive_relaxed();
    cluster_wait();
    if (block_index() != 0 || lane_index() != 0) return;
    if (fault == unawaited_arrival) barrier_arrive_in(barrier, 1);
    if (fault == unawaited_multicast) tma_multicast(shared_at<char>(), map, {0, 0}, barrier, Reuse::expected, 0b10);
  }
};

TEST_F(HopperFaults, ARelaxedArrivalPublishesNoData) {
  expect_caught(Visit{{}, Visit::relaxed_data}, "race: its load .* of block 1 meets the store by .* block 1", 2);
}

TEST_F(HopperFaults, ABlockThatExitsWhileAPeerStillUsesIt) {
  const auto either_order = [](const char* access) {
    return text(access, " in block 1, which has exited|block 1 exits without waiting for this thread's ", access);
  };
  expect_caught(Visit{{}, Visit::no_last_barrier}, either_order("load"), 2);
  expect_caught(Visit{{}, Visit::unawaited_arrival}, either_order("mbarrier arrival"), 2);
  expect_caught(Visit{{}, Visit::unawaited_multicast}, either_order("TMA load"), 2);
}

TEST_F(HopperFaults, ARankOutsideTheCluster) {
  expect_caught(Visit{{}, Visit::no_such_rank}, "load in rank 2 of a cluster of 2 blocks", 2);
}

// Three warpgroups start with 168 registers each.
struct Trade : TestKernel<Target::sm90, 384> {
  bool fault;

  void operator()() const {
    if (warp_index() >= 4) return grow_registers<240>();
    fault ? shrink_registers<32>() : shrink_registers<24>();
  }
};

TEST_F(HopperFaults, WarpsThatWantMoreRegistersThanTheOthersGiveUp) {
  expect_caught(Trade{{}, true}, "deadlock:.* for registers that no other warp gives up");
}

}  // namespace
}  // namespace weft::detail

#endif
