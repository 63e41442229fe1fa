// What the tests of the tile layer share.
#pragma once

#include <cstdint>

#include <weft/kernel.hpp>

#include "test/harness/gemm_case.hpp"

namespace weft::test {

// A (row, column) tensor of a view, with zeros all round it.
template <class T, Layout Order>
WEFT_DEVICE auto guarded(const Matrix<T, Order>& view) {
  const auto lengths = tuple(view.rows, view.cols);
  if constexpr (Order == Layout::row_major) {
    return global_tensor(view.data,
                         transform(strided(lengths, tuple(view.leading_dimension, Constant<1>{})), pad(), pad()));
  } else {
    return global_tensor(view.data,
                         transform(strided(lengths, tuple(Constant<1>{}, view.leading_dimension)), pad(), pad()));
  }
}

template <class T>
using Rows = Matrix<T, Layout::row_major>;

template <class T>
GuardedMatrix matrix_of(std::int64_t rows, std::int64_t columns, const Generator& generator,
                        Layout layout = Layout::row_major) {
  return {element_of<T>(), {1, rows, columns}, generator, layout};
}

}  // namespace weft::test
