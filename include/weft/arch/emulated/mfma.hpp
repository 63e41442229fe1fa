// MFMA.
#pragma once

#include <cstdint>
#include <type_traits>

#include <weft/arch/types.hpp>
#include <weft/emulator/mfma.hpp>

namespace weft::detail {

template <class T, int Size, int Count>
void mfma(float* d, const Array<std::uint32_t, Count>& a, const Array<std::uint32_t, Count>& b) {
  static_assert((Size == 16 || Size == 32) && Count == (std::is_same_v<T, float> ? 1 : 2));
  emulation::mfma<T, Size>(d, a.items, b.items);
}

// The order of instructions changes only their speed.
template <int Mfmas, int GlobalLoads, int SharedStores, int SharedLoads>
void interleave_with_mfmas() {}

}  // namespace weft::detail
