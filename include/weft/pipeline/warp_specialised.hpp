// The pipeline for targets that have TMA: one thread drives TMA and runs ahead, into the next tile too, while the
// others multiply. An operand that TMA cannot move gets the threads of four warps beside it.
#pragma once

#include <cstdint>

#include <weft/block/blockwise_copy.hpp>
#include <weft/block/mma/tiled_mma.hpp>
#include <weft/block/roles.hpp>
#include <weft/pipeline/main_loop.hpp>

namespace weft::detail {

template <Config config, class Element>
class WarpSpecialised {
  static constexpr Capabilities target_has = capabilities_of(config.target);
  static_assert(target_has.tma, "the warp-specialised main loop needs a target that has TMA");
  static_assert(config.a_staging == Staging::shared || config.b_staging == Staging::shared,
                "with both operands direct, a producer has nothing to do: use the multistage main loop");

  static constexpr bool direct_b = config.b_staging == Staging::direct;
  static constexpr int consumers = config.warps.m * config.warps.n * config.warps.k;
  using Team = Roles<consumers, RolesOptions{.resident_blocks = config.resident_blocks}>;

  // Trading registers takes three more warps, and pays once the accumulators and the rings would not fit in an equal
  // share.
  static constexpr int working_registers = 72;  // for addresses, counters and the epilogue
  static constexpr int wanted_registers =
      held_registers(config, bytes_of<Element>, is_fp8<Element>) + working_registers;
  static constexpr bool trades_registers = target_has.wgmma && Team::can_trade && wanted_registers > Team::equal_share;

  template <class A, class B>
  static constexpr bool may_copy = A::traits.filler == Filler::producers || B::traits.filler == Filler::producers;

 public:
  static constexpr int threads = trades_registers ? Team::threads : (consumers + 1) * warp_size;
  static constexpr int threads_with_producers = Team::threads;
  static constexpr int min_stages = 2;
  // Direct loads in flight need room in the L1, which is what shared memory leaves over.
  static constexpr int max_stages = has_direct_feed(config) ? config.ring + 1 : 16;
  static constexpr int barriers_per_stage = StageBarriers<1>::barriers;
  // A cluster that splits K has one tile, so its stages are free for the partial accumulators. Warps that split K go on
  // to another.
  static constexpr Phases stage_phases = config.warps.k > 1 ? all_phases : multiplying | storing;
  static constexpr bool multicasts = target_has.multicast;

  // A block that fills a multiprocessor cannot start until the previous kernel's has left, and then has about half a
  // microsecond before it holds up the stream. So different warps do the parts of the prologue side by side.
  template <int Stages, OperandFeed A, OperandFeed B, class Block>
  WEFT_DEVICE static void run(A& a, B& b, auto& gemm, auto& epilogue, const Block& block) {
    constexpr bool by_warps = may_copy<A, B> || Block::by_whole_warps;
    constexpr bool lean = !by_warps && direct_b && wanted_registers > Team::consumer_registers;
    using Trade = Roles<consumers, RolesOptions{.resident_blocks = config.resident_blocks, .lean_producers = lean}>;
    StageBarriers<Stages> stages(block.barriers, block.cluster, block.stages);
    const int producers = a.by_threads() || b.by_threads() ? warps_per_warpgroup : 1;
    if (block.warp >= consumers) {
      const Work first = block.work(0);
      stages.wait_until_initialised();
      if constexpr (trades_registers) Trade::become_producer();
      if constexpr (by_warps) {
        if (block.warp < consumers + producers) produce_by_warps(a, b, stages, block, first);
      } else {
        if (block.warp == consumers && elect_lane()) produce(a, b, stages, block, first);
      }
    } else {
      if (block.warp == 1 % consumers && elect_lane()) stages.initialise(consumers, producers);
      if (block.warp == 2 % consumers && elect_lane()) a.warm_up();
      if (block.warp == 3 % consumers && elect_lane()) b.warm_up();
      stages.wait_until_initialised();
      if constexpr (trades_registers) Trade::become_consumer();
      consume(a, b, gemm, epilogue, stages, block);
    }
  }

