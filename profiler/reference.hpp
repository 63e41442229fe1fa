// Test data and a float64 reference. Both stay on the device, where they cost milliseconds.
#pragma once

#include <cstdint>
#include <optional>

#include "instances/device.hpp"
#include "instances/signature.hpp"
#include "profiler/checker.hpp"

namespace weft::profiler {

// A matrix on the device with no gaps between its rows or columns.
struct DenseMatrix {
  void* data = nullptr;
  catalog::Element element = catalog::Element::bf16;
  catalog::Storage storage = catalog::Storage::row;
  std::int64_t rows = 0;
  std::int64_t cols = 0;

  [[nodiscard]] std::int64_t leading_dimension() const { return storage == catalog::Storage::row ? cols : rows; }
  [[nodiscard]] std::size_t bytes() const { return static_cast<std::size_t>(rows * cols) * catalog::size_of(element); }
};

// Normally distributed values that depend only on the seed. Zeros would draw less power and so run faster.
void fill_normal(const DenseMatrix& matrix, std::uint64_t seed, Stream stream);

void fill_with_nan(void* data, std::size_t bytes, Stream stream);

// Judges a product of normally distributed matrices. Where the whole reference would take over `budget` multiply-adds,
// it cuts C into small cells and computes one scattered element of each, and elements along the last row and column.
// Every element of C must be finite in either case.
class Reference {
 public:
  static constexpr double default_budget = 1LL << 32;

  Reference(const DenseMatrix& a, const DenseMatrix& b, const DenseMatrix& c, Stream stream,
            double budget = default_budget);

  // Waits for the stream.
  [[nodiscard]] std::optional<Mismatch> first_mismatch(Tolerance tolerance) const;

 private:
  DenseMatrix a_;
  DenseMatrix b_;
  DenseMatrix c_;
  Stream stream_;
  std::int64_t cell_rows_ = 1;
  std::int64_t cell_cols_ = 1;
  catalog::DeviceBuffer expected_;
  catalog::DeviceBuffer first_wrong_{sizeof(std::uint64_t)};
  catalog::DeviceBuffer mismatch_{sizeof(Mismatch)};
};

}  // namespace weft::profiler
