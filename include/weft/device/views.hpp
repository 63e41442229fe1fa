// From the views that callers pass to the operands that kernels take.
#pragma once

#include <type_traits>

#include <weft/block/operand.hpp>
#include <weft/device/packed.hpp>
#include <weft/device/problem.hpp>

namespace weft::detail {

// Operand<Transposed> is the input as (rows, K): A as it is, and B transposed.
template <class View>
struct Input {
  static_assert(sizeof(View) == 0, "A and B must come from row_major, col_major, elementwise or pack");
};

template <class T, Layout Order>
struct Input<Matrix<T, Order>> {
  template <bool Transposed, class Operation = Identity>
  using Operand = StridedOperand<const T, (Order == Layout::row_major) != Transposed, Operation>;

  static AnyView erase(const Matrix<T, Order>& matrix) {
    const bool by_rows = Order == Layout::row_major;
    return {matrix.rows,
            matrix.cols,
            {matrix.data, bytes_of<T>, by_rows ? matrix.rows : matrix.cols, by_rows ? matrix.cols : matrix.rows,
             matrix.leading_dimension}};
  }
  static Identity operation(const Matrix<T, Order>&) { return {}; }
};

template <class View, class Operation>
struct Input<Elementwise<View, Operation>> {
  template <bool Transposed>
  using Operand = typename Input<View>::template Operand<Transposed, Operation>;

  static AnyView erase(const Elementwise<View, Operation>& input) { return Input<View>::erase(input.view); }
  static Operation operation(const Elementwise<View, Operation>& input) { return input.operation; }
};

template <class T>
struct Input<PackedMatrix<T>> {
  template <bool Transposed>
  using Operand = PackedOperand<const T>;

  static AnyView erase(const PackedMatrix<T>& b) {
    return {b.rows(), b.cols(), packed_lines(b.data(), b.rows(), b.cols())};
  }
  static Identity operation(const PackedMatrix<T>&) { return {}; }
};

template <class View>
AnyView erase(const View& view) {
  return Input<View>::erase(view);
}

template <class Operand>
Operand make_operand(const Lines& memory, const typename Operand::Operation& operation) {
  auto* data = static_cast<decltype(Operand::data)>(const_cast<void*>(memory.data));
  if constexpr (Operand::packed) {
    return {data, memory.count, memory.length / Operand::tile_size, operation};
  } else {
    return {data, memory.count, memory.length, memory.stride, operation};
  }
}

// What is left of a call once its Problem has been taken out: the types, and the functions that it applies.
template <class OperandA, class OperandB, class Output, Layout OutputOrder, class FunctionType>
struct Call {
  static_assert(!OperandA::packed, "only B can be packed");
  static_assert(!std::is_const_v<Output>, "C is written, so it must not be const");

  using A = OperandA;
  using B = OperandB;
  template <bool Transposed>
  using C = StridedOperand<Output, (OutputOrder == Layout::row_major) != Transposed>;
  using Function = FunctionType;

  typename A::Operation a;
  typename B::Operation b;
  Function function;
};

template <class ViewA, class ViewB, class T, Layout Order, class Function>
auto make_call(const ViewA& a, const ViewB& b, const Matrix<T, Order>&, const Function& function) {
  using A = typename Input<ViewA>::template Operand<false>;
  using B = typename Input<ViewB>::template Operand<true>;
  return Call<A, B, T, Order, Function>{Input<ViewA>::operation(a), Input<ViewB>::operation(b), function};
}

}  // namespace weft::detail
