// The pipeline for every target: all warps both load and multiply.
#pragma once

#include <cstdint>

#include <weft/block/blockwise_copy.hpp>
#include <weft/pipeline/main_loop.hpp>

namespace weft::detail {

template <Config config>
class Multistage {
  static constexpr bool direct_b = config.b_staging == Staging::direct;
  static constexpr bool asks_for_stages = config.a_staging == Staging::shared || config.b_staging == Staging::shared;

  template <class A, class B>
  static constexpr bool uses_stages = A::traits.stage_bytes + B::traits.stage_bytes > 0;

 public:
  static constexpr int threads = config.warps.m * config.warps.n * config.warps.k * warp_size;
  static constexpr int min_stages = 2 + lag_of(config);
  // On AMD the K blocks in flight are in registers.
  static constexpr int max_stages = asks_for_stages && !for_amd ? max(4 + lag_of(config), config.ring + 1) : min_stages;
  static constexpr int barriers_per_stage = 0;
  static constexpr Phases stage_phases = multiplying;
  static constexpr bool multicasts = false;

  template <int Stages, OperandFeed A, OperandFeed B>
  WEFT_DEVICE static void run(A& a, B& b, auto& gemm, auto& epilogue, const auto& block) {
    for (std::int64_t iteration = 0;; ++iteration) {
      const Work work = block.work(iteration);
      if (iteration == 0) block.handover.template take_over<direct_b>(b, work);
      if (!work.exists) break;
      multiply<Stages>(a, b, gemm, work, block.handover.release_at(work));
      epilogue.expect(work);
      auto& accumulators = gemm.finish();
      // The epilogue reuses the stages' bytes.
      if constexpr (uses_stages<A, B>) sync_shared();
      epilogue.write(accumulators, work);
      if constexpr (uses_stages<A, B>) sync_shared();
    }
    epilogue.finish();
  }

 private:
  // Keeps `ahead` K blocks on their way to the stages, beyond those that are being multiplied.
  template <int Stages, OperandFeed A, OperandFeed B, class Gemm>
  WEFT_DEVICE static void multiply(A& a, B& b, Gemm& gemm, const Work& work, int release_at) {
    constexpr int ahead = for_amd ? 1 : Stages - 1 - Gemm::lag;
    using Ring = Rings<config.ring, Gemm::lag>;
    const int k_blocks = work.k_blocks;
    Handover::start_tile<direct_b, Ring>(a, b, work);
    WEFT_NO_UNROLL
    for (int k = 0; k < ahead; ++k) fill_during(a, b, k, 0, k < k_blocks, [] {});

    const int releasing = release_at < 0 ? -1 : max(k_blocks - Ring::ahead - release_at, 0);
    int stage = 0;
    int free_stage = ahead;
    gemm.begin();
    for_each_slot<config.ring>(k_blocks, [&](int k, int slot) {
      if (k == releasing) release_next_kernel();
      if constexpr (uses_stages<A, B>) wait_for_oldest<ahead, Gemm>();
      fill_during(a, b, free_stage, next_of<config.ring>(slot), k + ahead < k_blocks, [&] {
        gemm.accumulate(a.fragments(stage, slot), b.fragments(stage, slot));
        Ring::refill(k, slot, k_blocks, b, a);
      });
      if constexpr (for_amd && config.alignment == 16) {
        constexpr Traffic all = A::traits.traffic + B::traits.traffic;
        interleave_with_mfmas<Gemm::mfmas(), all.global_loads, all.shared_stores, all.shared_loads>();
      }
      stage = next_of<Stages>(stage);
      free_stage = next_of<Stages>(free_stage);
    });
  }

  // Past the last K block it still closes a group, so that the waits count right. A ring then lands its zeros: a branch
  // would keep the stores from mixing with the MFMAs.
  template <OperandFeed A, OperandFeed B>
  WEFT_DEVICE static void fill_during(A& a, B& b, int stage, int slot, bool wanted, const auto& work) {
    if (wanted) {
      a.fill(stage, nullptr);
      b.fill(stage, nullptr);
    }
    if constexpr (uses_stages<A, B>) commit_copies();
    work();
    if constexpr (for_amd && uses_stages<A, B>) keep_stores_after_loads();
    if (wanted || for_amd) {
      b.land(stage, slot);
      a.land(stage, slot);
    }
  }

  // The barrier also tells that every warp has left the stage that is filled next.
  template <int InFlight, class Gemm>
  WEFT_DEVICE static void wait_for_oldest() {
    wait_copies<InFlight - 1>();
    if constexpr (Gemm::reads_by_wgmma) fence_async_proxy();
    sync_shared();
  }
};

}  // namespace weft::detail
