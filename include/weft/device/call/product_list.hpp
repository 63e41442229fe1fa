// The form of grouped_gemm: a list of products whose views are in device memory.
#pragma once

#include <cstdint>
#include <utility>

#include <weft/device/call/call.hpp>

namespace weft::detail {

// Stands for matrices that the host cannot see: it meets only the needs that every matrix meets.
inline StridedMemory least_aligned(int element_bytes) {
  alignas(16) static constexpr char somewhere[16]{};
  return {somewhere + element_bytes, element_bytes, 1, 1, 1};
}

template <Role role, class Entry>
WEFT_HOST_DEVICE auto operand_in(const Entry& product) {
  if constexpr (role == Role::a) {
    return operand_of<role>(product.a);
  } else if constexpr (role == Role::b) {
    return operand_of<role>(product.b);
  } else {
    return operand_of<role>(product.c);
  }
}

template <Role role, class Entry, class Operand = decltype(operand_in<role>(std::declval<Entry>()))>
struct ListedOperand : Operand {
  const Entry* list;

  [[nodiscard]] StridedMemory memory() const {
    return Operand::packed ? StridedMemory{} : least_aligned(bytes_of<typename Operand::Value>);
  }
  void move_to(const StridedMemory&) {}

  WEFT_HOST_DEVICE void select(const Member& member) {
    static_cast<Operand&>(*this) = operand_in<role>(list[member.index]);
  }
};

template <class Entry, int TileColumns, int TileK>
struct ListedExtents {
  const Entry* list;
  bool multiplies;  // unless alpha is 0
  std::uint64_t* fault;

  // After a fault, the entry has no tiles.
  WEFT_DEVICE GroupExtents extents(int group, const GroupExtents&) const {
    const Entry product = list[group];
    const std::int64_t m = product.c.rows;
    const std::int64_t n = product.c.cols;
    const std::int64_t k = product.a.cols;
    const auto countable = [](std::int64_t extent) { return extent >= 0 && extent <= max_group_extent; };
    const bool reads = multiplies && m > 0 && n > 0;
    FaultCause cause = countable(m) && countable(n) && countable(k) ? FaultCause::none : FaultCause::extents_differ;
    if (cause == FaultCause::none) cause = fault_in(product.a, m, k, reads);
    if (cause == FaultCause::none) cause = fault_in(product.b, k, n, reads);
    if (cause == FaultCause::none) cause = fault_in(product.c, m, n, true);
    if (cause != FaultCause::none) {
      report_or_trap(fault, {cause, group});
      return {};
    }
    return {0, static_cast<int>(m), ceil_div(static_cast<int>(n), TileColumns),
            multiplies ? ceil_div(static_cast<int>(k), TileK) : 0};
  }

 private:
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

template <class Entry>
struct ProductList {
  static constexpr bool grouped = true;
  static constexpr bool listed = true;

  const Entry* list;

  template <class, Config config>
  using Map = GroupTileMap<ListedExtents<Entry, config.tile.n, config.tile.k>, config.tile.m>;

  template <class M>
  M map(const Schedule& schedule, const Problem& problem) const {
    return M(schedule, {list, problem.k > 0, problem.fault});
  }
};

template <class A, class B, class C, class Function>
auto make_list_call(const Product<A, B, C>* list, const Function& epilogue) {
  using Entry = Product<A, B, C>;
  using Found = decltype(first_mistake<A, B, C, Function, true, true>());
  if constexpr (Mistake<Found>) {
    return Found{};
  } else {
    return Call<ListedOperand<Role::a, Entry>, ListedOperand<Role::b, Entry>, ListedOperand<Role::c, Entry>,
                ListedOperand<Role::c_transposed, Entry>, decltype(as_fused(epilogue)), ProductList<Entry>>{
        {{}, list}, {{}, list}, {{}, list}, {{}, list}, as_fused(epilogue), {list}};
  }
}

template <Mistake CallType>
Result<Problem> make_list_problem(const CallType&, std::int64_t, const Options&) {
  return Problem{};
}

template <class CallType>
Result<Problem> make_list_problem(const CallType& call, std::int64_t count, const Options& options) {
  if (count < 0 || count > max_group_extent)
    return invalid_argument("the list has ", count, " products, but must have 0 to ", max_group_extent);
  if (count == 0) return Problem{};
  const auto address = reinterpret_cast<std::uintptr_t>(call.form.list);
  if (address == 0 || address % 8 != 0)
    return invalid_argument("the pointer to the list must be aligned to 8 bytes, and not null");

  // The selector needs some extents.
  constexpr std::int64_t guess = 1024;
  const Problem problem{.m = guess * count,
                        .n = guess,
                        .k = options.alpha == 0 ? 0 : guess,
                        .a = call.a.memory(),
                        .b = call.b.memory(),
                        .products = count,
                        .grouped = true,
                        .fault = options.fault};
  Status status =
      first_failure({check_options(options, CallType::kind), check_extras<true>(call.fusion.extras, problem, options)});
  if (!status.ok()) return status;
  return problem;
}

}  // namespace weft::detail
