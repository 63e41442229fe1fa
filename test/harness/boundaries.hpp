// The floats at which a conversion to 8 bits could go wrong.
#pragma once

#include <cstdint>
#include <vector>

#include <weft/core/elements.hpp>

namespace weft::test {

// Every f16, and every bf16 with the floats on each side of it. Each tie between two fp8 values is a bf16.
inline std::vector<float> float8_boundaries() {
  std::vector<float> values;
  for (std::uint32_t bits = 0; bits < 1 << 16; ++bits) {
    values.push_back(detail::bit_cast<f16>(static_cast<std::uint16_t>(bits)));
    for (const std::uint32_t step : {-1U, 0U, 1U}) values.push_back(detail::bit_cast<float>((bits << 16) + step));
  }
  return values;
}

}  // namespace weft::test
