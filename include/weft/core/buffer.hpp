// A stretch of global memory whose end the hardware checks.
#pragma once

#include <cstdint>

#include <weft/core/qualifiers.hpp>

namespace weft::detail {

// Offsets into a buffer are 32-bit, so a larger tensor takes a new one for each tile.
inline constexpr std::int64_t max_buffer_bytes = std::int64_t{1} << 31;

// Beyond `bytes`, a load gives zeros and a store does nothing. All lanes of a warp must hold the same buffer.
template <class T>
struct Buffer {
  T* base;
  std::uint32_t bytes;
};

// Where an access goes: beyond every buffer, unless it is valid. That masks it without a branch.
template <class T>
WEFT_HOST_DEVICE constexpr std::uint32_t byte_offset(Buffer<T>, int offset, bool valid) {
  return static_cast<std::uint32_t>(valid ? static_cast<std::uint32_t>(offset) * sizeof(T) : max_buffer_bytes);
}

}  // namespace weft::detail
