// The products of the tests' matrices, from the float64 reference in support/. It takes A and B from their values and
// not from their memory, so it shares no addressing with the call that it checks.
#pragma once

#include <gtest/gtest.h>

#include <cstdint>
#include <vector>

#include "test/harness/problem.hpp"

namespace weft::test {

// A * B for each batch of A, row-major and on the host. The extents are (batches, rows, columns). With `offsets`, which
// must rise from 0 to A's rows, each group of rows of the one A meets its own batch of B.
std::vector<double> reference_product(const Values& a, Position a_extents, const Values& b, Position b_extents,
                                      const std::vector<std::int32_t>& offsets);

// An epilogue that gives another answer if it runs twice, or on parts of a sum.
struct Fold {
  WEFT_HOST_DEVICE float operator()(float value) const { return (value < 0 ? -value : value) + 3; }
};

// What a call does beyond the plain product.
struct Fused {
  float added_to_a = 0;
  float added_to_b = 0;
  bool folds = false;
};

// It compares on the device, so C may take gigabytes. C must be exact, unless A or B holds reals.
testing::AssertionResult matches_reference(const AnyMatrix& c, const Problem& problem, const Fused& fused = {});

}  // namespace weft::test
