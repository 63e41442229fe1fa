#include "profiler/measure/reference.hpp"

#include <cmath>

#include "profiler/measure/evaluate.hpp"
#include "profiler/measure/for_each_index.hpp"
#include "profiler/measure/tolerance.hpp"
#include "profiler/workload/fill.hpp"
#include "profiler/workload/scramble.hpp"

namespace weft::profiler {
namespace {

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
  Samples(const DenseMatrix& c, std::int64_t cell_rows, std::int64_t cell_cols)
      : batches(c.batches), rows(c.rows, cell_rows), cols(c.cols, cell_cols) {}

  [[nodiscard]] std::int64_t count() const { return batches * rows.samples * cols.samples; }

  WEFT_PROFILER_DEVICE Position operator[](std::int64_t i) const {
    const std::uint64_t random = scramble(static_cast<std::uint64_t>(i));
    const std::int64_t line = i / cols.samples;
    return {line / rows.samples, rows.index(line % rows.samples, static_cast<std::uint32_t>(random)),
            cols.index(i % cols.samples, static_cast<std::uint32_t>(random >> 32))};
  }

  std::int64_t batches;
  Axis rows;
  Axis cols;
};

struct ComputeExpected {
  Formula formula;
  Samples samples;
  Expected* expected;

  WEFT_PROFILER_DEVICE void operator()(std::int64_t i) const { expected[i] = evaluate(formula, samples[i]); }
};

struct FindPoison {
  DenseMatrix c;
  unsigned long long* first_wrong;

  WEFT_PROFILER_DEVICE void operator()(std::int64_t offset) const {
    const double limit = c.element == catalog::Element::int32 ? largest_integer_sum : INFINITY;
    if (!(fabs(load(c, offset)) < limit)) store_if_lower(first_wrong, static_cast<unsigned long long>(offset));
  }
};

struct FindInaccurate {
  DenseMatrix c;
  Samples samples;
  const Expected* expected;
  double relative;
  double of_a_sum;
  unsigned long long* first_wrong;

  WEFT_PROFILER_DEVICE void operator()(std::int64_t i) const {
    const std::int64_t offset = offset_of(c, samples[i]);
    const auto [value, gain, slack] = expected[i];
    if (fabs(load(c, offset) - value) > relative * fabs(value) + gain * of_a_sum + slack) {
      store_if_lower(first_wrong, static_cast<unsigned long long>(offset));
    }
  }
};

struct DescribeMismatch {
  Formula formula;
  std::int64_t offset;
  Mismatch* mismatch;

  WEFT_PROFILER_DEVICE void operator()(std::int64_t /*only*/) const {
    const Position at = position_of(formula.c, offset);
    *mismatch = {at.row, at.column, load(formula.c, offset), evaluate(formula, at).value,
                 formula.b.batches > 1 ? batch_of_b(formula, at) : Mismatch::only_batch};
  }
};

}  // namespace

Reference::Reference(const Formula& formula, Stream stream, double budget) : formula_(formula), stream_(stream) {
  // Larger cells could hide a whole tile.
  constexpr std::int64_t largest_cell = 32;
  Samples samples(formula.c, 1, 1);
  while (static_cast<double>(samples.count()) * static_cast<double>(formula.b.rows) > budget) {
    if (cell_rows_ == largest_cell && cell_cols_ == largest_cell) break;
    (cell_cols_ <= cell_rows_ ? cell_cols_ : cell_rows_) *= 2;
    samples = {formula.c, cell_rows_, cell_cols_};
  }
  expected_ = catalog::DeviceBuffer(static_cast<std::size_t>(samples.count()) * sizeof(Expected));
  for_each_index(samples.count(), ComputeExpected{formula, samples, expected_.as<Expected>()}, stream);
}

std::optional<Mismatch> Reference::first_mismatch(Tolerance tolerance) const {
  constexpr unsigned long long none = ~0ULL;
  const DenseMatrix& c = formula_.c;
  const Samples samples(c, cell_rows_, cell_cols_);
  auto* first_wrong = first_wrong_.as<unsigned long long>();
  fill_with_nan(first_wrong, sizeof none, stream_);
  for_each_index(c.elements(), FindPoison{c, first_wrong}, stream_);
  for_each_index(samples.count(),
                 FindInaccurate{c, samples, expected_.as<Expected>(), rounding_error(c.element),
                                summation_error(formula_, tolerance), first_wrong},
                 stream_);
  unsigned long long offset = 0;
  catalog::copy_to_host(&offset, first_wrong, sizeof offset);
  if (offset == none) return std::nullopt;

  for_each_index(1, DescribeMismatch{formula_, static_cast<std::int64_t>(offset), mismatch_.as<Mismatch>()}, stream_);
  Mismatch mismatch;
  catalog::copy_to_host(&mismatch, mismatch_.data(), sizeof mismatch);
  return mismatch;
}

}  // namespace weft::profiler
