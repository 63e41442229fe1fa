#include "profiler/reference.hpp"

#include <cmath>
#include <cstring>

#include <weft/core/elements.hpp>

#include "profiler/for_each_index.hpp"

namespace weft::profiler {
namespace {

using catalog::Element;
using catalog::Storage;

struct Position {
  std::int64_t row;
  std::int64_t column;
};

// The SplitMix64 generator's output for one state.
WEFT_PROFILER_DEVICE std::uint64_t scramble(std::uint64_t state) {
  std::uint64_t bits = (state + 1) * 0x9E3779B97F4A7C15;
  bits = (bits ^ (bits >> 30)) * 0xBF58476D1CE4E5B9;
  bits = (bits ^ (bits >> 27)) * 0x94D049BB133111EB;
  return bits ^ (bits >> 31);
}

WEFT_PROFILER_DEVICE std::int64_t offset_of(const DenseMatrix& matrix, Position at) {
  return matrix.storage == Storage::row ? at.row * matrix.cols + at.column : at.column * matrix.rows + at.row;
}

WEFT_PROFILER_DEVICE Position position_of(const DenseMatrix& matrix, std::int64_t offset) {
  if (matrix.storage == Storage::row) return {offset / matrix.cols, offset % matrix.cols};
  return {offset % matrix.rows, offset / matrix.rows};
}

WEFT_PROFILER_DEVICE float load(const DenseMatrix& matrix, std::int64_t offset) {
  if (matrix.element == Element::bf16) return static_cast<const bf16*>(matrix.data)[offset];
  if (matrix.element == Element::f16) return static_cast<const f16*>(matrix.data)[offset];
  return static_cast<const float*>(matrix.data)[offset];
}

WEFT_PROFILER_DEVICE double product_at(const DenseMatrix& a, const DenseMatrix& b, Position at) {
  double sum = 0;
  for (std::int64_t k = 0; k < a.cols; ++k) {
    sum += static_cast<double>(load(a, offset_of(a, {at.row, k}))) * load(b, offset_of(b, {k, at.column}));
  }
  return sum;
}

// The samples along one axis: one in each cell, and the last index if a cell might miss it.
struct Axis {
  Axis(std::int64_t extent, std::int64_t cell)
      : extent(extent), cell(cell), samples(cell == 1 ? extent : (extent + cell - 1) / cell + 1) {}

  [[nodiscard]] WEFT_PROFILER_DEVICE std::int64_t index(std::int64_t sample, std::uint32_t random) const {
    const std::int64_t start = sample * cell;
    if (start >= extent) return extent - 1;
    return start + random % (extent - start < cell ? extent - start : cell);
  }

  std::int64_t extent;
  std::int64_t cell;
  std::int64_t samples;
};

struct Samples {
  Axis rows;
  Axis cols;

  [[nodiscard]] std::int64_t count() const { return rows.samples * cols.samples; }

  WEFT_PROFILER_DEVICE Position operator[](std::int64_t i) const {
    const std::uint64_t random = scramble(static_cast<std::uint64_t>(i));
    return {rows.index(i / cols.samples, static_cast<std::uint32_t>(random)),
            cols.index(i % cols.samples, static_cast<std::uint32_t>(random >> 32))};
  }
};

template <class T>
struct FillNormal {
  T* data;
  std::uint64_t seed;

  // The Box-Muller transform.
  WEFT_PROFILER_DEVICE void operator()(std::int64_t i) const {
    const std::uint64_t bits = scramble(scramble(seed) + static_cast<std::uint64_t>(i));
    const float radius = static_cast<float>((bits >> 40) + 1) * 0x1p-24F;
    const float turn = static_cast<float>(bits & 0xFFFFFF) * 0x1p-24F;
    data[i] = T(sqrtf(-2 * logf(radius)) * cosf(6.2831853F * turn));
  }
};

struct ComputeExpected {
  DenseMatrix a;
  DenseMatrix b;
  Samples samples;
  double* expected;

  WEFT_PROFILER_DEVICE void operator()(std::int64_t i) const { expected[i] = product_at(a, b, samples[i]); }
};

struct FindNotFinite {
  DenseMatrix c;
  unsigned long long* first_wrong;

  WEFT_PROFILER_DEVICE void operator()(std::int64_t offset) const {
    if (!(fabsf(load(c, offset)) < INFINITY)) store_if_lower(first_wrong, static_cast<unsigned long long>(offset));
  }
};

struct FindInaccurate {
  DenseMatrix c;
  Samples samples;
  const double* expected;
  double relative;
  double absolute;
  unsigned long long* first_wrong;

