// How wgmma is told where an operand lies in shared memory.
#pragma once

#include <cstdint>

#include <weft/arch/arch.hpp>

namespace weft::detail {

// The operand is made of panels, whose contiguous dimension is PanelBytes long. They are swizzled as TMA writes them.
template <int PanelBytes, int PanelStrideBytes, bool Transposed>
class MatrixDescriptor {
 public:
  static constexpr bool transposed = Transposed;

  MatrixDescriptor() = default;
  WEFT_DEVICE explicit MatrixDescriptor(const void* start)
      : low_((shared_address(start) & 0x3FFFF) >> 4 | leading_bytes >> 4 << 16) {}

  WEFT_DEVICE MatrixDescriptor advanced(int bytes) const {
    MatrixDescriptor result = *this;
    result.low_ += static_cast<std::uint32_t>(bytes) >> 4;
    return result;
  }

  WEFT_DEVICE std::uint64_t bits() const { return swizzle << 62 | std::uint64_t{stride_bytes >> 4} << 32 | low_; }

 private:
  static constexpr std::uint64_t swizzle = PanelBytes == 128 ? 1 : PanelBytes == 64 ? 2 : PanelBytes == 32 ? 3 : 0;

  // One field steps over eight of the outer dimension and the other over a panel. Transposed operands with no swizzle
  // swap the two.
  static constexpr bool swaps_fields = Transposed && swizzle == 0;
  static constexpr std::uint32_t leading_bytes = swaps_fields ? 8 * PanelBytes : PanelStrideBytes;
  static constexpr std::uint32_t stride_bytes = swaps_fields ? PanelStrideBytes : 8 * PanelBytes;

  std::uint32_t low_ = 0;
};

}  // namespace weft::detail
