// Matrices in guarded device memory: how they are filled, and how they are compared with what they should hold.
#pragma once

#include <gtest/gtest.h>

#include <cstddef>
#include <cstdint>
#include <functional>
#include <memory>
#include <optional>
#include <span>
#include <vector>

#include <weft/core/interface/groups.hpp>

#include "support/operations/operation.hpp"
#include "test/harness/any_matrix.hpp"
#include "test/harness/buffer.hpp"
#include "test/harness/values.hpp"

namespace weft::test {

// Enqueued on the default stream.
void fill(const AnyMatrix& matrix, const Values& values);

// Enqueues a kernel that lets the next one start at once, and only then, after a pause, writes the elements. Until then
// they are NaN, or -1 if they are integers. On the emulator it writes them at once: any load before the wait for the
// previous kernel is a fault there.
void fill_late(const AnyMatrix& matrix, const Values& values, Stream stream);

// Waits for the device. An element may be off by `tolerance` times 1 more than its magnitude, and NaN equals NaN.
testing::AssertionResult holds(const AnyMatrix& matrix, const Values& values, double tolerance = 0);

// The first rows, as the bits of floats.
std::vector<std::uint32_t> bits_of(const AnyMatrix& matrix, std::int64_t rows);

// Values that only host code can compute.
using Generator = std::function<double(const Position&)>;

// From -4 to 4, which every element type holds exactly.
Generator small_integers(std::uint64_t seed);
Generator constant(double value);

// What a generator gives, rounded to an element type, on the host and on the device. An integer that is too large keeps
// its low bits, so int8 and int32 serve for their unsigned forms too.
class Table {
 public:
  // The extents are (batches, rows, columns).
  Table(Element element, Position extents, const Generator& generator);

  [[nodiscard]] double at(const Position& position) const;

  // They read the device's copy, so they must not outlive the table.
  [[nodiscard]] const Values& values() const { return values_; }

 private:
  std::vector<std::byte> on_host_;
  std::shared_ptr<std::byte> on_device_;
  Values values_;
};

// Where each matrix of a batch lies, seen from the one before.
enum class BatchLayout : std::uint8_t { below, beside, the_same };

// In elements.
struct Spacing {
  std::int64_t gap = 0;  // after each row of a row-major matrix or column of a column-major one, and after each matrix
  int offset = 0;        // from an address aligned to 256 bytes
  BatchLayout batches = BatchLayout::below;
};

constexpr Layout layout_of(Storage storage) { return storage == Storage::row ? Layout::row_major : Layout::col_major; }

// A batch of matrices whose gaps and surroundings are guards. All is in place when a constructor returns.
class GuardedMatrix {
 public:
  // The extents are (batches, rows, columns).
  GuardedMatrix(Element element, Position extents, const Values& values, Layout layout = Layout::row_major,
                Spacing spacing = {});
  GuardedMatrix(Element element, Position extents, const Generator& generator, Layout layout = Layout::row_major,
                Spacing spacing = {});

  [[nodiscard]] const AnyMatrix& any() const { return any_; }
  [[nodiscard]] const GuardedBuffer& buffer() const { return buffer_; }
  [[nodiscard]] std::span<std::byte> bytes() const { return buffer_.bytes(); }

  template <class T>
  [[nodiscard]] T* data() const {
    return buffer_.as<T>();
  }
  template <class T, Layout Order = Layout::row_major>
  [[nodiscard]] Matrix<T, Order> view() const {
    return {data<T>(), any_.rows, any_.cols, any_.leading_dimension};
  }
  template <class View>
  [[nodiscard]] Batch<View> batch_of(const View& first) const {
    return batched(first, batches_, any_.batch_stride);
  }
  template <class Void = const void>
  [[nodiscard]] support::UntypedMatrix<Void> untyped() const {
    return {any_.data, any_.rows, any_.cols, any_.leading_dimension};
  }

  // What it first held.
  [[nodiscard]] const Values& initial() const { return initial_; }
  [[nodiscard]] double at(const Position& position) const;
  // Waits for the device, and writes those values again.
  void restore() const;

  // Of this matrix's element type and extents.
  [[nodiscard]] Table table_of(const Generator& generator) const;

  // These also check the guards.
  [[nodiscard]] testing::AssertionResult holds(const Values& values, double tolerance = 0) const;
  [[nodiscard]] testing::AssertionResult holds(const Generator& generator) const;
  [[nodiscard]] testing::AssertionResult unchanged() const { return holds(initial_); }

 private:
  GuardedMatrix(Element element, Position extents, Layout layout, Spacing spacing);

  std::int64_t batches_;
  AnyMatrix any_;  // It has one batch if all lie in the same place.
  GuardedBuffer buffer_;
  std::optional<Table> table_;
  Values initial_;
};

}  // namespace weft::test
