#pragma once

#include "support/reference/formula.hpp"
#include "support/runtime/device.hpp"

namespace weft::profiler {

// Draws the formula's scales and zero points, finds the codes nearest to its B, and leaves in B what those stand for.
void quantise(const support::Formula& formula, const Quantisation& quantisation, Stream stream);

}  // namespace weft::profiler
