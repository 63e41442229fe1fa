#include "test/harness/products.hpp"

#include <cmath>
#include <memory>

#include "support/reference/reference.hpp"
#include "test/harness/search.hpp"

namespace weft::test {
namespace {

// A and B as floats, which hold every input type exactly. They lie so that neighbouring threads read neighbouring ones.
class Factors {
 public:
  Factors(const Values& a, Position a_extents, const Values& b, Position b_extents)
      : formula_{.a = as_floats(a, a_extents, Storage::col), .b = as_floats(b, b_extents, Storage::row)} {}

  [[nodiscard]] const support::Formula& formula() const { return formula_; }

 private:
  support::DenseMatrix as_floats(const Values& values, Position extents, Storage storage) {
    support::DenseMatrix matrix{nullptr, Element::f32, storage, extents.row, extents.column, extents.batch};
    matrix.data = memory_.emplace_back(allocate_scratch(static_cast<std::int64_t>(matrix.bytes()))).get();
    fill(any_matrix(matrix), values);
    return matrix;
  }

  std::vector<std::shared_ptr<std::byte>> memory_;
  support::Formula formula_;
};

struct ElementOfProduct {
  support::Formula formula;

  WEFT_DEVICE_FUNCTOR double operator()(std::int64_t i) const {
    return support::dot_product(formula, support::position_of(formula.c, i)).value;
  }
};

WEFT_HOST_DEVICE float rounded(Element element, double exact) {
  const auto value = static_cast<float>(exact);
  if (element == Element::bf16) return bf16(value);
  return element == Element::f16 ? static_cast<float>(f16(value)) : value;
}

struct CheckProduct {
  AnyMatrix c;
  support::Formula formula;
  Values old_c;
  double alpha;
  double beta;
  bool folds;
  bool exact;

  WEFT_DEVICE_FUNCTOR Finding operator()(std::int64_t i) const {
    const Position at = c.position(i);
    const support::DotProduct sum = support::dot_product(formula, at);
    const double old = beta == 0 ? 0 : beta * old_c.at(at);
    const double scaled = alpha * sum.value + old;
    const double expected = folds ? Fold{}(static_cast<float>(scaled)) : scaled;
    const double found = c.get(at);
    if (exact) return {found != rounded(c.element, expected), found, expected};

    // The matrix units truncate, so each of their steps may lose more than a rounding would.
    const double steps = static_cast<double>(formula.b.rows) / 8 + 8;
    const double slack = steps * 0x1p-23 * (fabs(alpha) * sum.magnitude + fabs(old));
    const bool close = found >= rounded(c.element, expected - slack) && found <= rounded(c.element, expected + slack);
    return {!close, found, expected};
  }
};

}  // namespace

std::vector<double> reference_product(const Values& a, Position a_extents, const Values& b, Position b_extents,
                                      const std::vector<std::int32_t>& offsets) {
  const Factors factors(a, a_extents, b, b_extents);
  const Table offsets_on_device(Element::int32, {1, 1, std::ssize(offsets)},
                                [&](const Position& at) { return offsets[static_cast<std::size_t>(at.column)]; });
  support::Formula formula = factors.formula();
  formula.c = {nullptr, Element::f32, Storage::row, a_extents.row, b_extents.column, a_extents.batch};
  formula.offsets = offsets_on_device.values().table;
  return evaluate<double>(ElementOfProduct{formula}, 0, formula.c.elements());
}

testing::AssertionResult matches_reference(const AnyMatrix& c, const Problem& problem, const Fused& fused) {
  const std::int64_t k = problem.options.alpha == 0 ? 0 : problem.k;
  const Factors factors(problem.a.plus(fused.added_to_a), {1, problem.m, k}, problem.b.plus(fused.added_to_b),
                        {1, k, problem.n});
  const bool exact = problem.a.kind != Values::Kind::reals && problem.b.kind != Values::Kind::reals;
  return no_element_wrong(c, CheckProduct{.c = c,
                                          .formula = factors.formula(),
                                          .old_c = problem.c,
                                          .alpha = problem.options.alpha,
                                          .beta = problem.options.beta,
                                          .folds = fused.folds,
                                          .exact = exact});
}

}  // namespace weft::test
