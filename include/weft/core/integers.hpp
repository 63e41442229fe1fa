// Integers that carry what the compiler knows about them, and the arithmetic that tiling needs.
#pragma once

#include <cstdint>
#include <type_traits>

#include <weft/core/qualifiers.hpp>

namespace weft {

// An integer known at compile time.
template <int N>
struct Constant {
  static constexpr int value = N;
  WEFT_HOST_DEVICE constexpr operator int() const { return N; }
};

template <int A, int B>
WEFT_HOST_DEVICE constexpr Constant<A + B> operator+(Constant<A>, Constant<B>) {
  return {};
}

// A run-time integer that its maker promises to be a multiple of Factor. Vector widths are derived from such promises.
template <int Factor>
struct Multiple {
  std::int64_t value;
  WEFT_HOST_DEVICE constexpr operator std::int64_t() const { return value; }
};

namespace detail {

template <class T>
inline constexpr bool is_constant = false;
template <int N>
inline constexpr bool is_constant<Constant<N>> = true;

// A number that every value of T is a multiple of. It is 0 for the constant 0, which suits gcd.
template <class T>
inline constexpr int known_factor = 1;
template <int N>
inline constexpr int known_factor<Constant<N>> = N < 0 ? -N : N;
template <int Factor>
inline constexpr int known_factor<Multiple<Factor>> = Factor;

// A product that keeps what is known about its factors.
template <class... Factors>
WEFT_HOST_DEVICE constexpr auto product(Factors... factors) {
  if constexpr ((... && is_constant<Factors>)) {
    return Constant<(1 * ... * Factors::value)>{};
  } else {
    return Multiple<(... * known_factor<Factors>)>{(... * static_cast<std::int64_t>(factors))};
  }
}

template <class T>
WEFT_HOST_DEVICE constexpr T min(T a, T b) {
  return b < a ? b : a;
}

template <class T>
WEFT_HOST_DEVICE constexpr T max(T a, T b) {
  return a < b ? b : a;
}

// a && b without the branch.
WEFT_HOST_DEVICE constexpr bool both(bool a, bool b) { return (static_cast<int>(a) & static_cast<int>(b)) != 0; }

// Integers wrap, as the matrix units' accumulators do.
template <class T>
WEFT_HOST_DEVICE constexpr T plus(T a, T b) {
  using Wrapping = std::conditional_t<std::is_integral_v<T>, unsigned, T>;
  return static_cast<T>(static_cast<Wrapping>(a) + static_cast<Wrapping>(b));
}

template <class T>
WEFT_HOST_DEVICE constexpr T times(T a, T b) {
  using Wrapping = std::conditional_t<std::is_integral_v<T>, unsigned, T>;
  return static_cast<T>(static_cast<Wrapping>(a) * static_cast<Wrapping>(b));
}

WEFT_HOST_DEVICE constexpr int gcd(int a, int b) {
  while (b != 0) {
    const int remainder = a % b;
    a = b;
    b = remainder;
  }
  return a;
}

// For a >= 0 and b > 0. It cannot overflow.
template <class A, class B>
WEFT_HOST_DEVICE constexpr auto ceil_div(A a, B b) {
  if constexpr (is_constant<A> && is_constant<B>) {
    return Constant<(A::value + B::value - 1) / B::value>{};
  } else {
    return a / b + (a % b != 0 ? 1 : 0);
  }
}

template <class A, class B>
WEFT_HOST_DEVICE constexpr auto round_up(A a, B b) {
  return ceil_div(a, b) * b;
}

// Divides integers that are not negative by a run-time value, with a multiplication and a shift. Making one is slow:
// do it on the host, or outside the loop.
template <class Integer>
class BasicDivisor {
  using Unsigned = std::make_unsigned_t<Integer>;
  using Wide = std::conditional_t<sizeof(Integer) == 8, __uint128_t, std::uint64_t>;
  static constexpr int bits = 8 * sizeof(Integer);

 public:
  BasicDivisor() = default;

  // An empty dimension is never indexed, so 0 is taken as 1.
  WEFT_HOST_DEVICE constexpr explicit BasicDivisor(Integer value) : value_(max<Integer>(value, 1)) {
    while ((Unsigned{1} << shift_) < static_cast<Unsigned>(value_)) ++shift_;
    multiplier_ = static_cast<Unsigned>((Wide{1} << (bits - 1 + shift_)) / static_cast<Wide>(value_)) + 1;
  }

  WEFT_HOST_DEVICE constexpr operator Integer() const { return value_; }

  WEFT_HOST_DEVICE constexpr Integer divide(Integer n) const {
    const Wide product = static_cast<Wide>(multiplier_) * (static_cast<Unsigned>(n) << 1);
    return static_cast<Integer>(static_cast<Unsigned>(product >> bits) >> shift_);
  }

 private:
  Integer value_ = 1;
  Unsigned multiplier_ = (Unsigned{1} << (bits - 1)) + 1;
  int shift_ = 0;
};

using Divisor = BasicDivisor<std::int64_t>;

template <class Index>
struct Division {
  Index quotient;
  Index remainder;
};

template <class Index, class Integer>
WEFT_HOST_DEVICE constexpr Division<Index> divide(Index n, const BasicDivisor<Integer>& divisor) {
  const Integer quotient = divisor.divide(n);
  return {static_cast<Index>(quotient), static_cast<Index>(n - quotient * divisor)};
}

// Unsigned, so that a power of two costs one shift and one mask.
template <class Index, int N>
WEFT_HOST_DEVICE constexpr Division<Index> divide(Index n, Constant<N>) {
  using Unsigned = std::make_unsigned_t<Index>;
  return {static_cast<Index>(static_cast<Unsigned>(n) / N), static_cast<Index>(static_cast<Unsigned>(n) % N)};
}

}  // namespace detail
}  // namespace weft
