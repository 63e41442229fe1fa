// A batch of matrices of any element type, layout and strides, as the harness's own kernels see it.
#pragma once

#include <cstddef>
#include <cstdint>

#include "support/reference/dense_matrix.hpp"

namespace weft::test {

using support::Element;
using support::element_of;
using support::Position;
using support::Storage;

struct AnyMatrix {
  std::byte* data = nullptr;
  Element element = Element::f32;
  bool by_rows = true;
  std::int64_t rows = 0;
  std::int64_t cols = 0;
  std::int64_t leading_dimension = 0;
  std::int64_t batches = 1;
  std::int64_t batch_stride = 0;

  WEFT_HOST_DEVICE std::int64_t elements() const { return batches * rows * cols; }

  // Of element i. Within a batch they are numbered in the order of memory.
  WEFT_HOST_DEVICE Position position(std::int64_t i) const {
    const std::int64_t batch = batches == 1 ? 0 : i / (rows * cols);
    const std::int64_t within = i - batch * rows * cols;
    return by_rows ? Position{batch, within / cols, within % cols} : Position{batch, within % rows, within / rows};
  }

  WEFT_HOST_DEVICE std::int64_t offset(Position at) const {
    return at.batch * batch_stride +
           (by_rows ? at.row * leading_dimension + at.column : at.column * leading_dimension + at.row);
  }

  WEFT_HOST_DEVICE double get(Position at) const { return support::load(element, data, offset(at)); }
};

inline AnyMatrix any_matrix(const support::DenseMatrix& dense) {
  return {.data = static_cast<std::byte*>(dense.data),
          .element = dense.element,
          .by_rows = dense.storage == Storage::row,
          .rows = dense.rows,
          .cols = dense.cols,
          .leading_dimension = dense.leading_dimension(),
          .batches = dense.batches,
          .batch_stride = dense.batch_stride()};
}

}  // namespace weft::test
