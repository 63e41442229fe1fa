// What users store beside a packed B. docs/formats.md gives the format.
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

namespace detail {

// The fields of a quantised B's `element`, each by its lowest bit. The type of the scales lies below them.
struct QuantisedElement {
  static constexpr std::uint32_t codes = 1 << 8;
  static constexpr std::uint32_t zero_points = 1 << 16;
  static constexpr std::uint32_t reordered = 1 << 17;

  // The lowest field that has one of these bits.
  static constexpr const char* first_field(std::uint32_t bits) {
    if (bits % codes != 0) return "the type of its scales";
    if (bits % zero_points != 0) return "Quantisation::codes";
    return bits % reordered != 0 ? "Quantisation::zero_points" : "Quantisation::reordered";
  }
};

}  // namespace detail
}  // namespace weft
