// The 16-bit operands of the matrix instructions, and their values.
#pragma once

#include <cstdint>
#include <type_traits>

#include <weft/core/elements.hpp>
#include <weft/emulator/attributes.hpp>

namespace weft::detail::emulation {

enum class Half : std::uint8_t { bf16, f16 };

template <class T>
inline constexpr Half half_of = std::is_same_v<T, bf16> ? Half::bf16 : Half::f16;

using Four [[gnu::vector_size(16), gnu::may_alias]] = float;

// `count` is a multiple of 4.
WEFT_MODEL_HOT void widen(float* to, const void* from, int count, Half type) {
  using Bits [[gnu::vector_size(16)]] = std::uint32_t;
  using Narrow [[gnu::vector_size(8)]] = std::uint16_t;
  for (int i = 0; i < count; i += 4) {
    Narrow narrow;
    __builtin_memcpy(&narrow, static_cast<const std::uint16_t*>(from) + i, sizeof narrow);
    Bits bits = __builtin_convertvector(narrow, Bits) << 16;
    if (type == Half::f16) {
      const Bits magnitude = (bits & 0x7FFF0000) >> 3;
      const Bits normal = magnitude + ((127 - 15) << 23);
      const auto subnormal = reinterpret_cast<Bits>(reinterpret_cast<Four>(normal + (1 << 23)) - 0x1p-14F);
      const Bits finite = magnitude < 1 << 23 ? subnormal : normal;
      bits = (bits & 0x80000000) | (magnitude >= 31 << 23 ? magnitude | 0x7F800000 : finite);
    }
    __builtin_memcpy(to + i, &bits, sizeof bits);
  }
}

}  // namespace weft::detail::emulation
