// mma.sync, and the conversions between its 16-bit operands and its float accumulators.
#pragma once

#include <cstdint>

#include <weft/arch/types.hpp>
#include <weft/core/elements.hpp>
#include <weft/emulator/mma.hpp>

namespace weft::detail {

template <class T>
void mma_sync(float* d, const Words<16>& a, const Words<8>& b) {
  emulation::mma_sync(d, a.items, b.items, emulation::half_of<T>);
}

template <class T>
std::uint32_t round_pair(float low, float high) {
  return std::uint32_t{T(high).bits} << 16 | T(low).bits;
}

template <class T>
float widen(T value) {
  return static_cast<float>(value);
}

}  // namespace weft::detail