 private:
  template <OperandFeed A, OperandFeed B>
  WEFT_DEVICE static void produce(A& a, B& b, auto& stages, const auto& block, Work work) {
    seek(a, b, work);
    if constexpr (B::traits.filler == Filler::tma) block.handover.prefetch(b, work);
    for (std::int64_t iteration = 1; work.exists; ++iteration) {
      fill_by_tma(a, b, stages, work, block.handover.release_at(work));
      work = block.work(iteration);
      seek(a, b, work);
    }
    stages.wait_for_neighbours();
  }

  // The same as produce, where the feeds or the tile map need every lane.
  WEFT_DEVICE static void produce_by_warps(OperandFeed auto& a, OperandFeed auto& b, auto& stages, const auto& block,
                                           Work work) {
    const int thread = thread_index() - consumers * warp_size;
    const auto for_each_tile = [&](const auto& fill) {
      for (std::int64_t iteration = 1; work.exists; work = block.work(iteration++)) {
        seek(a, b, work);
        b.prepare(thread);
        a.prepare(thread);
        fill();
        sync_warp();
      }
    };
    wait_for_previous_kernel();
    // Each way has its own loop, because a producer lacks the registers for the state of both.
    if (a.by_threads() || b.by_threads()) {
      for_each_tile([&] {
        fill_by_threads(a, b, stages, work, thread, block.warp == consumers);
        if (block.handover.release_at(work) >= 0) release_next_kernel();
      });
      commit_copies();
      wait_copies();
    } else {
      for_each_tile([&] {
        if (elect_lane()) fill_by_tma(a, b, stages, work, block.handover.release_at(work));
      });
    }
    if (elect_lane()) stages.wait_for_neighbours();
  }

  // The wait for the previous kernel comes as late as it can, since all that follows it adds to the call's time.
  WEFT_DEVICE static void fill_by_tma(OperandFeed auto& a, OperandFeed auto& b, auto& stages, const Work& work,
                                      int release_at) {
    if (work.k_blocks <= 0) return;
    const int bytes = a.incoming_bytes() + b.incoming_bytes();
    Barrier* full = stages.wait_until_empty();
    stages.commit(bytes);
    wait_for_previous_kernel();
    WEFT_NO_UNROLL
    for (int left = work.k_blocks;;) {
      b.fill(stages.stage(), full);
      a.fill(stages.stage(), full);
      stages.advance();
      if (--left <= release_at) release_next_kernel();
      if (left == 0) break;
      full = stages.wait_until_empty();
      stages.commit(bytes);
    }
  }

  // Each warp arrives at a stage by itself, and one of them also drives TMA for an operand that has it.
  WEFT_DEVICE static void fill_by_threads(OperandFeed auto& a, OperandFeed auto& b, auto& stages, const Work& work,
                                          int thread, bool drives_tma) {
    const int bytes = drives_tma ? a.incoming_bytes() + b.incoming_bytes() : 0;
    WEFT_NO_UNROLL
    for (int k = 0; k < work.k_blocks; ++k) {
      Barrier* full = stages.wait_until_empty();
      a.copy(stages.stage(), thread);
      b.copy(stages.stage(), thread);
      if (drives_tma && elect_lane()) {
        b.fill(stages.stage(), full);
        a.fill(stages.stage(), full);
      }
      barrier_expect_copies(full);
      sync_warp();
      if (elect_lane()) stages.commit(bytes);
      stages.advance();
    }
  }

