#include "profiler/measure/verifier.hpp"

#include <cmath>
#include <vector>

#include "profiler/measure/tolerance.hpp"
#include "profiler/workload/fill.hpp"
#include "support/reference/reference.hpp"
#include "support/runtime/for_each_index.hpp"
#include "support/runtime/scramble.hpp"

namespace weft::profiler {
namespace {

// The samples along one axis: one in each stratum, and the last index if a stratum might miss it.
struct Axis {
  Axis(std::int64_t extent, std::int64_t stratum)
      : extent(extent), stratum(stratum), samples(stratum == 1 ? extent : (extent + stratum - 1) / stratum + 1) {}

  [[nodiscard]] WEFT_DEVICE_FUNCTOR std::int64_t index(std::int64_t sample, std::uint32_t random) const {
    const std::int64_t start = sample * stratum;
    if (start >= extent) return extent - 1;
    return start + random % (extent - start < stratum ? extent - start : stratum);
  }

  std::int64_t extent;
  std::int64_t stratum;
  std::int64_t samples;
};

struct Samples {
  Samples(const support::DenseMatrix& c, std::int64_t stratum_rows, std::int64_t stratum_cols)
      : batches(c.batches), rows(c.rows, stratum_rows), cols(c.cols, stratum_cols) {}

  [[nodiscard]] std::int64_t count() const { return batches * rows.samples * cols.samples; }

  WEFT_DEVICE_FUNCTOR support::Position operator[](std::int64_t i) const {
    const std::uint64_t random = support::random_bits(static_cast<std::uint64_t>(i));
    const std::int64_t sample_row = i / cols.samples;
    return {sample_row / rows.samples, rows.index(sample_row % rows.samples, static_cast<std::uint32_t>(random)),
            cols.index(i % cols.samples, static_cast<std::uint32_t>(random >> 32))};
  }

  std::int64_t batches;
  Axis rows;
  Axis cols;
};

struct ComputeExpected {
  support::Formula formula;
  Samples samples;
  support::Expected* expected;

  WEFT_DEVICE_FUNCTOR void operator()(std::int64_t i) const { expected[i] = evaluate(formula, samples[i]); }
};

struct FindPoison {
  support::DenseMatrix c;
  unsigned long long* first_wrong;

  WEFT_DEVICE_FUNCTOR void operator()(std::int64_t offset) const {
    const double limit = c.element == support::Element::int32 ? largest_integer_sum : INFINITY;
    if (!(fabs(load(c, offset)) < limit)) support::store_if_lower(first_wrong, static_cast<unsigned long long>(offset));
  }
};

struct FindInaccurate {
  support::DenseMatrix c;
  Samples samples;
  const support::Expected* expected;
  double relative;
  double of_a_sum;
  unsigned long long* first_wrong;

  WEFT_DEVICE_FUNCTOR void operator()(std::int64_t i) const {
    const std::int64_t offset = offset_of(c, samples[i]);
    const auto [value, gain, slack] = expected[i];
    if (fabs(load(c, offset) - value) > relative * fabs(value) + gain * of_a_sum + slack) {
      support::store_if_lower(first_wrong, static_cast<unsigned long long>(offset));
    }
  }
};

struct Deviation {
  double value;
  double error;
};

struct FindDeviations {
  support::DenseMatrix c;
  Samples samples;
  const support::Expected* expected;
  Deviation* deviations;

  WEFT_DEVICE_FUNCTOR void operator()(std::int64_t i) const {
    deviations[i] = {expected[i].value, load(c, offset_of(c, samples[i])) - expected[i].value};
  }
};

struct DescribeMismatch {
  support::Formula formula;
  std::int64_t offset;
  Mismatch* mismatch;

  WEFT_DEVICE_FUNCTOR void operator()(std::int64_t /*only*/) const {
    const support::Position at = position_of(formula.c, offset);
    *mismatch = {at.row, at.column, load(formula.c, offset), evaluate(formula, at).value,
                 formula.b.batches > 1 ? batch_of_b(formula, at) : Mismatch::only_batch};
  }
};

}  // namespace

Verifier::Verifier(const support::Formula& formula, Stream stream, double budget) : formula_(formula), stream_(stream) {
  // Larger strata could hide a whole tile.
  constexpr std::int64_t largest_stratum = 32;
  Samples samples(formula.c, 1, 1);
  while (static_cast<double>(samples.count()) * static_cast<double>(formula.b.rows) > budget) {
    if (stratum_rows_ == largest_stratum && stratum_cols_ == largest_stratum) break;
    (stratum_cols_ <= stratum_rows_ ? stratum_cols_ : stratum_rows_) *= 2;
    samples = {formula.c, stratum_rows_, stratum_cols_};
  }
  expected_ = support::DeviceBuffer(static_cast<std::size_t>(samples.count()) * sizeof(support::Expected));
  support::for_each_index(samples.count(), ComputeExpected{formula, samples, expected_.as<support::Expected>()},
                          stream);
}

std::optional<Mismatch> Verifier::first_mismatch(Tolerance tolerance) const {
  constexpr unsigned long long none = ~0ULL;
  const support::DenseMatrix& c = formula_.c;
  const Samples samples(c, stratum_rows_, stratum_cols_);
  auto* first_wrong = first_wrong_.as<unsigned long long>();
  fill_with_nan(first_wrong, sizeof none, stream_);
  support::for_each_index(c.elements(), FindPoison{c, first_wrong}, stream_);
  support::for_each_index(samples.count(),
                          FindInaccurate{c, samples, expected_.as<support::Expected>(), rounding_error(c.element),
                                         summation_error(formula_, tolerance), first_wrong},
                          stream_);
  unsigned long long offset = 0;
  support::copy_to_host(&offset, first_wrong, sizeof offset);
  if (offset == none) return std::nullopt;

  support::for_each_index(1, DescribeMismatch{formula_, static_cast<std::int64_t>(offset), mismatch_.as<Mismatch>()},
                          stream_);
  Mismatch mismatch;
  support::copy_to_host(&mismatch, mismatch_.data(), sizeof mismatch);
  return mismatch;
}

double Verifier::relative_error() const {
  const Samples samples(formula_.c, stratum_rows_, stratum_cols_);
  std::vector<Deviation> deviations(static_cast<std::size_t>(samples.count()));
  const support::DeviceBuffer on_device(deviations.size() * sizeof(Deviation));
  support::for_each_index(
      samples.count(),
      FindDeviations{formula_.c, samples, expected_.as<support::Expected>(), on_device.as<Deviation>()}, stream_);
  support::synchronize(stream_);
  support::copy_to_host(deviations.data(), on_device.data(), on_device.size());
  double values = 0;
  double errors = 0;
  for (const auto& [value, error] : deviations) {
    values += value * value;
    errors += error * error;
  }
  return errors == 0 ? 0 : std::sqrt(errors / values);
}

}  // namespace weft::profiler
