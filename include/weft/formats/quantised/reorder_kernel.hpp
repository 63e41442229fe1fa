// The kernel that copies A with its columns in the order of a reordered B's rows.
#pragma once

#include <cstdint>

#include <weft/block/shared_memory.hpp>
#include <weft/operand/batched_and_grouped.hpp>
#include <weft/operand/indexed.hpp>
#include <weft/thread/threadwise_copy.hpp>

namespace weft::detail {

// Its rows are whole vectors, and end in zeros.
inline StridedMemory reordered_copy(std::int64_t batches, std::int64_t m, std::int64_t k) {
  const std::int64_t inner = round_up(k, 8);
  return {nullptr, 2, m, inner, inner, batches, batches > 1 ? m * inner : 0};
}

// A block writes a run of one row of the copy. Global memory would serve its scattered reads one at a time, so the row
// passes through shared memory, a span at a time.
template <class A>
struct ReorderKernel {
  using Value = typename A::Value;
  static constexpr int width = 16 / bytes_of<Value>;
  static constexpr int written_vectors = 2;  // by a thread
  static constexpr int read_vectors = 8;

  static constexpr Target target = oldest_target;
  static constexpr int threads = 256;
  static constexpr int resident_blocks = 1;
  static constexpr int run_length = threads * written_vectors * width;
  static constexpr int span = threads * read_vectors * width;
  static constexpr int shared_bytes = span * bytes_of<Value>;

  struct Arguments {
    A a;
    bool aligned;  // A's rows are whole vectors
    Value* copy;
    const std::int32_t* order;  // of B's first matrix
    std::int64_t order_stride;
    const std::int32_t* offsets;  // if A is grouped
    int groups;
    int k;
    Divisor row_runs;
    Divisor rows;  // of a product
    std::int64_t runs;
    int blocks;
    std::uint64_t* fault;
  };

  WEFT_DEVICE static void run(const Arguments& arguments) {
    release_next_kernel();
    if constexpr (!for_amd) {
      const int first = first_column(divide(std::int64_t{block_index()}, arguments.row_runs).remainder, 0);
      WEFT_UNROLL
      for (int i = 0; i < written_vectors; ++i) {
        prefetch_global(arguments.order, first + i * threads * width, first + i * threads * width < arguments.k);
      }
    }
    wait_for_previous_kernel();
    for (std::int64_t i = block_index(); i < arguments.runs; i += arguments.blocks) {
      const auto [of_all, number] = divide(i, arguments.row_runs);
      const auto [batch, row] = divide(of_all, arguments.rows);
      const std::int64_t product = IsGrouped<A> ? group_of(arguments, row) : batch;
      const Vectors values = product >= 0 ? gathered(arguments, product, row, number) : Vectors{};
      WEFT_UNROLL
      for (int vector = 0; vector < written_vectors; ++vector) {
        const int column = first_column(number, vector);
        store_global<16>(arguments.copy, of_all * round_up(arguments.k, width) + column, column < arguments.k,
                         values[vector].words);
      }
    }
  }

 private:
  using Vectors = Array<Fragment<Value, width>, written_vectors>;

  // Of one of this thread's vectors, in a row's run of that number.
  WEFT_DEVICE static int first_column(std::int64_t number, int vector) {
    return static_cast<int>(number) * run_length + (vector * threads + thread_index()) * width;
  }

  // Or -1 for a row that is in none. The product checks the offsets.
  WEFT_DEVICE static int group_of(const Arguments& arguments, std::int64_t row) {
    int low = -1;
    int high = arguments.groups + 1;
    while (high - low > 1) {
      const int middle = low + (high - low) / 2;
      const auto start = static_cast<std::int32_t>(load_global<4>(arguments.offsets, middle, true)[0]);
      (start <= row ? low : high) = middle;
    }
    return low < arguments.groups ? low : -1;
  }

  WEFT_DEVICE static Vectors gathered(const Arguments& arguments, std::int64_t product, std::int64_t row,
                                      std::int64_t number) {
    if constexpr (IsIndexed<A>) {
      const auto index = static_cast<std::int32_t>(load_global<4>(arguments.a.rows.table, row, true)[0]);
      if (index < 0 || index >= arguments.a.matrix.outer) {
        report_or_trap(arguments.fault, {FaultCause::bad_gather_index, row});
      }
    }
    Array<Words<16>, written_vectors * width / 4> sources;
    WEFT_UNROLL
    for (int i = 0; i < sources.size; ++i) {
      const int column = first_column(number, i * 4 / width) + i * 4 % width;
      sources[i] = load_global<16>(arguments.order, product * arguments.order_stride + column, column < arguments.k);
    }
    auto* shared = reinterpret_cast<Value*>(held_shared_memory());
    Vectors values{};
    for (int first = 0; first < arguments.k; first += span) {
      if (A::strided && A::k_major && arguments.aligned) {
        if constexpr (A::strided && A::k_major) stage<16>(arguments, product, row, first, shared);
      } else {
        stage<0>(arguments, product, row, first, shared);
      }
      sync_block();
      const auto staged = static_cast<std::uint32_t>(min(span, arguments.k - first));
      WEFT_UNROLL
      for (int i = 0; i < written_vectors * width; ++i) {
        const std::uint32_t source = sources[i / 4][i % 4] - static_cast<std::uint32_t>(first);
        if (source < staged && first_column(number, i / width) + i % width < arguments.k) {
          values[i / width].set(i % width, Fragment<Value, 1>{load_shared<bytes_of<Value>>(shared + source)}.get(0));
        }
      }
      sync_block();
    }
    return values;
  }

  // Copies the row's span that starts at `first`.
  template <int Alignment>
  WEFT_DEVICE static void stage(const Arguments& arguments, [[maybe_unused]] std::int64_t product, std::int64_t row,
                                int first, Value* shared) {
    const auto matrix = [&] {
      if constexpr (IsGrouped<A>) {
        return by_rows<Alignment>(arguments.a);
      } else {
        return by_rows<Alignment>(narrowed(arguments.a, {.index = product}));
      }
    }();
    constexpr int in_flight = Alignment == 16 ? read_vectors : 1;
    WEFT_NO_UNROLL
    for (int start = thread_index(); start * width < min(span, arguments.k - first); start += in_flight * threads) {
      Array<Fragment<Value, width>, in_flight> loaded;
      WEFT_UNROLL
      for (int i = 0; i < in_flight; ++i) {
        loaded[i] = load(vector_window<width>(matrix, row, first / width + start + i * threads), arguments.a.operation);
      }
      WEFT_UNROLL
      for (int i = 0; i < in_flight; ++i) store_shared<16>(shared + (start + i * threads) * width, loaded[i].words);
    }
  }
};

}  // namespace weft::detail
