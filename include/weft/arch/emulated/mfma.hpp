// MFMA.
#pragma once

#include <cstdint>
#include <type_traits>

#include <weft/arch/matrix_rules.hpp>
#include <weft/arch/types.hpp>
#include <weft/emulator/doubles.hpp>
#include <weft/emulator/mfma.hpp>

namespace weft::detail {

template <class T, int Size, class U = T, int Count>
void mfma(AccumulatorOf<T>* d, const Array<std::uint32_t, Count>& a, const Array<std::uint32_t, Count>& b) {
  check_mfma<T, U, Size, Count>();
  if constexpr (std::is_same_v<T, double>) {
    emulation::mfma_of_doubles(d, bit_cast<double>(a), bit_cast<double>(b));
  } else {
    emulation::mfma<T, U, Size, 4 * Count / bytes_of<T>>(d, a.items, b.items);
  }
}

// The order of instructions changes only their speed.
template <int Mfmas, int GlobalLoads, int SharedStores, int SharedLoads>
void interleave_with_mfmas() {}

inline void keep_stores_after_loads() {}

}  // namespace weft::detail
