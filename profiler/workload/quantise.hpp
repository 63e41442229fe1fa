#pragma once

#include "instances/device.hpp"
#include "profiler/workload/formula.hpp"

namespace weft::profiler {

// Draws the formula's scales and zero points, finds the codes nearest to its B, and leaves in B what those stand for.
void quantise(const Formula& formula, const Quantisation& quantisation, Stream stream);

}  // namespace weft::profiler
