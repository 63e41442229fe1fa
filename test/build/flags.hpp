// Calls that were compiled with some architecture flags. One program may link several sets of them.
#pragma once

#include <cstdint>
#include <vector>

#include <weft/core/elements.hpp>
#include <weft/core/interface/status.hpp>

namespace weft::test {

// c[m, n] = a[m, k] * transpose(b[n, k]), all row-major and on the device.
struct Product {
  const bf16* a;
  const bf16* b;
  float* c;
  std::int64_t m;
  std::int64_t n;
  std::int64_t k;
};

struct CompiledCall {
  const char* name;
  Status (*run)(const Product&);
  // The flags give this call code for an H100, so that has no reason to refuse.
  bool built_for_hopper;
};

std::vector<CompiledCall>& compiled_calls();

}  // namespace weft::test
