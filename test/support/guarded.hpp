// Device memory inside guard bands, which read as NaN in every element type and show any write.
#pragma once

#include <gtest/gtest.h>

#include <cstddef>
#include <cstdint>
#include <memory>
#include <span>
#include <vector>

#include "support/operations/operation.hpp"
#include "test/support/values.hpp"

namespace weft::test {

using support::Element;
using support::Storage;

// From now on every allocation ends where its contents do, with no bands at its ends: compute-sanitizer sees only the
// accesses that leave an allocation.
void use_exact_allocations();

// Uninitialised, and aligned to 256 bytes.
std::shared_ptr<std::byte> allocate(std::int64_t bytes);

// Lines of bytes, with a band before the first and after each.
class GuardedLines {
 public:
  GuardedLines() = default;
  GuardedLines(std::int64_t count, std::int64_t length, std::int64_t stride, int offset);
  explicit GuardedLines(std::size_t bytes, int offset = 0);

  // From the start of the first line to the end of the last.
  [[nodiscard]] std::span<std::byte> bytes() const;
  [[nodiscard]] std::vector<std::span<const std::byte>> lines() const;

  void fill(std::uint8_t value) const;
  [[nodiscard]] bool holds_only(std::uint8_t value) const;
  [[nodiscard]] testing::AssertionResult guards_intact() const;

  struct Geometry {
    std::byte* data;
    std::int64_t count;
    std::int64_t length;
    std::int64_t stride;
    std::int64_t band;  // at each end
  };

 private:
  std::shared_ptr<std::byte> memory_;
  Geometry geometry_{};
};

// A matrix of any element type and layout, as device code sees it.
struct AnyMatrix {
  std::byte* data = nullptr;
  Element element = Element::f32;
  bool by_rows = true;
  std::int64_t rows = 0;
  std::int64_t cols = 0;
  std::int64_t leading_dimension = 0;

  struct Index {
    std::int64_t row;
    std::int64_t column;
  };

  // Of element i, in the order of memory.
  WEFT_HOST_DEVICE Index index(std::int64_t i) const {
    return by_rows ? Index{i / cols, i % cols} : Index{i % rows, i / rows};
  }

  WEFT_HOST_DEVICE float get(Index at) const {
    if (element == Element::bf16) return *address<bf16>(at);
    return element == Element::f16 ? static_cast<float>(*address<f16>(at)) : *address<float>(at);
  }

  WEFT_HOST_DEVICE void set(Index at, float value) const {
    if (element == Element::bf16) *address<bf16>(at) = bf16(value);
    if (element == Element::f16) *address<f16>(at) = f16(value);
    if (element == Element::f32) *address<float>(at) = value;
  }

  WEFT_HOST_DEVICE float rounded(float value) const {
    if (element == Element::bf16) return bf16(value);
    return element == Element::f16 ? static_cast<float>(f16(value)) : value;
  }

  template <class T>
  WEFT_HOST_DEVICE T* address(Index at) const {
    return reinterpret_cast<T*>(data) +
           (by_rows ? at.row * leading_dimension + at.column : at.column * leading_dimension + at.row);
  }
};

// Enqueued on the default stream.
void fill(const AnyMatrix& matrix, const Values& values);

testing::AssertionResult holds(const AnyMatrix& matrix, const Values& values);

// The first rows, as the bits of floats.
std::vector<std::uint32_t> bits_of(const AnyMatrix& matrix, std::int64_t rows);

// Where a matrix lies, in elements.
struct Placing {
  std::int64_t gap = 0;  // between the end of a line and the start of the next
  int offset = 0;        // from an address aligned to 256 bytes
};

// An empty one has a null pointer.
class GuardedMatrix {
 public:
  GuardedMatrix(Element element, Storage storage, std::int64_t rows, std::int64_t cols, const Values& values,
                Placing placing = {});

  [[nodiscard]] const AnyMatrix& view() const { return view_; }
  [[nodiscard]] const GuardedLines& memory() const { return memory_; }

  template <class Void = const void>
  [[nodiscard]] support::UntypedMatrix<Void> untyped() const {
    return {view_.data, view_.rows, view_.cols, view_.leading_dimension};
  }

 private:
  GuardedLines memory_;
  AnyMatrix view_;
};

}  // namespace weft::test
