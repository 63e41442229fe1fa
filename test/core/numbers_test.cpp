// The element types, and integer arithmetic.
#include <gtest/gtest.h>

#include <algorithm>
#include <cmath>
#include <cstdint>
#include <limits>
#include <type_traits>
#include <vector>

#include <weft/core/elements.hpp>
#include <weft/core/integers.hpp>

#include "test/harness/boundaries.hpp"
#include "test/harness/random.hpp"

namespace weft {
namespace {

constexpr float infinity = std::numeric_limits<float>::infinity();
constexpr unsigned sign_bit = 0x8000;

// A format, from its definition.
template <class T, int FractionBits>
struct Format {
  static constexpr unsigned infinity_bits = 0x7FFF >> FractionBits << FractionBits;

  // For the bits of infinity this gives the next power of two, which is what rounding takes them for.
  static double magnitude(unsigned bits) {
    constexpr int bias = (1 << (14 - FractionBits)) - 1;
    const int exponent = static_cast<int>(bits >> FractionBits);
    const unsigned significand = bits % (1U << FractionBits) + (exponent > 0 ? 1U << FractionBits : 0);
    return std::ldexp(significand, detail::max(exponent, 1) - bias - FractionBits);
  }

  static float widen(unsigned bits) { return detail::bit_cast<T>(static_cast<std::uint16_t>(bits)); }
  static unsigned narrow(float value) { return T(value).bits; }
};

template <class F>
class Element : public testing::Test {};

using Formats = testing::Types<Format<bf16, 7>, Format<f16, 10>>;
TYPED_TEST_SUITE(Element, Formats);

TYPED_TEST(Element, EveryNumberWidensExactlyAndComesBack) {
  for (unsigned bits = 0; bits <= TypeParam::infinity_bits; ++bits) {
    const double magnitude = bits == TypeParam::infinity_bits ? infinity : TypeParam::magnitude(bits);
    for (const unsigned sign : {0U, sign_bit}) {
      const float value = TypeParam::widen(sign | bits);
      ASSERT_EQ(value, sign == 0 ? magnitude : -magnitude) << bits;
      ASSERT_EQ(std::signbit(value), sign != 0) << bits;
      ASSERT_EQ(TypeParam::narrow(value), sign | bits);
    }
  }
}

TYPED_TEST(Element, EveryMidpointRoundsToEvenAndItsNeighboursToTheNearest) {
  for (unsigned below = 0; below < TypeParam::infinity_bits; ++below) {
    const auto midpoint = static_cast<float>((TypeParam::magnitude(below) + TypeParam::magnitude(below + 1)) / 2);
    ASSERT_EQ(TypeParam::narrow(midpoint), below + below % 2);
    ASSERT_EQ(TypeParam::narrow(-midpoint), sign_bit | (below + below % 2));
    ASSERT_EQ(TypeParam::narrow(std::nextafter(midpoint, 0.0F)), below);
    ASSERT_EQ(TypeParam::narrow(std::nextafter(midpoint, infinity)), below + 1);
  }
  EXPECT_EQ(TypeParam::narrow(std::numeric_limits<float>::max()), TypeParam::infinity_bits);
  EXPECT_EQ(TypeParam::narrow(-std::numeric_limits<float>::denorm_min()), sign_bit);
}

TYPED_TEST(Element, NanStaysNan) {
  for (unsigned bits = TypeParam::infinity_bits + 1; bits < sign_bit; ++bits) {
    ASSERT_TRUE(std::isnan(TypeParam::widen(bits)) && std::isnan(TypeParam::widen(sign_bit | bits))) << bits;
  }
  for (const std::uint32_t bits : {0x7F800001U, 0x7FC00000U, 0x7FFFFFFFU, 0xFF800001U, 0xFFFFFFFFU}) {
    EXPECT_TRUE(std::isnan(TypeParam::widen(TypeParam::narrow(detail::bit_cast<float>(bits))))) << bits;
  }
}

// An 8-bit format, as a table of its finite magnitudes in the order of their codes.
template <class T, int FractionBits, int Bias, int Largest>
struct Table {
  using Type = T;
  static constexpr bool fnuz = detail::is_fnuz<T>;

  std::vector<double> magnitudes;

  Table() {
    for (int code = 0; magnitudes.empty() || magnitudes.back() < Largest; ++code) {
      const int exponent = code >> FractionBits;
      const double fraction = std::ldexp(code % (1 << FractionBits), -FractionBits);
      magnitudes.push_back(exponent == 0 ? std::ldexp(fraction, 1 - Bias) : std::ldexp(1 + fraction, exponent - Bias));
    }
  }

