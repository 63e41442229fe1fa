// The kernel that readies the workspace for a GEMM: it clears stream-K's counters, and copies unaligned operands to a
// layout that TMA and 16-byte vectors can read.
#pragma once

#include <cstdint>

#include <weft/operand/strided.hpp>
#include <weft/thread/threadwise_copy.hpp>

namespace weft::detail {

struct WorkspaceJob {
  static constexpr int threads = 256;
  static constexpr int vectors_per_thread = for_amd ? 2 : 4;  // AMD holds their masks in scalar registers

  // The copy's contiguous dimension is padded with zeros to whole vectors of 16 bytes.
  struct Realignment {
    StridedOperand<const std::uint8_t, true> from;
    StridedOperand<std::uint8_t, true> to;
    Divisor inner_vectors;
    std::int64_t vectors;
    bool from_8_bytes;  // the source meets Needs{8}
  };

  struct Arguments {
    Array<Realignment, 2> realignments;
    int* counters;
    int counter_count;
    int blocks;
  };
};

template <int ElementBytes>
struct WorkspaceKernel : WorkspaceJob {
  static constexpr Target target = oldest_target;
  static constexpr int resident_blocks = 2;
  static constexpr int shared_bytes = 0;

  WEFT_DEVICE static void run(const Arguments& arguments) {
    release_next_kernel();
    wait_for_previous_kernel();
    for (int i = thread_index(); block_index() == 0 && i < arguments.counter_count; i += threads) {
      store_global<4>(arguments.counters, i, true, {0});
    }
    WEFT_NO_UNROLL
    for (int operand = 0; operand < arguments.realignments.size; ++operand) {
      const Realignment& job = arguments.realignments[operand];
      if (job.from_8_bytes) {
        realign<8>(job, arguments.blocks);
      } else {
        realign<ElementBytes>(job, arguments.blocks);
      }
    }
  }

 private:
  template <int Alignment>
  WEFT_DEVICE static void realign(const Realignment& job, int blocks) {
    constexpr std::int64_t per_block = std::int64_t{threads} * vectors_per_thread;
    WEFT_NO_UNROLL
    for (std::int64_t first = block_index() * per_block; first < job.vectors; first += blocks * per_block) {
      const auto vector = [&](const auto& tensor, int i) {
        const auto [outer, at] = divide(first + i * threads + thread_index(), job.inner_vectors);
        return Window(tensor.with(transform(tensor.descriptor, pass_through(), unmerge(Rest{}, Constant<16>{}))), outer,
                      at);
      };
      Array<Fragment<std::uint8_t, 16>, vectors_per_thread> held;
      WEFT_UNROLL
      for (int i = 0; i < held.size; ++i) held[i] = load(vector(job.from.in_memory_order<Alignment>(), i));
      WEFT_UNROLL
      for (int i = 0; i < held.size; ++i) store(vector(job.to.in_memory_order<16>(), i), held[i]);
    }
  }
};

}  // namespace weft::detail
