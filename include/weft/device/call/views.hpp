// From the views that callers pass to the operands that kernels take, and to what the host checks.
#pragma once

#include <cstdint>
#include <type_traits>

#include <weft/core/interface/groups.hpp>
#include <weft/device/call/any_view.hpp>
#include <weft/formats/packed/layout.hpp>
#include <weft/formats/packed/matrix.hpp>
#include <weft/operand/batched_and_grouped.hpp>
#include <weft/operand/described.hpp>
#include <weft/operand/indexed.hpp>
#include <weft/operand/strided.hpp>

namespace weft::detail {

// A and B become (rows, K), so B is transposed. C is transposed if B is the MMA's left operand.
enum class Role : std::uint8_t { a, b, c, c_transposed };

template <Role role, class View>
void operand_of(const View&) {
  static_assert(sizeof(View) == 0, "this is not a view: see docs/api.md");
}

template <Role role, class T, Layout Order, class Operation = Identity>
WEFT_HOST_DEVICE auto operand_of(const Matrix<T, Order>& matrix, const Operation& operation = {}) {
  constexpr bool written = role == Role::c || role == Role::c_transposed;
  static_assert(!written || !std::is_const_v<T>, "C is written, so it must not be const");
  constexpr bool by_rows = Order == Layout::row_major;
  constexpr bool transposed = role == Role::b || role == Role::c_transposed;
  return StridedOperand<std::conditional_t<written, T, const T>, by_rows != transposed, Operation>{
      matrix.data, by_rows ? matrix.rows : matrix.cols, by_rows ? matrix.cols : matrix.rows, stride_of(matrix),
      operation};
}

template <class T, Layout Order>
AnyView erase(const Matrix<T, Order>& matrix) {
  return {matrix.rows, matrix.cols, operand_of<Role::a>(matrix).memory()};
}

template <Role role, class View, class Operation>
auto operand_of(const Elementwise<View, Operation>& input) {
  static_assert(role == Role::a || role == Role::b, "C takes its operation as an epilogue");
  return operand_of<role>(input.view, input.operation);
}

template <class View, class Operation>
AnyView erase(const Elementwise<View, Operation>& input) {
  return erase(input.view);
}

template <Role role, class T>
WEFT_HOST_DEVICE auto operand_of(const PackedMatrix<T>& b) {
  static_assert(role == Role::b, "only B can be packed");
  return PackedOperand<const T>{b.data(), ceil_div(b.cols(), packed_rows), ceil_div(b.rows(), PackedLayouts<T>::k), {}};
}

template <class T>
AnyView erase(const PackedMatrix<T>& b) {
  return erase_packed(b, operand_of<Role::b>(b).memory());
}

template <Role role, class T, class D, int Alignment>
auto operand_of(const Tensor<T, D, Space::global, Alignment>& tensor) {
  using Element = std::conditional_t<role == Role::a || role == Role::b, const T, T>;
  return described < role == Role::b ||
         role == Role::c_transposed > (Tensor<Element, D, Space::global, Alignment>{tensor.data, tensor.descriptor});
}

template <class T, class D, int Alignment>
AnyView erase(const Tensor<T, D, Space::global, Alignment>& a) {
  return {
      a.descriptor.template length<0>(), a.descriptor.template length<1>(), {a.data, bytes_of<T>}, false, Alignment};
}

template <Role role, class View, bool Written>
auto operand_of(const Indexed<View, Written>& view) {
  const auto matrix = operand_of<role>(view.matrix);
  constexpr FaultCause cause = Written ? FaultCause::bad_scatter_index : FaultCause::bad_gather_index;
  return IndexedOperand<std::remove_const_t<decltype(matrix)>, cause>{
      matrix, {{}, view.indices, view.count}, matrix.operation};
}

// The checks of a matrix are those of the whole one, of which the view has some rows.
template <class View, bool Written>
AnyView erase(const Indexed<View, Written>& view) {
  AnyView erased = erase(view.matrix);
  erased.refusal = check_view(Written ? "C" : "A", erased);
  if (erased.refusal.ok() && erased.rows == 0 && view.count > 0) {
    erased.refusal = invalid_argument("there are ", view.count, " indices, but their matrix has no rows");
  }
  erased.rows = view.count;
  return erased;
}

template <Role role, class View>
auto operand_of(const Batch<View>& batch) {
  using Operand = decltype(operand_of<role>(batch.first));
  return BatchedOperand<Operand>{operand_of<role>(batch.first), batch.count, stride_of(batch)};
}

template <class View>
AnyView erase(const Batch<View>& batch) {
  AnyView view = erase(batch.first);
  view.batched = true;
  view.memory.batches = batch.count;
  view.memory.batch_stride = stride_of(batch);
  return view;
}

template <Role role, class View>
auto operand_of(const Grouped<View>& groups) {
  using Operand = decltype(operand_of<role>(groups.rows));
  // What follows a group of A reaches only rows that C's group does not have.
  return GroupedOperand<Operand, role != Role::a && Operand::strided>{operand_of<role>(groups.rows)};
}

template <class View>
AnyView erase(const Grouped<View>& groups) {
  return erase(groups.rows);
}

template <Role role, class View>
auto operand_of(const GroupedAlongK<View>& groups) {
  return GroupedOperand<decltype(operand_of<role>(groups.columns)), true>{operand_of<role>(groups.columns)};
}

template <class View>
AnyView erase(const GroupedAlongK<View>& groups) {
  return erase(groups.columns);
}

// A call with a Result that holds no view returns its refusal.
template <Role role, class View>
auto operand_of(const Result<View>& result) {
  return operand_of<role>(result.value());
}

template <class View>
AnyView erase(const Result<View>& result) {
  return result.ok() ? erase(result.value()) : AnyView{.refusal = result.status()};
}

}  // namespace weft::detail