  WEFT_PROFILER_DEVICE void operator()(std::int64_t i) const {
    const std::int64_t offset = offset_of(c, samples[i]);
    if (fabs(load(c, offset) - expected[i]) > relative * fabs(expected[i]) + absolute) {
      store_if_lower(first_wrong, static_cast<unsigned long long>(offset));
    }
  }
};

struct DescribeMismatch {
  DenseMatrix a;
  DenseMatrix b;
  DenseMatrix c;
  std::int64_t offset;
  Mismatch* mismatch;

  WEFT_PROFILER_DEVICE void operator()(std::int64_t /*only*/) const {
    const Position at = position_of(c, offset);
    *mismatch = {at.row, at.column, load(c, offset), product_at(a, b, at)};
  }
};

// Half a unit in the last place.
double rounding_error(Element element) {
  if (element == Element::bf16) return 0x1p-8;
  return element == Element::f16 ? 0x1p-11 : 0x1p-24;
}

// Partial sums are of the order of sqrt(k). Tensor cores truncate them, so their errors add up and do not cancel.
double summation_error(std::int64_t k, Tolerance tolerance) {
  const auto terms = static_cast<double>(k);
  const double in_float = (terms + 64) * 0x1p-23;
  return std::sqrt(terms) * (tolerance == Tolerance::strict ? in_float : in_float + 0.1);
}

}  // namespace

void fill_normal(const DenseMatrix& matrix, std::uint64_t seed, Stream stream) {
  catalog::visit(matrix.element, [&](auto element) {
    using T = decltype(element);
    for_each_index(matrix.rows * matrix.cols, FillNormal<T>{static_cast<T*>(matrix.data), seed}, stream);
  });
}

// All bits set is a NaN in every element type.
void fill_with_nan(void* data, std::size_t bytes, [[maybe_unused]] Stream stream) {
  if (bytes == 0) return;
#ifdef WEFT_EMULATE
  std::memset(data, 0xFF, bytes);
#else
  catalog::check(catalog::gpu::fill_async(data, 0xFF, bytes, stream), "fill memory");
#endif
}

Reference::Reference(const DenseMatrix& a, const DenseMatrix& b, const DenseMatrix& c, Stream stream, double budget)
    : a_(a), b_(b), c_(c), stream_(stream) {
  // Larger cells could hide a whole tile.
  constexpr std::int64_t largest_cell = 32;
  Samples samples{{c.rows, 1}, {c.cols, 1}};
  while (static_cast<double>(samples.count()) * static_cast<double>(a.cols) > budget) {
    if (cell_rows_ == largest_cell && cell_cols_ == largest_cell) break;
    (cell_cols_ <= cell_rows_ ? cell_cols_ : cell_rows_) *= 2;
    samples = {{c.rows, cell_rows_}, {c.cols, cell_cols_}};
  }
  expected_ = catalog::DeviceBuffer(static_cast<std::size_t>(samples.count()) * sizeof(double));
  for_each_index(samples.count(), ComputeExpected{a, b, samples, expected_.as<double>()}, stream);
}

std::optional<Mismatch> Reference::first_mismatch(Tolerance tolerance) const {
  constexpr unsigned long long none = ~0ULL;
  const Samples samples{{c_.rows, cell_rows_}, {c_.cols, cell_cols_}};
  auto* first_wrong = first_wrong_.as<unsigned long long>();
  fill_with_nan(first_wrong, sizeof none, stream_);
  for_each_index(c_.rows * c_.cols, FindNotFinite{c_, first_wrong}, stream_);
  for_each_index(samples.count(),
                 FindInaccurate{c_, samples, expected_.as<double>(), rounding_error(c_.element),
                                summation_error(a_.cols, tolerance), first_wrong},
                 stream_);
  unsigned long long offset = 0;
  catalog::copy_to_host(&offset, first_wrong, sizeof offset);
  if (offset == none) return std::nullopt;

  for_each_index(1, DescribeMismatch{a_, b_, c_, static_cast<std::int64_t>(offset), mismatch_.as<Mismatch>()}, stream_);
  Mismatch mismatch;
  catalog::copy_to_host(&mismatch, mismatch_.data(), sizeof mismatch);
  return mismatch;
}

}  // namespace weft::profiler
