#pragma once

#include "support/reference/formula.hpp"
#include "support/runtime/device.hpp"

namespace weft::profiler {

// Draws the formula's scales and zero points, finds the codes nearest to its B, and leaves in B what those stand for.
void quantise(const support::Formula& formula, const Quantisation& quantisation, Stream stream);

// The same for a matrix of bf16 and its codes of fp8, if it has any. A scale, if there are any, is for `height` rows of
// 128 columns, and is a power of two, so that bf16 holds what the codes stand for.
void quantise_blocks(const support::DenseMatrix& matrix, const support::DenseMatrix& codes,
                     const support::DenseMatrix& scales, int height, Stream stream);

}  // namespace weft::profiler
