// AMD's element types, and conversions between them and the float accumulators.
#pragma once

#include <hip/hip_runtime.h>

#include <cstdint>
#include <type_traits>

#include <weft/core/elements.hpp>

// NOLINTBEGIN(bugprone-reserved-identifier,readability-identifier-naming)
struct hip_bfloat16;
struct __hip_bfloat16;
struct __hip_fp8_e4m3;
struct __hip_fp8_e5m2;
struct __hip_fp8_e4m3_fnuz;
struct __hip_fp8_e5m2_fnuz;
// NOLINTEND(bugprone-reserved-identifier,readability-identifier-naming)

namespace weft::detail {

template <>
struct ElementOf<hip_bfloat16> {
  using Type = bf16;
};
template <>
struct ElementOf<__hip_bfloat16> {
  using Type = bf16;
};
template <>
struct ElementOf<__hip_fp8_e4m3> {
  using Type = e4m3;
};
template <>
struct ElementOf<__hip_fp8_e5m2> {
  using Type = e5m2;
};
template <>
struct ElementOf<__hip_fp8_e4m3_fnuz> {
  using Type = e4m3_fnuz;
};
template <>
struct ElementOf<__hip_fp8_e5m2_fnuz> {
  using Type = e5m2_fnuz;
};

template <class T, int Size>
using Vector __attribute__((ext_vector_type(Size))) = T;

template <class T>
WEFT_DEVICE std::uint32_t round_pair(float low, float high) {
  if constexpr (std::is_same_v<T, f16>) {
    return bit_cast<std::uint32_t>(Vector<_Float16, 2>{static_cast<_Float16>(low), static_cast<_Float16>(high)});
#if defined(__gfx950__)
  } else if constexpr (std::is_same_v<T, bf16>) {
    return bit_cast<std::uint32_t>(__builtin_convertvector(Vector<float, 2>{low, high}, Vector<__bf16, 2>));
#endif
  } else {
    return std::uint32_t{T(high).bits} << 8 * sizeof(T) | T(low).bits;
  }
}

template <class T>
WEFT_DEVICE float widen(T value) {
  if constexpr (std::is_same_v<T, f16>) {
    return bit_cast<_Float16>(value);
  } else {
    return static_cast<float>(value);
  }
}

}  // namespace weft::detail
