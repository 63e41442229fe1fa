// The reference takes A and B from their formulas, so it shares no addressing with the call that it checks.
#include "test/support/search.hpp"
#include "test/support/trial.hpp"

namespace weft::test {
namespace {

WEFT_HOST_DEVICE double magnitude(double value) { return value < 0 ? -value : value; }

// A as (K, M) or B as (K, N), so that neighbouring threads read neighbouring floats.
struct Factor {
  Values values;
  std::int64_t width;
  bool transposed;

  WEFT_HOST_DEVICE float operator()(std::int64_t i) const {
    return transposed ? values.at(i % width, i / width) : values.at(i / width, i % width);
  }

  [[nodiscard]] std::shared_ptr<std::byte> tabulated(std::int64_t k) const {
    auto memory = allocate(k * width * std::int64_t{sizeof(float)});
    support::for_each_index(k * width, Tabulate<Factor, float>{*this, reinterpret_cast<float*>(memory.get()), 0},
                            nullptr);
    return memory;
  }
};

struct CheckProduct {
  AnyMatrix c;
  const float* a;  // (K, M)
  const float* b;  // (K, N)
  std::int64_t k;
  Values old_c;
  double alpha;
  double beta;
  bool folds;
  bool exact;

  WEFT_HOST_DEVICE Finding operator()(std::int64_t i) const {
    const AnyMatrix::Index at = c.index(i);
    double sum = 0;
    double sum_of_magnitudes = 0;
    for (std::int64_t step = 0; step < k; ++step) {
      // The product of two 16-bit values is exact in float.
      const double term = a[step * c.rows + at.row] * b[step * c.cols + at.column];
      sum += term;
      sum_of_magnitudes += magnitude(term);
    }
    const double old = beta == 0 ? 0 : beta * old_c.at(at.row, at.column);
    const double scaled = alpha * sum + old;
    const double expected = folds ? Fold{}(static_cast<float>(scaled)) : scaled;
    const float found = c.get(at);
    if (exact) return {found != c.rounded(static_cast<float>(expected)), found, expected};

    // The matrix units truncate, so each of their steps may lose more than a rounding would.
    const double steps = static_cast<double>(k) / 8 + 8;
    const double slack = steps * 0x1p-23 * (magnitude(alpha) * sum_of_magnitudes + magnitude(old));
    const bool close = found >= c.rounded(static_cast<float>(expected - slack)) &&
                       found <= c.rounded(static_cast<float>(expected + slack));
    return {!close, found, expected};
  }
};

}  // namespace

testing::AssertionResult matches_reference(const AnyMatrix& c, const Problem& problem, const Fused& fused) {
  const std::int64_t k = problem.options.alpha == 0 ? 0 : problem.k;
  const auto a = Factor{problem.a.plus(fused.added_to_a), problem.m, true}.tabulated(k);
  const auto b = Factor{problem.b.plus(fused.added_to_b), problem.n, false}.tabulated(k);
  const bool exact = problem.a.kind != Values::Kind::reals && problem.b.kind != Values::Kind::reals;
  return no_element_wrong(
      c, CheckProduct{c, reinterpret_cast<const float*>(a.get()), reinterpret_cast<const float*>(b.get()), k, problem.c,
                      problem.options.alpha, problem.options.beta, fused.folds, exact});
}

}  // namespace weft::test
