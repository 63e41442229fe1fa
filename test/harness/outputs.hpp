// Checks what an epilogue writes beside C.
#pragma once

#include <vector>

#include "test/harness/gemm_case.hpp"

namespace weft::test {

struct ExpectedOutput {
  const GuardedMatrix& matrix;
  Generator values;
  double tolerance = 0;
};

// After each of these launchers, the outputs must hold their values or, if the call was refused, what they held.
std::vector<Launcher> writing(std::vector<Launcher> launchers, const std::vector<ExpectedOutput>& outputs);

}  // namespace weft::test
