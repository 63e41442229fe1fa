// The views that weft::gemm takes.
#pragma once

#include <cstdint>

#include <weft/core/elements.hpp>

namespace weft {

enum class Layout : std::uint8_t { row_major, col_major };

// A matrix in device memory. The leading dimension is the distance in elements between rows (or columns).
template <class T, Layout Order>
struct Matrix {
  T* data = nullptr;
  std::int64_t rows = 0;
  std::int64_t cols = 0;
  std::int64_t leading_dimension = 0;
};

template <class T>
Matrix<detail::Element<T>, Layout::row_major> row_major(T* data, std::int64_t rows, std::int64_t cols,
                                                        std::int64_t leading_dimension) {
  return {reinterpret_cast<detail::Element<T>*>(data), rows, cols, leading_dimension};
}

template <class T>
auto row_major(T* data, std::int64_t rows, std::int64_t cols) {
  return row_major(data, rows, cols, cols);
}

template <class T>
Matrix<detail::Element<T>, Layout::col_major> col_major(T* data, std::int64_t rows, std::int64_t cols,
                                                        std::int64_t leading_dimension) {
  return {reinterpret_cast<detail::Element<T>*>(data), rows, cols, leading_dimension};
}

template <class T>
auto col_major(T* data, std::int64_t rows, std::int64_t cols) {
  return col_major(data, rows, cols, rows);
}

namespace detail {

// The leading dimension. That of a single row (or column, if column-major) or of an empty matrix is never stepped and
// may be anything, so there it is the contiguous extent.
template <class T, Layout Order>
WEFT_HOST_DEVICE constexpr std::int64_t stride_of(const Matrix<T, Order>& matrix) {
  const std::int64_t outer = Order == Layout::row_major ? matrix.rows : matrix.cols;
  const std::int64_t length = Order == Layout::row_major ? matrix.cols : matrix.rows;
  return outer > 1 && length > 0 ? matrix.leading_dimension : length;
}

}  // namespace detail

// The operation that changes nothing.
struct Identity {
  template <class T>
  WEFT_HOST_DEVICE constexpr T operator()(T value) const {
    return value;
  }
};

template <class View, class Operation>
struct Elementwise {
  View view;
  Operation operation;
};

// A matrix whose every element x reads as operation(x), rounded to the element type. The operation gets a float, or a
// double if x is one. It goes where A or B goes.
template <class T, Layout Order, class Operation>
Elementwise<Matrix<T, Order>, Operation> elementwise(const Matrix<T, Order>& matrix, Operation operation) {
  return {matrix, operation};
}

}  // namespace weft
