#pragma once

#include <cstddef>
#include <cstdint>

#include "instances/signature.hpp"

namespace weft::profiler {

// Matrices on the device with no gaps between their rows, columns or batches.
struct DenseMatrix {
  void* data = nullptr;
  catalog::Element element = catalog::Element::bf16;
  catalog::Storage storage = catalog::Storage::row;
  std::int64_t rows = 0;
  std::int64_t cols = 0;
  std::int64_t batches = 1;

  [[nodiscard]] std::int64_t leading_dimension() const { return storage == catalog::Storage::row ? cols : rows; }
  [[nodiscard]] std::int64_t batch_stride() const { return rows * cols; }
  [[nodiscard]] std::int64_t elements() const { return batches * batch_stride(); }
  [[nodiscard]] std::size_t bytes() const { return static_cast<std::size_t>(elements()) * catalog::size_of(element); }

  [[nodiscard]] DenseMatrix batch(std::int64_t index) const {
    return {address(index * batch_stride()), element, storage, rows, cols};
  }

  // Only for one row-major matrix.
  [[nodiscard]] DenseMatrix row_range(std::int64_t begin, std::int64_t end) const {
    return {address(begin * cols), element, storage, end - begin, cols};
  }

 private:
  [[nodiscard]] void* address(std::int64_t offset) const {
    return static_cast<std::byte*>(data) + static_cast<std::size_t>(offset) * catalog::size_of(element);
  }
};

}  // namespace weft::profiler
