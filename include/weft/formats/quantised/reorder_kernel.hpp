// The kernel that copies A with its columns in the order of a reordered B's rows.
#pragma once

#include <cstdint>

#include <weft/operand/batched_and_grouped.hpp>
#include <weft/operand/indexed.hpp>
#include <weft/thread/threadwise_copy.hpp>

namespace weft::detail {

// Its rows are whole vectors, and end in zeros.
inline StridedMemory reordered_copy(std::int64_t batches, std::int64_t m, std::int64_t k) {
  const std::int64_t inner = round_up(k, 8);
  return {nullptr, 2, m, inner, inner, batches, batches > 1 ? m * inner : 0};
}

// A thread writes one vector of the copy.
template <class A>
struct ReorderKernel {
  using Value = typename A::Value;
  static constexpr Target target = oldest_target;
  static constexpr int threads = 128;
  static constexpr int resident_blocks = 1;
  static constexpr int shared_bytes = 0;
  static constexpr int width = 16 / bytes_of<Value>;

  struct Arguments {
    A a;
    Value* copy;
    const std::int32_t* order;  // of B's first matrix
    std::int64_t order_stride;
    const std::int32_t* offsets;  // if A is grouped
    int groups;
    std::int64_t k;
    Divisor row_vectors;
    Divisor rows;  // of a product
    std::int64_t vectors;
    int blocks;
    std::uint64_t* fault;
  };

  WEFT_DEVICE static void run(const Arguments& arguments) {
    release_next_kernel();
    wait_for_previous_kernel();
    for (std::int64_t i = std::int64_t{block_index()} * threads + thread_index(); i < arguments.vectors;
         i += std::int64_t{arguments.blocks} * threads) {
      const auto [of_all, vector] = divide(i, arguments.row_vectors);
      const auto [batch, row] = divide(of_all, arguments.rows);
      const std::int64_t product = IsGrouped<A> ? group_of(arguments, row) : batch;
      Fragment<Value, width> values{};
      if (product >= 0) values = gathered(arguments, product, row, vector * width);
      store_global<16>(arguments.copy, i * width, true, values.words);
    }
  }

 private:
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

  WEFT_DEVICE static Fragment<Value, width> gathered(const Arguments& arguments, std::int64_t product, std::int64_t row,
                                                     std::int64_t first) {
    if constexpr (IsIndexed<A>) {
      const auto index = static_cast<std::int32_t>(load_global<4>(arguments.a.rows.table, row, true)[0]);
      if (index < 0 || index >= arguments.a.matrix.outer) {
        report_or_trap(arguments.fault, {FaultCause::bad_gather_index, row});
      }
    }
    const auto matrix = [&] {
      if constexpr (IsGrouped<A>) {
        return by_rows<0>(arguments.a);
      } else {
        return by_rows<0>(narrowed(arguments.a, {.index = product}));
      }
    }();
    Array<std::int32_t, width> columns;
    WEFT_UNROLL
    for (int i = 0; i < width; ++i) {
      const auto column = load_global<4>(arguments.order, product * arguments.order_stride + first + i, true)[0];
      columns[i] = first + i < arguments.k ? static_cast<std::int32_t>(column) : -1;
    }
    Fragment<Value, width> values{};
    WEFT_UNROLL
    for (int i = 0; i < width; ++i) {
      values.set(i, load(vector_window<1>(matrix, row, columns[i]), arguments.a.operation).get(0));
    }
    return values;
  }
};

}  // namespace weft::detail
