// mma.sync, and the conversions between its operands and floats.
#pragma once

#include <cstdint>

#include <weft/arch/matrix_rules.hpp>
#include <weft/arch/types.hpp>
#include <weft/core/elements.hpp>
#include <weft/emulator/doubles.hpp>
#include <weft/emulator/mma.hpp>

namespace weft::detail {

template <class T, class U = T>
void mma_sync(AccumulatorOf<T>* d, const Words<16>& a, const Words<8>& b) {
  check_mma<T, U>();
  emulation::require(!is_fp8<T> || capabilities_of(Target::WEFT_EMULATE).fp8, "an mma.sync of fp8 needs sm89 or later");
  emulation::mma_sync(reinterpret_cast<float*>(d), a.items, b.items, &emulation::add_product<T, U>);
}

inline void mma_sync_of_doubles(double* d, const Array<double, 4>& a, const Array<double, 2>& b) {
  emulation::mma_sync_of_doubles(d, a.items, b.items);
}

template <class T>
std::uint32_t round_pair(float low, float high) {
  return std::uint32_t{T(high).bits} << 8 * sizeof(T) | T(low).bits;
}

template <class T>
float widen(T value) {
  return static_cast<float>(value);
}

}  // namespace weft::detail