  template <OperandFeed A, OperandFeed B, class Gemm>
  WEFT_DEVICE static void consume(A& a, B& b, Gemm& gemm, auto& epilogue, auto& stages, const auto& block) {
    // Finding the next tile hides under the last K block, and its first loads under the epilogue, if there are
    // registers to spare for them.
    constexpr bool converts = MadeByStep<decltype(b.fragments(0, 0))>;
    constexpr bool looks_ahead =
        A::traits.stage_bytes > 0 && B::traits.stage_bytes > 0 && config.ring == 1 && !converts;
    using Ring = Rings<config.ring, Gemm::lag>;
    Work next = looks_ahead ? block.work(0) : Work{};
    for (std::int64_t iteration = 0;; ++iteration) {
      const Work work = looks_ahead ? next : block.work(iteration);
      if (iteration == 0) block.handover.template take_over<direct_b>(b, work);
      if (!work.exists) break;
      if (!looks_ahead || iteration == 0) Handover::start_tile<direct_b, Ring>(a, b, work);
      gemm.begin();
      int busy_stage = 0;
      if constexpr (Gemm::narrows) {
        busy_stage = multiply_narrowed(a, b, gemm, epilogue, stages, work);
      } else {
        busy_stage = multiply(a, b, gemm, epilogue, stages, work);
      }
      epilogue.expect(work);
      // A small tile's last K block is too short to hide that.
      if constexpr (looks_ahead) next = block.one_iteration ? Work{} : block.work(iteration + 1);
      auto& accumulators = gemm.finish();
      stages.release(busy_stage, Gemm::lag > 0 && work.k_blocks > 0);
      if (looks_ahead && next.exists) Handover::start_tile<direct_b, Ring>(a, b, next);
      epilogue.write(accumulators, work);
    }
    epilogue.finish();
  }

  // Returns the stage that wgmma still reads.
  template <OperandFeed A, OperandFeed B, class Gemm, class Output>
  WEFT_DEVICE static int multiply(A& a, B& b, Gemm& gemm, Output& epilogue, auto& stages, const Work& work) {
    using Ring = Rings<config.ring, Gemm::lag>;
    int busy_stage = 0;
    for_each_slot<config.ring>(work.k_blocks, [&](int k, int slot) {
      const int stage = stages.wait_until_full();
      // wgmma sees what threads have copied only after a fence.
      if (Gemm::reads_by_wgmma && (a.by_threads() || b.by_threads())) fence_async_proxy();
      gemm.accumulate(a.fragments(stage, slot), b.fragments(stage, slot));
      // Only a fence keeps TMA from overtaking loads from the stage that are still queued.
      if constexpr (A::traits.needs_fence || B::traits.needs_fence) {
        fence_async_proxy();
        sync_warp();
      }
      stages.release(Gemm::lag == 0 ? stage : busy_stage, k >= Gemm::lag);
      busy_stage = stage;
      Ring::refill(k, slot, work.k_blocks, b, a);
      epilogue.resume(k);
      if constexpr (Output::traits.approaches) {
        const int due = max(work.k_blocks - epilogue.lead(), 0);
        if (slot == 0 && k == due - due % config.ring) epilogue.approach(work);
      }
    });
    return busy_stage;
  }

  // The same with a copy of the loop for each width, because a branch in every K block would leave the tensor cores
  // idle. The epilogue's steps are long to compile, so they stay outside those copies.
  template <OperandFeed A, OperandFeed B, class Gemm, class Output>
  WEFT_DEVICE static int multiply_narrowed(A& a, B& b, Gemm& gemm, Output& epilogue, auto& stages, const Work& work) {
    static_assert(config.ring == 1 && !A::traits.needs_fence && !B::traits.needs_fence && !may_copy<A, B>);
    const int approach = Output::traits.approaches ? max(work.k_blocks - epilogue.lead(), 0) : -1;
    const int rows = Gemm::rows_left(work.member.rows, work.m, work.n);
    int busy_stage = 0;
    WEFT_NO_UNROLL
    for (int k = 0; k < work.k_blocks;) {
      const auto sooner = [k](int one, int other) { return other >= k ? min(one, other) : one; };
      const int last = sooner(sooner(work.k_blocks - 1, approach), epilogue.due());
      with_width<Gemm::widths>(rows, IndicesBelow<Gemm::widths.count()>{}, [&](auto width) {
        WEFT_NO_UNROLL
        do {
          const int stage = stages.wait_until_full();
          gemm.template accumulate<decltype(width)::value>(a.fragments(stage, 0), b.fragments(stage, 0));
          stages.release(Gemm::lag == 0 ? stage : busy_stage, k >= Gemm::lag);
          busy_stage = stage;
        } while (k++ < last);
      });
      epilogue.resume(last);
      if constexpr (Output::traits.approaches) {
        if (last == approach) epilogue.approach(work);
      }
    }
    return busy_stage;
  }
};

}  // namespace weft::detail
