// Instruction::split_float must be as accurate as fused multiply-adds, for every kind of float.
#include <algorithm>
#include <cmath>
#include <functional>
#include <limits>
#include <vector>

#include "test/harness/operation_case.hpp"
#include "test/harness/random.hpp"
#include "test/harness/typed_case.hpp"

namespace weft::test {
namespace {

constexpr Config split{.tile = {128, 64, 32},
                       .stages = 2,
                       .target = Target::sm90,
                       .instruction = Instruction::split_float,
                       .first_operand = FirstOperand::a};
constexpr Config one_warpgroup{
    .tile = {64, 64, 32}, .target = Target::sm90, .instruction = Instruction::split_float, .stream_k = true};

using Limits = std::numeric_limits<float>;

class SplitFloat : public Sm90Test {
 protected:
  static constexpr std::size_t m = support::emulated ? 130 : 1100;
  static constexpr std::size_t n = support::emulated ? 68 : 1028;

  // Numbers of up to 2^exponent that use all their bits.
  std::vector<float> drawn(std::size_t count, int exponent) {
    std::vector<float> values(count);
    std::ranges::generate(values,
                          [&] { return std::ldexp(random_.between<float>(-(1 << 30), 1 << 30), exponent - 30); });
    return values;
  }

  // Both are contiguous along K.
  static std::vector<float> multiply(const std::vector<float>& a, const std::vector<float>& b) {
    const auto k = static_cast<std::int64_t>(a.size() / m);
    const DeviceVector<float> on_device[] = {DeviceVector(a), DeviceVector(b), DeviceVector<float>(m * n)};
    EXPECT_TRUE(succeeds(gemm<split>(row_major(on_device[0].data(), m, k), col_major(on_device[1].data(), k, n),
                                     row_major(on_device[2].data(), m, n))));
    return on_device[2].read();
  }

  // Where fused multiply-adds give no finite result, it must give theirs. Elsewhere each error must be within the bound
  // of those, and all together at most 1.5 times theirs.
  static void expect_accuracy_of_fma(const std::vector<float>& a, const std::vector<float>& b) {
    const std::vector<float> c = multiply(a, b);
    const std::size_t k = a.size() / m;
    double squares = 0;
    double squares_of_fma = 0;
    for (std::size_t i = 0; i < c.size(); i += support::emulated ? 1 : 7) {
      float by_fma = 0;
      double exact = 0;
      double magnitude = Limits::min();
      for (std::size_t l = 0; l < k; ++l) {
        const float x = a[i / n * k + l];
        const float y = b[i % n * k + l];
        by_fma = std::fma(x, y, by_fma);
        exact += double{x} * y;
        magnitude += std::abs(double{x} * y);
      }
      if (!std::isfinite(by_fma)) {
        ASSERT_TRUE(std::isnan(by_fma) ? std::isnan(c[i]) : c[i] == by_fma) << c[i] << " at " << i;
        continue;
      }
      ASSERT_LE(std::abs(c[i] - exact), static_cast<double>(k) * 0x1p-24 * magnitude) << "at " << i;
      squares += std::pow((c[i] - exact) / magnitude, 2);
      squares_of_fma += std::pow((by_fma - exact) / magnitude, 2);
    }
    EXPECT_LE(std::sqrt(squares), 1.5 * std::sqrt(squares_of_fma));
  }

  Random random_{1};
};

TEST_F(SplitFloat, TakesAnyShapeAndLayout) {
  for (CaseSpec spec : random_specs(Form::single)) {
    if (support::emulated) spec.k = (spec.k - 1) % 160 + 1;
    const TypedCase<float, float, float, by_columns, by_rows, by_columns> test_case(spec);
    const auto run = [&](const Options& options) {
      return gemm<one_warpgroup>(test_case.a(), test_case.b(), test_case.c(), options);
    };
    test_case.expect({{"one warpgroup", run}});
  }
}

TEST_F(SplitFloat, IsAsAccurateAsFmaForAnyK) {
  for (const std::size_t k : {4U, 32U, 200U}) {
    SCOPED_TRACE(k);
    expect_accuracy_of_fma(drawn(m * k, 0), drawn(n * k, 0));
  }
}

TEST_F(SplitFloat, IsAsAccurateAsFmaAtAnyScale) {
  constexpr std::size_t k = 64;
  // Subnormal operands, subnormal parts, subnormal results, and operands too large to split.
  for (const auto& [of_a, of_b] :
       {std::pair(-135, 50), {50, -135}, {-105, 40}, {-66, -66}, {-60, -58}, {127, -40}, {58, 58}}) {
    // The emulator rounds each product of parts that is subnormal, and a GPU only their sum.
    if (support::emulated && of_a + of_b < -126) continue;
    SCOPED_TRACE(detail::text("2^", of_a, " and 2^", of_b));
    expect_accuracy_of_fma(drawn(m * k, of_a), drawn(n * k, of_b));
  }
}

TEST_F(SplitFloat, InfinitiesAndNanReachOnlyTheirRowsAndColumns) {
  constexpr std::size_t k = 128;
  std::vector<float> a = drawn(m * k, 0);
  std::vector<float> b = drawn(n * k, 0);
  const float specials[] = {
      Limits::infinity(), -Limits::infinity(), Limits::quiet_NaN(), Limits::denorm_min(), 1e30F, 0};
  // Of the four K blocks, one has them in both operands, one in each operand alone, and one has none.
  for (std::size_t i = 0; i < std::size(specials); ++i) {
    a[(21 * i) * k + 32] = b[(7 * i) * k + 32] = specials[i];
    a[(21 * i + 1) * k + i] = b[(7 * i + 1) * k + 100 + i] = specials[i];
  }
  expect_accuracy_of_fma(a, b);
}

TEST_F(SplitFloat, TheIdentityChangesNoBit) {
  const std::vector<float> a = drawn(m * n, 0);
  std::vector<float> identity(n * n);
  for (std::size_t i = 0; i < n; ++i) identity[i * n + i] = 1;
  EXPECT_EQ(multiply(a, identity), a);
}

TEST_F(SplitFloat, TheSelectorChoosesItOnlyIfAllowed) {
  const support::Operation* operation = support::find_operation({.input = Element::f32, .output = Element::f32});
  if (operation == nullptr) GTEST_SKIP() << "this build has no operation of floats";
  constexpr std::int64_t size = 2048;
  const auto memory = allocate_scratch(3 * size * size * 4);
  const auto matrix = [&](int i) { return memory.get() + i * size * size * 4; };
  const support::Operands operands{
      .a = {matrix(0), size, size, size}, .b = {matrix(1), size, size, size}, .c = {matrix(2), size, size, size}};
  const auto instruction = [&](const Options& options) {
    return operation->explain(operands, options).value().config.instruction;
  };
  EXPECT_EQ(instruction({}), Instruction::fma);
  EXPECT_EQ(instruction({.split_float = true}), Instruction::split_float);
  EXPECT_EQ(instruction({.batch_invariant = true, .split_float = true}), Instruction::fma);
}

}  // namespace
}  // namespace weft::test
