// The element types. Those of 8 bits are in float8.hpp. Conversions round to nearest, ties to even.
#pragma once

#include <cstdint>
#include <type_traits>

#include <weft/core/bits.hpp>
#include <weft/core/float8.hpp>
#include <weft/core/qualifiers.hpp>

// The vendors' types are only named here: their headers would double the time to compile.
// NOLINTBEGIN(bugprone-reserved-identifier,readability-identifier-naming)
struct __half;
struct __nv_bfloat16;
struct __nv_fp8_e4m3;
struct __nv_fp8_e5m2;
struct __nv_fp8_e8m0;
// NOLINTEND(bugprone-reserved-identifier,readability-identifier-naming)

namespace weft {

struct bf16 {  // NOLINT(readability-identifier-naming)
  std::uint16_t bits;

  bf16() = default;
  WEFT_HOST_DEVICE constexpr explicit bf16(float value) : bits(narrow(detail::bit_cast<std::uint32_t>(value))) {}
  WEFT_HOST_DEVICE constexpr operator float() const { return detail::bit_cast<float>(std::uint32_t{bits} << 16); }

 private:
  WEFT_HOST_DEVICE static constexpr std::uint16_t narrow(std::uint32_t single) {
    const bool is_nan = (single & 0x7FFFFFFF) > 0x7F800000;
    return static_cast<std::uint16_t>(is_nan ? 0x7FFF : detail::shift_rounding(single, 16));
  }
};

struct f16 {  // NOLINT(readability-identifier-naming)
  std::uint16_t bits;

  f16() = default;
  WEFT_HOST_DEVICE constexpr explicit f16(float value) : bits(narrow(detail::bit_cast<std::uint32_t>(value))) {}

  WEFT_HOST_DEVICE constexpr operator float() const {
    const std::uint32_t sign = (bits & 0x8000U) << 16;
    const std::uint32_t magnitude = bits & 0x7FFFU;
    if (magnitude >= 0x7C00) return detail::bit_cast<float>(sign | 0x7F800000 | magnitude << 13);
    if (magnitude >= 0x0400) return detail::bit_cast<float>(sign | ((magnitude << 13) + bias_gap));
    return detail::bit_cast<float>(sign | detail::bit_cast<std::uint32_t>(static_cast<float>(magnitude) * 0x1p-24F));
  }

 private:
  // The difference of the two formats' exponent biases, in a float's exponent field.
  static constexpr std::uint32_t bias_gap = (127U - 15U) << 23;

  WEFT_HOST_DEVICE static constexpr std::uint16_t narrow(std::uint32_t single) {
    const std::uint32_t magnitude = single & 0x7FFFFFFF;
    if (magnitude > 0x7F800000) return 0x7FFF;
    const std::uint32_t exponent = magnitude >> 23;
    std::uint32_t half = 0;
    if (exponent >= 127 + 16) {
      half = 0x7C00;
    } else if (exponent >= 127 - 14) {
      half = detail::shift_rounding(magnitude - bias_gap, 13);
    } else if (exponent >= 127 - 25) {
      half = detail::shift_rounding((magnitude & 0x7FFFFF) | 0x800000, 126 - exponent);
    }
    return static_cast<std::uint16_t>(((single >> 16) & 0x8000) | half);
  }
};

namespace detail {

template <class T>
struct ElementOf {
  using Type = T;
};
template <>
struct ElementOf<__half> {
  using Type = f16;
};
template <>
struct ElementOf<__nv_bfloat16> {
  using Type = bf16;
};
template <>
struct ElementOf<__nv_fp8_e4m3> {
  using Type = e4m3;
};
template <>
struct ElementOf<__nv_fp8_e5m2> {
  using Type = e5m2;
};
template <>
struct ElementOf<__nv_fp8_e8m0> {
  using Type = e8m0;
};
template <class T>
struct ElementOf<const T> {
  using Type = const typename ElementOf<T>::Type;
};

// Weft's name for T, which may be a vendor's type. It keeps const.
template <class T>
using Element = typename ElementOf<T>::Type;

template <class T>
inline constexpr bool is_half = std::is_same_v<T, bf16> || std::is_same_v<T, f16>;

// The floating-point type in which Weft computes with elements of T.
template <class T>
using RealOf = std::conditional_t<std::is_same_v<std::remove_const_t<T>, double>, double, float>;

// What an epilogue's functor gets, for a C of T.
template <class T>
using NumberOf = std::conditional_t<std::is_same_v<T, std::int32_t>, std::int32_t, RealOf<T>>;

// What a matrix instruction adds products of T in.
template <class T>
using AccumulatorOf = std::conditional_t<std::is_same_v<T, std::int8_t>, std::int32_t, RealOf<T>>;

template <class T>
inline constexpr int bytes_of = static_cast<int>(sizeof(T));

}  // namespace detail
}  // namespace weft
