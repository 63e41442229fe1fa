// What the matrix instructions take. Every back end checks the same rules. T is A's type, and U is B's.
#pragma once

#include <cstdint>
#include <type_traits>

#include <weft/core/elements.hpp>

namespace weft::detail {

template <class T>
inline constexpr bool is_int8 = std::is_same_v<T, std::int8_t>;

// Only AMD has the FNUZ types.
template <class T, class U, bool Amd>
inline constexpr bool can_multiply =
    is_fp8<T> ? is_fp8<U> && is_fnuz<T> == is_fnuz<U> && (Amd || !is_fnuz<T>)
              : std::is_same_v<T, U> && (is_half<T> || is_int8<T> || std::is_same_v<T, RealOf<T>>);

template <class T, class U>
WEFT_HOST_DEVICE constexpr void check_mma() {
  static_assert(
      can_multiply<T, U, false>,
      "NVIDIA's matrix instructions take two of bf16, f16, float, double or int8, or any mix of e4m3 and e5m2");
}

template <class T, class U, int Width, bool Transposed>
WEFT_HOST_DEVICE constexpr void check_wgmma() {
  check_mma<T, U>();
  static_assert(Width % 8 == 0 && Width <= 256, "a wgmma's width must be a multiple of 8, up to 256");
  static_assert(!is_int8<T> || Width <= 32 || Width % 16 == 0,
                "an int8 wgmma's width must be 8, 24 or a multiple of 16");
  static_assert(is_half<T> || !Transposed, "wgmma transposes only 16-bit types: others must be contiguous along K");
}

// The words of each operand that a lane gives to one MFMA, and to one of gfx950's deeper ones.
template <class T>
inline constexpr int usual_mfma_words = bytes_of<T> == 4 ? 1 : 2;
template <class T>
inline constexpr int deep_mfma_words = bytes_of<T> > 2 || is_fnuz<T> ? usual_mfma_words<T>
                                       : is_fp8<T>                   ? 8
                                                                     : 4;

template <class T, class U, int Size, int OperandWords>
WEFT_HOST_DEVICE constexpr void check_mfma() {
  static_assert(can_multiply<T, U, true>,
                "MFMA takes two of bf16, f16, float, double or int8, or any mix of one encoding's fp8 types");
  static_assert(Size == 16 || (Size == 32 && bytes_of<T> < 8));
  static_assert(OperandWords == usual_mfma_words<T> ||
                (OperandWords == deep_mfma_words<T> && (!is_fp8<T> || Size == 16)));
}

}  // namespace weft::detail
