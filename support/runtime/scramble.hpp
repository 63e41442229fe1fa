// Random bits that are the same on every machine, in host and device code alike.
#pragma once

#include <cstdint>

#include <weft/core/qualifiers.hpp>

namespace weft::support {

// The step between two states of the SplitMix64 generator.
inline constexpr std::uint64_t splitmix_step = 0x9E3779B97F4A7C15;

// SplitMix64's output function.
WEFT_HOST_DEVICE constexpr std::uint64_t scramble(std::uint64_t bits) {
  bits = (bits ^ bits >> 30) * 0xBF58476D1CE4E5B9;
  bits = (bits ^ bits >> 27) * 0x94D049BB133111EB;
  return bits ^ bits >> 31;
}

// Output number `index` of that generator.
WEFT_HOST_DEVICE constexpr std::uint64_t random_bits(std::uint64_t index) {
  return scramble((index + 1) * splitmix_step);
}

}  // namespace weft::support
