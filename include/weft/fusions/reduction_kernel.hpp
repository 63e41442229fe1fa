// How the partial results of a reduction lie in the workspace, and the kernel that combines them.
//
// Each subtile leaves its own, so no warp waits for another. The order in which they are combined depends only on the
// extents and on the subtile's shape.
#pragma once

#include <cstdint>

#include <weft/block/shared_memory.hpp>
#include <weft/epilogue/protocol.hpp>
#include <weft/thread/fragment.hpp>

namespace weft::detail {

// No subtile has fewer rows or columns.
inline constexpr Shape least_subtile{8, 8};

// A band is a row of subtiles. Along what is reduced there is a partial for each subtile, and else for each element.
template <bool ByRow, bool ByColumn>
struct PartialsLayout : ReducedExtents {
  // Groups start anywhere, so each may end with a band that is not full.
  WEFT_HOST_DEVICE std::int64_t first_band(std::int64_t member, std::int64_t first_row, int subtile_rows) const {
    return offsets != nullptr ? first_row / subtile_rows + member : member * ceil_div(rows, subtile_rows);
  }

  WEFT_HOST_DEVICE std::int64_t all_rows() const { return offsets != nullptr ? rows : products * rows; }
  WEFT_HOST_DEVICE std::int64_t per_band(int subtile_columns) const {
    return ByColumn ? columns : ceil_div(columns, subtile_columns);
  }

  // Rows are innermost if they are kept. Those of groups count through all of them.
  WEFT_HOST_DEVICE std::int64_t of_row(std::int64_t member, std::int64_t row, std::int64_t across) const {
    return across * all_rows() + (offsets != nullptr ? 0 : member * rows) + row;
  }

  [[nodiscard]] std::int64_t most() const {
    if (rows == 0 || products == 0) return 0;
    return (ByRow ? all_rows() : first_band(products, rows, least_subtile.m)) * per_band(least_subtile.n);
  }
};

// A block has `results` neighbouring elements of one product's result, or of the one that all share. Its threads divide
// the products and each one's partials among them, and then meet in a tree.
template <class Result, class Number, class Operation>
struct CombinePartials {
  using Arguments = CombinePartials;
  static constexpr Target target = oldest_target;
  static constexpr int threads = 512;
  static constexpr int resident_blocks = 1;
  static constexpr int shared_bytes = threads * bytes_of<Number>;
  static constexpr int results = Result::by_row || Result::by_column ? 16 : 1;
  static constexpr int sharers = threads / results;

  Result result;
  PartialsLayout<Result::by_row, Result::by_column> layout;
  const Number* partials;
  Operation operation;
  Number identity;
  Shape subtile;
  int blocks;

  WEFT_HOST_DEVICE std::int64_t elements() const { return Result::by_row ? result.rows : result.cols; }

  // The GEMM's successor must not start before the GEMM has ended, so this releases it only then.
  WEFT_DEVICE static void run(const CombinePartials& self) {
    wait_for_previous_kernel();
    release_next_kernel();
    const std::int64_t per_result = ceil_div(self.elements(), results);
    for (std::int64_t job = block_index(); job < per_result * self.result.batches; job += self.blocks) {
      self.combine(job / per_result, job % per_result * results + thread_index() % results);
    }
  }

 private:
  WEFT_DEVICE void combine(std::int64_t batch, std::int64_t element) const {
    const int sharer = thread_index() / results;
    Number total = element < elements() ? own_share(batch, element, sharer) : identity;
    Number* own = reinterpret_cast<Number*>(held_shared_memory()) + thread_index();
    for (int half = sharers / 2; half > 0; half /= 2) {
      if (sharer >= half && sharer < 2 * half) store_shared<4>(own, {bit_cast<std::uint32_t>(total)});
      sync_block();
      if (sharer < half) total = operation(total, bit_cast<Number>(load_shared<4>(own + half * results)[0]));
    }
    sync_block();
    using Value = typename Result::Value;
    store_global<bytes_of<Value>>(const_cast<Value*>(result.data), batch * result.batch_stride + element,
                                  sharer == 0 && has(batch, element),
                                  fragment_of<Value>(Array<Number, 1>{total}).words);
  }

  // As in C, a row outside the result's groups is not written.
  WEFT_DEVICE bool has(std::int64_t batch, std::int64_t element) const {
    if (!Result::by_row) return element < elements();
    return element >= row_at(batch, 0) && element < row_at(result.batched ? batch + 1 : layout.products, layout.rows);
  }

  WEFT_DEVICE Number own_share(std::int64_t batch, std::int64_t element, int sharer) const {
    // A row is in one group only, so for its result all groups count as one.
    const bool as_one = Result::by_row && layout.offsets != nullptr && !result.batched;
    const std::int64_t members = result.batched || as_one ? 1 : layout.products;
    int teams = 1;
    while (teams < sharers && 2 * teams <= members) teams *= 2;
    const int team = sharers / teams;

    Number total = identity;
    for (std::int64_t member = batch + sharer / team; member < batch + members; member += teams) {
      const std::int64_t first = row_at(member, 0);
      const std::int64_t end = max(first, row_at(as_one ? layout.products : member + 1, layout.rows));
      const std::int64_t across = layout.per_band(subtile.n);
      const std::int64_t bands = ceil_div(end - first, subtile.m);
      const std::int64_t start = layout.first_band(member, first, subtile.m) * across;
      if constexpr (Result::by_row) {
        const std::int64_t count = element >= first && element < end ? across : 0;
        total = fold(total, layout.of_row(member, element, 0), layout.all_rows(), count, sharer % team, team);
      } else if constexpr (Result::by_column) {
        total = fold(total, start + element, across, bands, sharer % team, team);
      } else {
        total = fold(total, start, 1, bands * across, sharer % team, team);
      }
    }
    return total;
  }

  // Where a group starts. The GEMM has reported an offset that is out of range.
  WEFT_DEVICE std::int64_t row_at(std::int64_t group, std::int64_t without_groups) const {
    if (layout.offsets == nullptr) return without_groups;
    const std::int64_t given = static_cast<std::int32_t>(load_global<4>(layout.offsets, group, true)[0]);
    return min(max<std::int64_t>(given, 0), layout.rows);
  }

  // Takes in every `step`th from `own` on, of `count` partials that lie `stride` apart.
  WEFT_DEVICE Number fold(Number total, std::int64_t start, std::int64_t stride, std::int64_t count, int own,
                          int step) const {
    constexpr int in_flight = 8;
    WEFT_NO_UNROLL
    for (std::int64_t first = own; first < count; first += std::int64_t{in_flight} * step) {
      Array<std::uint32_t, in_flight> loaded;
      WEFT_UNROLL
      for (int i = 0; i < in_flight; ++i) {
        const std::int64_t number = first + std::int64_t{i} * step;
        loaded[i] = load_global<4>(partials, start + number * stride, number < count)[0];
      }
      WEFT_UNROLL
      for (int i = 0; i < in_flight; ++i) {
        if (first + std::int64_t{i} * step < count) total = operation(total, bit_cast<Number>(loaded[i]));
      }
    }
    return total;
  }
};

}  // namespace weft::detail
