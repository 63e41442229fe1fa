// The pipeline for Hopper: one thread drives TMA and runs ahead, into the next tile too, while the others multiply.
#pragma once

#include <cstdint>

#include <weft/block/tiled_atom.hpp>
#include <weft/pipeline/main_loop.hpp>
#include <weft/pipeline/stage_barriers.hpp>

namespace weft::detail {

template <Config config, class Element>
class WarpSpecialised {
  static_assert(config.target == Target::sm90, "the warp-specialised main loop needs sm90");
  static_assert(config.a_staging == Staging::shared || config.b_staging == Staging::shared,
                "with both operands direct, a producer has nothing to do: use the multistage main loop");

  static constexpr int lag = promotes(config, is_fp8<Element>) ? 0 : lag_of(config);
  static constexpr bool has_ring = holds_ring(config);
  using Ring = Rings<config.ring, lag>;

  // Otherwise only a fence keeps TMA from overtaking loads from a stage that are still queued.
  static constexpr bool wgmma_awaits_loads =
      config.instruction == Instruction::wgmma && (!config.scale_sums || config.b_staging != Staging::shared);
  static constexpr int consumers = config.warps.m * config.warps.n * config.warps.k;

  // A producer needs few registers, but only a whole warpgroup can give its own away. That pays once the accumulators
  // and the rings would not fit in an equal share.
  static constexpr int groups = consumers / warps_per_warpgroup;
  static constexpr int registers_per_lane = 512;  // a multiprocessor's 65536, over the 128 lanes of a warpgroup
  static constexpr int most_consumer_registers = 240;
  static constexpr int equal_share = registers_per_lane / ((groups + 1) * config.resident_blocks) / 8 * 8;
  static constexpr int producer_registers = groups * config.resident_blocks > 2 ? 24 : 40;
  static constexpr int consumer_registers =
      min((equal_share * (groups + 1) - producer_registers) / max(groups, 1), most_consumer_registers) / 8 * 8;
  static constexpr int working_registers = 72;  // for addresses, counters and the epilogue
  static constexpr bool trades_registers =
      (consumers % warps_per_warpgroup == 0) && (consumer_registers > equal_share) &&
      (held_registers(config, bytes_of<Element>, is_fp8<Element>) + working_registers > equal_share);

 public:
  static constexpr int threads = (consumers + (trades_registers ? warps_per_warpgroup : 1)) * warp_size;
  static constexpr int min_stages = 2;
  // Direct loads in flight need room in the L1, which is what shared memory leaves over.
  static constexpr int max_stages = has_direct_feed(config) ? config.ring + 1 : 16;
  static constexpr int barriers_per_stage = 2;
  // A cluster that splits K has one tile, so its stages are free for the partial accumulators. Warps that split K go on
  // to another.
  static constexpr Phases stage_phases = config.warps.k > 1 ? all_phases : multiplying | storing;
  static constexpr bool multicasts = true;

  // A block that fills a multiprocessor cannot start until the previous kernel's has left, and then has about half a
  // microsecond before it holds up the stream. So different warps do the parts of the prologue side by side.
  template <int Stages>
  WEFT_DEVICE static void run(OperandFeed auto& a, OperandFeed auto& b, auto& gemm, auto& epilogue, const auto& block) {
    StageBarriers<Stages> stages(block.barriers, block.cluster);
    if (block.warp >= consumers) {
      const Work first = block.work(0);
      stages.wait_until_initialised();
      if constexpr (trades_registers) shrink_registers<producer_registers>();
      if (block.warp == consumers && elect_one()) produce(a, b, stages, block, first);
    } else {
      if (block.warp == 1 % consumers && elect_one()) stages.initialise(consumers);
      if (block.warp == 2 % consumers && elect_one()) a.warm_up();
      if (block.warp == 3 % consumers && elect_one()) b.warm_up();
      stages.wait_until_initialised();
      release_next_kernel();
      if constexpr (trades_registers) grow_registers<consumer_registers>();
      consume(a, b, gemm, epilogue, stages, block);
    }
  }

 private:
  WEFT_DEVICE static void produce(OperandFeed auto& a, OperandFeed auto& b, auto& stages, const auto& block,
                                  Work work) {
    seek(a, b, work);
    wait_for_inputs<config.b_staging == Staging::shared>(b, work, block.early_k_blocks);
    for (std::int64_t iteration = 1; work.exists; work = block.work(iteration++), seek(a, b, work)) {
      const int bytes = a.incoming_bytes() + b.incoming_bytes();
      WEFT_NO_UNROLL
      for (int k = 0; k < work.k_blocks; ++k) {
        Barrier* full = stages.claim(bytes);
        b.fill(stages.stage(), full);
        a.fill(stages.stage(), full);
        stages.advance();
      }
    }
    stages.wait_for_neighbours();
  }

  WEFT_DEVICE static void consume(OperandFeed auto& a, OperandFeed auto& b, auto& gemm, auto& epilogue, auto& stages,
                                  const auto& block) {
    // Finding the next tile hides under the last K block, if there are registers to spare for it.
    constexpr bool looks_ahead = !has_ring;
    Work next = looks_ahead ? block.work(0) : Work{};
    for (std::int64_t iteration = 0;; ++iteration) {
      const Work work = looks_ahead ? next : block.work(iteration);
      if (iteration == 0) wait_for_inputs<config.b_staging == Staging::direct>(b, work, block.early_k_blocks);
      if (!work.exists) break;
      const int busy_stage = multiply(a, b, gemm, epilogue, stages, work);
      epilogue.expect(work);
      if constexpr (looks_ahead) next = block.work(iteration + 1);
      auto& accumulators = gemm.finish();
      stages.release(busy_stage, lag > 0 && work.k_blocks > 0);
      epilogue.write(accumulators, work);
    }
    epilogue.finish();
  }

  // Returns the stage that wgmma still reads.
  WEFT_DEVICE static int multiply(OperandFeed auto& a, OperandFeed auto& b, auto& gemm, auto& epilogue, auto& stages,
                                  const Work& work) {
    seek(a, b, work);
    Ring::prime(a, b, work.k_blocks);
    int busy_stage = 0;
    gemm.begin();
    for_each_slot<config.ring>(work.k_blocks, [&](int k, int slot) {
      const int stage = stages.wait_until_full();
      gemm.accumulate(a.fragments(stage, slot), b.fragments(stage, slot));
      if constexpr (!wgmma_awaits_loads) {
        fence_async_proxy();
        sync_warp();
      }
      stages.release(lag == 0 ? stage : busy_stage, k >= lag);
      busy_stage = stage;
      Ring::refill(a, b, k, slot, work.k_blocks);
      epilogue.resume(k);
    });
    return busy_stage;
  }
};

}  // namespace weft::detail
