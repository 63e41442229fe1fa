// Matrices whose element type and layout are run-time values, and how host and device code read them.
#pragma once

#include <cstddef>
#include <cstdint>

#include <weft/core/qualifiers.hpp>

#include "support/operations/signature.hpp"

namespace weft::support {

// Matrices on the device with no gaps between their rows, columns or batches.
struct DenseMatrix {
  void* data = nullptr;
  Element element = Element::bf16;
  Storage storage = Storage::row;
  std::int64_t rows = 0;
  std::int64_t cols = 0;
  std::int64_t batches = 1;

  [[nodiscard]] std::int64_t leading_dimension() const { return storage == Storage::row ? cols : rows; }
  [[nodiscard]] std::int64_t batch_stride() const { return rows * cols; }
  [[nodiscard]] std::int64_t elements() const { return batches * batch_stride(); }
  [[nodiscard]] std::size_t bytes() const { return static_cast<std::size_t>(elements()) * size_of(element); }

  [[nodiscard]] DenseMatrix batch(std::int64_t index) const {
    return {address(index * batch_stride()), element, storage, rows, cols};
  }

  // Only for one row-major matrix.
  [[nodiscard]] DenseMatrix row_range(std::int64_t begin, std::int64_t end) const {
    return {address(begin * cols), element, storage, end - begin, cols};
  }

 private:
  [[nodiscard]] void* address(std::int64_t offset) const {
    return static_cast<std::byte*>(data) + static_cast<std::size_t>(offset) * size_of(element);
  }
};

struct Position {
  std::int64_t batch;
  std::int64_t row;
  std::int64_t column;
};

WEFT_HOST_DEVICE std::int64_t offset_of(const DenseMatrix& matrix, Position at) {
  const bool by_rows = matrix.storage == Storage::row;
  return at.batch * matrix.rows * matrix.cols +
         (by_rows ? at.row * matrix.cols + at.column : at.column * matrix.rows + at.row);
}

WEFT_HOST_DEVICE Position position_of(const DenseMatrix& matrix, std::int64_t offset) {
  const std::int64_t batch = offset / (matrix.rows * matrix.cols);
  const std::int64_t within = offset % (matrix.rows * matrix.cols);
  if (matrix.storage == Storage::row) return {batch, within / matrix.cols, within % matrix.cols};
  return {batch, within % matrix.rows, within / matrix.rows};
}

WEFT_HOST_DEVICE double load(Element element, const void* data, std::int64_t offset) {
  if (element == Element::bf16) return static_cast<const bf16*>(data)[offset];
  if (element == Element::f16) return static_cast<const f16*>(data)[offset];
  if (element == Element::f32) return static_cast<const float*>(data)[offset];
  if (element == Element::f64) return static_cast<const double*>(data)[offset];
  if (element == Element::e4m3) return static_cast<const e4m3*>(data)[offset];
  if (element == Element::e5m2) return static_cast<const e5m2*>(data)[offset];
  if (element == Element::e4m3_fnuz) return static_cast<const e4m3_fnuz*>(data)[offset];
  if (element == Element::e5m2_fnuz) return static_cast<const e5m2_fnuz*>(data)[offset];
  if (element == Element::int8) return static_cast<const std::int8_t*>(data)[offset];
  return static_cast<const std::int32_t*>(data)[offset];
}

WEFT_HOST_DEVICE double load(const DenseMatrix& matrix, std::int64_t offset) {
  return load(matrix.element, matrix.data, offset);
}

}  // namespace weft::support
