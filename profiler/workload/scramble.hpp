#pragma once

#include <cstdint>

#include <weft/core/qualifiers.hpp>

namespace weft::profiler {

// The SplitMix64 generator's output for one state.
WEFT_HOST_DEVICE std::uint64_t scramble(std::uint64_t state) {
  std::uint64_t bits = (state + 1) * 0x9E3779B97F4A7C15;
  bits = (bits ^ (bits >> 30)) * 0xBF58476D1CE4E5B9;
  bits = (bits ^ (bits >> 27)) * 0x94D049BB133111EB;
  return bits ^ (bits >> 31);
}

}  // namespace weft::profiler
