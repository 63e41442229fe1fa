#include "test/harness/matrix.hpp"

#include <cmath>

#include <weft/arch/arch.hpp>

#include "test/harness/search.hpp"

namespace weft::test {
namespace {

template <class T, class Through>
WEFT_HOST_DEVICE void store_as(std::byte* data, std::int64_t offset, double value) {
  reinterpret_cast<T*>(data)[offset] = static_cast<T>(static_cast<Through>(value));
}

WEFT_HOST_DEVICE void store(Element element, std::byte* data, std::int64_t offset, double value) {
  if (element == Element::bf16) return store_as<bf16, float>(data, offset, value);
  if (element == Element::f16) return store_as<f16, float>(data, offset, value);
  if (element == Element::f32) return store_as<float, float>(data, offset, value);
  if (element == Element::f64) return store_as<double, double>(data, offset, value);
  if (element == Element::e4m3) return store_as<e4m3, float>(data, offset, value);
  if (element == Element::e5m2) return store_as<e5m2, float>(data, offset, value);
  if (element == Element::e4m3_fnuz) return store_as<e4m3_fnuz, float>(data, offset, value);
  if (element == Element::e5m2_fnuz) return store_as<e5m2_fnuz, float>(data, offset, value);
  if (element == Element::int8) return store_as<std::int8_t, std::int64_t>(data, offset, value);
  store_as<std::int32_t, std::int64_t>(data, offset, value);
}

struct SetElement {
  AnyMatrix matrix;
  Values values;

  WEFT_HOST_DEVICE void operator()(std::int64_t i) const {
    const Position at = matrix.position(i);
    store(matrix.element, matrix.data, matrix.offset(at), values.at(at));
  }
};

struct CheckElement {
  AnyMatrix matrix;
  Values values;
  double tolerance;

  WEFT_HOST_DEVICE Finding operator()(std::int64_t i) const {
    const Position at = matrix.position(i);
    const double found = matrix.get(at);
    const double expected = values.at(at);
    const bool both_nan = found != found && expected != expected;  // NOLINT(misc-redundant-expression)
    const bool close = found == expected || fabs(found - expected) <= tolerance * (fabs(expected) + 1);
    return {!close && !both_nan, found, expected};
  }
};

struct ElementBits {
  AnyMatrix matrix;

  WEFT_HOST_DEVICE std::uint32_t operator()(std::int64_t i) const {
    return detail::bit_cast<std::uint32_t>(static_cast<float>(matrix.get({0, i / matrix.cols, i % matrix.cols})));
  }
};

#ifndef WEFT_EMULATE

__global__ void set_late(SetElement set) {
  release_next_kernel();
  constexpr long long pause_cycles = 400000;
  for (const long long start = clock64(); clock64() - start < pause_cycles;) {
  }
  for (std::int64_t i = threadIdx.x; i < set.matrix.elements(); i += blockDim.x) set(i);
}

#endif

}  // namespace

void fill(const AnyMatrix& matrix, const Values& values) {
  support::for_each_index(matrix.elements(), SetElement{matrix, values}, nullptr);
}

void fill_late(const AnyMatrix& matrix, const Values& values, [[maybe_unused]] Stream stream) {
#ifdef WEFT_EMULATE
  fill(matrix, values);
#else
  const bool integers = matrix.element == Element::int8 || matrix.element == Element::int32;
  support::synchronize_device();
  fill(matrix, integers ? all(-1) : nans());
  support::synchronize_device();
  set_late<<<1, 256, 0, stream>>>(SetElement{matrix, values});
#endif
}

testing::AssertionResult holds(const AnyMatrix& matrix, const Values& values, double tolerance) {
  return no_element_wrong(matrix, CheckElement{matrix, values, tolerance});
}

std::vector<std::uint32_t> bits_of(const AnyMatrix& matrix, std::int64_t rows) {
  return evaluate<std::uint32_t>(ElementBits{matrix}, 0, rows * matrix.cols);
}

Generator small_integers(std::uint64_t seed) {
  return [seed](const Position& at) {
    return integers(seed + (static_cast<std::uint64_t>(at.batch) << 20)).at(at.row, at.column);
  };
}

Generator constant(double value) {
  return [value](const Position&) { return value; };
}

Table::Table(Element element, Position extents, const Generator& generator)
    : values_{.kind = Values::Kind::table,
              .table = {nullptr, element, Storage::row, extents.row, extents.column, extents.batch}} {
  on_host_.resize(values_.table.bytes());
  if (on_host_.empty()) return;
  std::int64_t offset = 0;
  for (std::int64_t batch = 0; batch < extents.batch; ++batch) {
    for (std::int64_t row = 0; row < extents.row; ++row) {
      for (std::int64_t column = 0; column < extents.column; ++column) {
        store(element, on_host_.data(), offset++, generator({batch, row, column}));
      }
    }
  }
  on_device_ = allocate_scratch(std::ssize(on_host_));
  support::copy_to_device(on_device_.get(), on_host_.data(), on_host_.size());
  values_.table.data = on_device_.get();
}

double Table::at(const Position& position) const {
  return support::load(values_.table.element, on_host_.data(), values_.offset_in_table(position));
}

GuardedMatrix::GuardedMatrix(Element element, Position extents, Layout layout, Spacing spacing)
    : batches_(extents.batch) {
  const bool by_rows = layout == Layout::row_major;
  const bool beside = spacing.batches == BatchLayout::beside;
  const bool shared = spacing.batches == BatchLayout::the_same;
  const std::int64_t stored = shared ? 1 : extents.batch;
  const std::int64_t runs = by_rows ? extents.row : extents.column;
  const std::int64_t length = by_rows ? extents.column : extents.row;
  const std::int64_t stride = length + spacing.gap;
  const auto size = static_cast<int>(support::size_of(element));
  buffer_ = GuardedBuffer({.count = stored * runs,
                           .length = length * size,
                           .stride = stride * size,
                           .per_batch = runs,
                           .batch_gap = beside || stored == 1 ? 0 : spacing.gap * size},
                          spacing.offset * size);
  any_ = {.data = data<std::byte>(),
          .element = element,
          .by_rows = by_rows,
          .rows = extents.row,
          .cols = extents.column,
          .leading_dimension = beside ? stride * stored : stride,
          .batches = stored,
          .batch_stride = shared   ? 0
                          : beside ? stride
                                   : runs * stride + spacing.gap};
}

GuardedMatrix::GuardedMatrix(Element element, Position extents, const Values& values, Layout layout, Spacing spacing)
    : GuardedMatrix(element, extents, layout, spacing) {
  initial_ = values;
  restore();
}

GuardedMatrix::GuardedMatrix(Element element, Position extents, const Generator& generator, Layout layout,
                             Spacing spacing)
    : GuardedMatrix(element, extents, layout, spacing) {
  initial_ = table_.emplace(table_of(generator)).values();
  restore();
}

double GuardedMatrix::at(const Position& position) const {
  return table_ ? table_->at(position) : initial_.at(position);
}

void GuardedMatrix::restore() const {
  support::synchronize_device();
  fill(any_, initial_);
  support::synchronize(nullptr);
}

Table GuardedMatrix::table_of(const Generator& generator) const {
  return {any_.element, {any_.batches, any_.rows, any_.cols}, generator};
}

testing::AssertionResult GuardedMatrix::holds(const Values& values, double tolerance) const {
  const testing::AssertionResult elements = test::holds(any_, values, tolerance);
  return elements ? buffer_.guards_intact() : elements;
}

testing::AssertionResult GuardedMatrix::holds(const Generator& generator) const {
  return holds(table_of(generator).values());
}

}  // namespace weft::test
