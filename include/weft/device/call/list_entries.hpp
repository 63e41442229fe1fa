// What the device makes of the entries of grouped_gemm's list: their extents, their faults and their tensor maps.
#pragma once

#include <cstdint>
#include <type_traits>

#include <weft/core/bits.hpp>
#include <weft/device/call/problem.hpp>
#include <weft/device/call/views.hpp>
#include <weft/schedule/groups.hpp>

namespace weft::detail {

// The entries that one launch multiplies.
enum class Entries : std::uint8_t { all, aligned, unaligned };

// A source of groups for GroupTileMap.
template <class Entry>
struct ListedExtents {
  static constexpr int groups_per_lane = 1;

  const Entry* list;
  Entries taken;
  bool multiplies;  // unless alpha is 0
  std::uint64_t* fault;
  BasicDivisor<int> tile_columns;
  BasicDivisor<int> tile_k;

  // The launch for the unaligned entries starts only after an earlier one has waited for whatever wrote the list.
  WEFT_DEVICE bool is_ready_at_start() const { return taken == Entries::unaligned; }

  // After a fault, the entry has no tiles.
  WEFT_DEVICE GroupExtents extents(int group, const GroupExtents&) const {
    const Entry product = list[group];
    const FaultCause cause = fault_in(product);
    if (cause == FaultCause::none) return extents_of(product);
    wait_for_previous_kernel();
    report_or_trap(fault, {cause, group});
    return {};
  }

  WEFT_DEVICE GroupExtents peek(int group, const GroupExtents&) const {
    const Entry product = list[group];
    return fault_in(product) == FaultCause::none ? extents_of(product) : GroupExtents{.rows = -1};
  }

 private:
  WEFT_DEVICE GroupExtents extents_of(const Entry& product) const {
    const bool aligned = is_aligned(product.a) && is_aligned(product.b) && is_aligned(product.c);
    if (taken != Entries::all && aligned != (taken == Entries::aligned)) return {};
    const auto covering = [](std::int64_t extent, const BasicDivisor<int>& step) {
      return step.divide(static_cast<int>(extent) + step - 1);
    };
    return {.rows = static_cast<int>(product.c.rows),
            .columns = covering(product.c.cols, tile_columns),
            .k_blocks = multiplies ? covering(product.a.cols, tile_k) : 0};
  }

  template <class T, Layout Order>
  WEFT_DEVICE static bool is_aligned(const Matrix<T, Order>& matrix) {
    return operand_of<Role::a>(matrix).takes_vectors(16);
  }

  template <class T>
  WEFT_DEVICE static bool is_aligned(const PackedMatrix<T>&) {
    return true;
  }

  WEFT_DEVICE FaultCause fault_in(const Entry& product) const {
    const std::int64_t m = product.c.rows;
    const std::int64_t n = product.c.cols;
    const std::int64_t k = product.a.cols;
    const auto countable = [](std::int64_t extent) { return extent >= 0 && extent <= max_group_extent; };
    const bool reads = multiplies && m > 0 && n > 0;
    FaultCause cause = countable(m) && countable(n) && countable(k) ? FaultCause::none : FaultCause::extents_differ;
    if (cause == FaultCause::none) cause = fault_in(product.a, m, k, reads);
    if (cause == FaultCause::none) cause = fault_in(product.b, k, n, reads);
    return cause == FaultCause::none ? fault_in(product.c, m, n, true) : cause;
  }

  template <class T, Layout Order>
  WEFT_DEVICE static FaultCause fault_in(const Matrix<T, Order>& matrix, std::int64_t rows, std::int64_t cols,
                                         bool accessed) {
    if (matrix.rows != rows || matrix.cols != cols) return FaultCause::extents_differ;
    if (stride_of(matrix) < (Order == Layout::row_major ? cols : rows) || stride_of(matrix) > max_group_extent) {
      return FaultCause::bad_leading_dimension;
    }
    const auto address = reinterpret_cast<std::uintptr_t>(matrix.data);
    const bool usable = address != 0 && address % sizeof(T) == 0;
    return usable || rows == 0 || cols == 0 || !accessed ? FaultCause::none : FaultCause::bad_pointer;
  }

  template <class T>
  WEFT_DEVICE static FaultCause fault_in(const PackedMatrix<T>& matrix, std::int64_t rows, std::int64_t cols, bool) {
    return matrix.rows() == rows && matrix.cols() == cols ? FaultCause::none : FaultCause::extents_differ;
  }
};

// The aligned entries' extents, as ListMapsKernel leaves them: far cheaper to read than the entries. Any other entry
// has no tiles here, and the fallback's launch reports the faults.
struct PreparedExtents {
  static constexpr int groups_per_lane = 2;

  std::uint32_t* table;  // four words for each entry

  WEFT_DEVICE static bool is_ready_at_start() { return false; }

  WEFT_DEVICE void write(int group, const GroupExtents& extents) const {
    const Array<int, 4> fields{extents.rows, extents.columns, extents.k_blocks, 0};
    store_global<16>(table, std::int64_t{group} * 4, true, bit_cast<Words<16>>(fields));
  }

  WEFT_DEVICE GroupExtents extents(int group, const GroupExtents&) const {
    const auto fields = bit_cast<Array<int, 4>>(load_global<16>(table, std::int64_t{group} * 4, true));
    return {.length = fields[0], .rows = fields[0], .columns = fields[1], .k_blocks = fields[2]};
  }

  WEFT_DEVICE GroupExtents peek(int group, const GroupExtents& previous) const { return extents(group, previous); }
};

// Prepares the launch for the aligned entries: their extents, and the tensor maps of their As and Bs.
template <class Entry>
struct ListMapsKernel {
  static constexpr Target target = Target::sm90;
  static constexpr int threads = 64;
  static constexpr int resident_blocks = 1;
  static constexpr int shared_bytes = 0;

  struct Side {
    TensorMap pattern;
    TensorMap* maps;
    int box_outer;
    bool shortens;  // a box that would have more rows than the matrix
  };

  struct Arguments {
    Side sides[2];  // A packed B has no maps.
    ListedExtents<Entry> entries;
    PreparedExtents prepared;
    int count;
  };

  WEFT_DEVICE static void run(const Arguments& arguments) {
    wait_for_previous_kernel();
    release_next_kernel();
    const int entry = block_index() / 2 * threads + thread_index();
    if (entry >= arguments.count) return;
    const GroupExtents extents = arguments.entries.peek(entry, {});
    if (block_index() % 2 == 0) arguments.prepared.write(entry, extents.rows < 0 ? GroupExtents{} : extents);
    if (extents.rows <= 0 || extents.columns == 0 || extents.k_blocks == 0) return;
    const auto write = [&](const Side& side, const auto& operand) {
      if constexpr (std::remove_cvref_t<decltype(operand)>::strided) {
        const int outer = static_cast<int>(operand.outer);
        rewrite_tensor_map(side.maps + entry, side.pattern,
                           {.data = operand.data,
                            .inner = static_cast<int>(operand.inner),
                            .outer = outer,
                            .stride_bytes = operand.stride * bytes_of<std::remove_pointer_t<decltype(operand.data)>>,
                            .box_outer = side.shortens ? min(side.box_outer, outer) : side.box_outer});
      }
    };
    const Entry& product = arguments.entries.list[entry];
    block_index() % 2 == 0 ? write(arguments.sides[0], operand_of<Role::a>(product.a))
                           : write(arguments.sides[1], operand_of<Role::b>(product.b));
  }
};

}  // namespace weft::detail
