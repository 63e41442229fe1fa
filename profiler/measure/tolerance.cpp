#include "profiler/measure/tolerance.hpp"

#include <algorithm>
#include <cmath>

#include "profiler/workload/workload.hpp"

namespace weft::profiler {
namespace {

using support::Element;

// The errors below are in units of a typical sum, which is sqrt(k) for standard normal inputs.

// Tensor cores truncate partial sums, so their errors add up and do not cancel.
double float_error(double k) { return (k + 64) * 0x1p-23; }

// Truncating both factors to 10 bits shrinks every product. A short sum may hold one product far above the typical.
double tf32_error(double k) { return (8 + 64 / std::sqrt(k)) * 0x1p-10; }

// Over a run of K, wgmma cuts each product to about 14 bits of the running sum, and that sum once for each instruction.
double fp8_error(double run) { return (16 * std::sqrt(run) + run / 8 + 32) * 0x1p-13; }

// For each unit of a weight's largest relative error.
double rounded_weights_error(double k) { return 3 + 16 / std::sqrt(k); }

}  // namespace

double rounding_error(Element element) {
  if (element == Element::int32) return 0;
  if (element == Element::f64) return 0x1p-53;
  if (element == Element::bf16) return 0x1p-8;
  return element == Element::f16 ? 0x1p-11 : 0x1p-24;
}

double summation_error(const support::Formula& formula, Tolerance tolerance) {
  if (formula.c.element == Element::int32) return 0;
  const Element input = formula.a.element;
  const auto k = static_cast<double>(formula.b.rows);
  if (input == Element::f64) return (k + 64) * 0x1p-51 * std::sqrt(k);  // The reference rounds too.
  double error = float_error(k);
  if (is_fp8(input)) error += fp8_error(formula.fast_math ? k : std::min(k, 128.0));
  const bool rounds_weights = formula.a_codes.rows > 0 && formula.fast_math && !formula.has_block_scales();
  if (formula.a_codes.rows > 0) error += fp8_error(rounds_weights ? k : std::min(k, 128.0));
  if (rounds_weights) error += rounded_weights_error(k) * 0x1p-4;
  if (input == Element::f32 && formula.fast_math) error += tf32_error(k);
  // The reference's B is rounded after scaling, and that of an instance which scales its sums is not.
  if (formula.quantisation) error += rounded_weights_error(k) * rounding_error(input);
  if (tolerance == Tolerance::loose) error += 0.1;
  return error * std::sqrt(k) * standard_deviation(input) * standard_deviation(input);
}

}  // namespace weft::profiler
