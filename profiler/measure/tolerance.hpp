// How far a right result may lie from the float64 reference.
#pragma once

#include "profiler/measure/checker.hpp"
#include "profiler/workload/formula.hpp"

namespace weft::profiler {

// Relative: half a unit in the last place.
double rounding_error(catalog::Element element);

// Absolute, for one element of A * B, before alpha and the epilogue.
double summation_error(const Formula& formula, Tolerance tolerance);

}  // namespace weft::profiler