  [[nodiscard]] double value(unsigned code) const {
    const double sign = code < 0x80 ? 1 : -1;
    if (std::is_same_v<T, e5m2> && code % 0x80 == 0x7C) return sign * infinity;
    if (code % 0x80 >= magnitudes.size() || (fnuz && code == 0x80)) return std::nan("");
    return sign * magnitudes[code % 0x80];
  }

  [[nodiscard]] unsigned nearest(float value) const {
    const double magnitude = std::min<double>(std::abs(value), Largest);
    auto code = static_cast<unsigned>(std::ranges::lower_bound(magnitudes, magnitude) - magnitudes.begin());
    if (code > 0) {
      const double midpoint = (magnitudes[code - 1] + magnitudes[code]) / 2;
      if (magnitude < midpoint || (magnitude == midpoint && code % 2 == 1)) --code;
    }
    return std::signbit(value) && (!fnuz || code > 0) ? 0x80 + code : code;
  }
};

template <class F>
class Float8 : public testing::Test {};

using Tables = testing::Types<Table<e4m3, 3, 7, 448>, Table<e5m2, 2, 15, 57344>, Table<e4m3_fnuz, 3, 8, 240>,
                              Table<e5m2_fnuz, 2, 16, 57344>>;
TYPED_TEST_SUITE(Float8, Tables);

TYPED_TEST(Float8, EveryCodeWidensExactly) {
  const TypeParam table;
  for (unsigned code = 0; code < 256; ++code) {
    const float value = detail::bit_cast<typename TypeParam::Type>(static_cast<std::uint8_t>(code));
    const double expected = table.value(code);
    EXPECT_TRUE(std::isnan(expected) ? std::isnan(value) : value == expected && std::signbit(value) == (code >= 0x80))
        << code;
  }
}

TYPED_TEST(Float8, EveryBoundaryNarrowsToTheNearest) {
  using T = typename TypeParam::Type;
  static_assert(sizeof(T) == 1 && T(-1.5F) == -1.5F);
  const TypeParam table;
  for (const float value : test::float8_boundaries()) {
    if (std::isnan(value) || (TypeParam::fnuz && std::isinf(value))) {
      ASSERT_TRUE(std::isnan(table.value(T(value).bits))) << value;
    } else {
      ASSERT_EQ(T(value).bits, table.nearest(value)) << "bits " << detail::bit_cast<std::uint32_t>(value);
    }
  }
}

// Divisors and dividends of every magnitude, at the multiples where a quotient changes.
template <class Integer>
void expect_exact_division() {
  constexpr Integer most = std::numeric_limits<Integer>::max();
  constexpr int digits = std::numeric_limits<Integer>::digits;
  test::Random random(1);
  const auto any = [&] { return static_cast<Integer>(random.between<Integer>(0, most) >> random.between(0, digits)); };
  for (int i = 0; i < 20000; ++i) {
    const Integer near_power = (Integer{1} << i % digits) + i % 3 - 1;
    const auto value = detail::max<Integer>(i == 0 ? most : i < 1000 ? near_power : any(), 1);
    const detail::BasicDivisor<Integer> divisor(value);
    for (const Integer n : {Integer{0}, value, any(), most}) {
      const Integer multiple = n / value * value;
      for (const Integer dividend : {n, multiple, detail::max<Integer>(multiple - 1, 0)}) {
        const auto [quotient, remainder] = detail::divide(dividend, divisor);
        ASSERT_EQ(quotient, dividend / value) << dividend << " / " << value;
        ASSERT_EQ(remainder, dividend % value) << dividend << " % " << value;
      }
    }
  }
}

TEST(Divisor, IsExactIn32Bits) { expect_exact_division<int>(); }
TEST(Divisor, IsExactIn64Bits) { expect_exact_division<std::int64_t>(); }

TEST(Divisor, TakesZeroAndNothingAsOne) {
  EXPECT_EQ(detail::Divisor(0).divide(7), 7);
  EXPECT_EQ(detail::Divisor().divide(INT64_MAX), INT64_MAX);
}

TEST(Integers, CeilDivDoesNotOverflow) {
  EXPECT_EQ(detail::ceil_div(0, 8), 0);
  EXPECT_EQ(detail::ceil_div(16, 8), 2);
  EXPECT_EQ(detail::round_up(17, 8), 24);
  EXPECT_EQ(detail::ceil_div(INT64_MAX, 2), std::int64_t{1} << 62);
}

}  // namespace
}  // namespace weft
