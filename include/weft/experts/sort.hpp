// The first step of an expert layer: the pairs of a token and one of its experts, put in the order of the experts.
#pragma once

#include <cstdint>

#include <weft/core/bits.hpp>
#include <weft/kernel/launch.hpp>
#include <weft/thread/report.hpp>
#include <weft/thread/shuffle.hpp>

namespace weft::detail {

// A block for each expert reads all the choices, counts those of the experts before it, and places its own. So no block
// waits for another, and the order is the same in every run.
template <class Index>
struct SortByExpert {
  static constexpr int threads = 1024;
  static constexpr int warps = threads / warp_size;
  static constexpr KernelTraits traits{.threads = threads, .starts_early = true};

  struct Counts {
    int earlier;  // pairs of the experts before this one
    int own;
  };
  struct Shared {
    alignas(8) Counts of_warps[warps];
  };

  const Index* choices;  // the expert of each pair
  int pairs;
  BasicDivisor<int> top_k;
  int experts;
  std::int32_t* offsets;  // of the experts' groups
  std::int32_t* tokens;   // of the sorted rows
  std::int32_t* rows;     // of the pairs, or -1 for one whose expert does not exist
  std::uint64_t* fault;

  WEFT_DEVICE void operator()(Shared& shared) const {
    release_next_kernel();
    wait_for_previous_kernel();
    const int expert = block_index();
    Counts mine{};
    std::uint64_t found = 0;  // a bit for each of this thread's first pairs
    for_each_pair(0, [&](int step, int pair, Index choice) {
      mine.earlier += choice >= 0 && choice < expert ? 1 : 0;
      mine.own += choice == expert ? 1 : 0;
      if (choice == expert && step < remembered) found |= std::uint64_t{1} << step;
      if (expert == 0 && (choice < 0 || choice >= experts)) {
        report_or_trap(fault, {FaultCause::bad_expert, pair});
        put(rows, pair, -1);
      }
    });

    const Counts in_warp = running_total(mine);
    const int warp = warp_index();
    if (lane_index() == warp_size - 1) store_shared<8>(&shared.of_warps[warp], bit_cast<Words<8>>(in_warp));
    sync_block();
    const Counts in_block = running_total(
        lane_index() < warps ? bit_cast<Counts>(load_shared<8>(&shared.of_warps[lane_index()])) : Counts{});
    const Counts all = shuffle(in_block, warps - 1);
    const int before_warp = shuffle(in_block.own, warp) - shuffle(in_warp.own, warp_size - 1);
    if (thread_index() == 0) put(offsets, expert, all.earlier);
    if (thread_index() == 0 && expert == experts - 1) put(offsets, experts, all.earlier + all.own);

    int row = all.earlier + before_warp + in_warp.own - mine.own;
    const auto place = [&](int pair) {
      put(tokens, row, top_k.divide(pair));
      put(rows, pair, row++);
    };
    for (int step = 0; found != 0; ++step, found >>= 1) {
      if ((found & 1) != 0) place(step * threads + thread_index());
    }
    for_each_pair(remembered, [&](int, int pair, Index choice) {
      if (choice == expert) place(pair);
    });
  }

 private:
  static constexpr int remembered = 64;

  // Calls function(step, pair, choice) for this thread's pairs from a step on, with several loads in flight.
  template <class Function>
  WEFT_DEVICE void for_each_pair(int first_step, const Function& function) const {
    constexpr int batch = 16;
    WEFT_NO_UNROLL
    for (int step = first_step; step * threads + thread_index() < pairs; step += batch) {
      const int first = step * threads + thread_index();
      Array<Index, batch> held;
      WEFT_UNROLL
      for (int i = 0; i < batch; ++i) {
        held[i] =
            bit_cast<Index>(load_global<sizeof(Index)>(choices, first + i * threads, first + i * threads < pairs));
      }
      WEFT_UNROLL
      for (int i = 0; i < batch && first + i * threads < pairs; ++i) function(step + i, first + i * threads, held[i]);
    }
  }

  // Over this lane and those before it.
  WEFT_DEVICE static Counts running_total(Counts counts) {
    WEFT_UNROLL
    for (int distance = 1; distance < warp_size; distance *= 2) {
      const Counts before = shuffle(counts, max(lane_index() - distance, 0));
      if (lane_index() >= distance) counts = {counts.earlier + before.earlier, counts.own + before.own};
    }
    return counts;
  }

  WEFT_DEVICE static void put(std::int32_t* table, int index, int value) {
    store_global<4>(table, index, true, {static_cast<std::uint32_t>(value)});
  }
};

}  // namespace weft::detail
