// MFMA.
#pragma once

#include <cstdint>

#include <weft/arch/matrix_rules.hpp>
#include <weft/arch/types.hpp>
#include <weft/emulator/mfma.hpp>

namespace weft::detail {

template <class T, int Size, class U = T, int Count>
void mfma(AccumulatorOf<T>* d, const Array<std::uint32_t, Count>& a, const Array<std::uint32_t, Count>& b) {
  check_mfma<T, U, Size, Count>();
  emulation::mfma<T, U, Size>(d, a.items, b.items);
}

// The order of instructions changes only their speed.
template <int Mfmas, int GlobalLoads, int SharedStores, int SharedLoads>
void interleave_with_mfmas() {}

inline void keep_stores_after_loads() {}

}  // namespace weft::detail
