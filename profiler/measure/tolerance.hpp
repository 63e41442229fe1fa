// How far a right result may lie from the float64 reference.
#pragma once

#include "profiler/measure/checker.hpp"
#include "support/reference/formula.hpp"

namespace weft::profiler {

// Relative: half a unit in the last place.
double rounding_error(support::Element element);

// Absolute, for one element of A * B, before alpha and the epilogue.
double summation_error(const support::Formula& formula, Tolerance tolerance);

}  // namespace weft::profiler
