// What users store beside a packed B. docs/architecture.md gives the format.
#pragma once

#include <cstdint>

namespace weft {

// Describes a packed buffer. It is 32 bytes with no padding, so it can be stored as it is.
struct PackedRecord {
  std::uint32_t version = 0;
  std::uint32_t family = 0;      // 1: NVIDIA, from sm80 on; 2: AMD CDNA
  std::uint32_t element = 0;     // 1: bf16, 2: f16, 3: float, 4: int8, 5: e4m3, 6: e5m2, 7 and 8: their FNUZ forms
  std::uint32_t group_size = 0;  // of a quantised B, whose `element` also tells its codes
  std::int64_t rows = 0;         // K
  std::int64_t cols = 0;         // N

  friend bool operator==(const PackedRecord&, const PackedRecord&) = default;
};

}  // namespace weft
