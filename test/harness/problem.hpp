// One plain GEMM, with its values and where its matrices lie.
#pragma once

#include <cstdint>

#include <weft/device/call/options.hpp>

#include "test/harness/matrix.hpp"

namespace weft::test {

struct Problem {
  std::int64_t m = 0;
  std::int64_t n = 0;
  std::int64_t k = 0;
  Values a = integers(1);
  Values b = integers(2);
  Values c = nans();
  Options options{};
  Spacing a_spacing{};
  Spacing b_spacing{};  // before packing, if B is packed
  Spacing c_spacing{};
  Storage packed_from = Storage::col;
};

}  // namespace weft::test
