// The kernels of float and double, and what gfx90a does to subnormal numbers.
#include <algorithm>
#include <cmath>
#include <vector>

#include "test/harness/random.hpp"
#include "test/harness/typed_case.hpp"

namespace weft::test {
namespace {

using Precision = DeviceTest;

template <Config config, class Function = Identity>
Launcher launcher(const auto& a, const auto& b, const auto& c, const Function& epilogue = {}) {
  return {to_string(config), [=](const Options& options) { return gemm<config>(a, b, c, options, epilogue); }};
}

// The emulator's lanes do all of a float's multiplying, which is slow.
std::vector<CaseSpec> small_specs(Form form) {
  std::vector<CaseSpec> specs = random_specs(form);
  for (CaseSpec& spec : specs) {
    if (support::emulated && form != Form::groups) spec.m = (spec.m - 1) % 80 + 1;
    if (support::emulated) spec.k = (spec.k - 1) % 96 + 1;
  }
  return specs;
}

// On NVIDIA these have the atom OuterProduct.
constexpr Config squares{.tile = {64, 32, 16},
                         .stages = 2,
                         .warps = {1, 2, 1},
                         .main_loop = MainLoop::multistage,
                         .split_k = for_amd ? 1 : 2};
constexpr Config swapped_squares{
    .tile = {32, 64, 32}, .warps = {1, 2, 2}, .main_loop = MainLoop::multistage, .first_operand = FirstOperand::b};

TEST_F(Precision, FloatIsTransposedOnItsWayToTheStages) {
  for (const CaseSpec& spec : small_specs(Form::single)) {
    const TypedCase<float> test_case(spec);
    test_case.expect({launcher<squares>(test_case.a(), test_case.b(), test_case.c())});
  }
}

TEST_F(Precision, ABatchOfFloatsInTheOtherLayouts) {
  for (const CaseSpec& spec : small_specs(Form::batch)) {
    const TypedCase<float, float, float, by_columns, by_rows, by_columns> test_case(spec);
    test_case.expect({launcher<swapped_squares>(test_case.all_a(), test_case.all_b(), test_case.all_c())});
  }
}

constexpr Config shared_doubles{.tile = {64, 32, 16}, .stages = 2, .split_k = for_amd ? 1 : 2};
constexpr Config direct_doubles{.tile = {16, 32, 32}, .b_staging = direct, .stages = 2, .ring = 2, .warps = {1, 2, 2}};

TEST_F(Precision, GroupsOfDoubles) {
  for (const CaseSpec& spec : small_specs(Form::groups)) {
    const TypedCase<double, double, double, by_rows, by_rows> test_case(spec);
    test_case.expect({launcher<direct_doubles>(test_case.grouped_a(), test_case.all_b(), test_case.c())});
  }
}

struct Twice {
  WEFT_DEVICE double operator()(double x) const { return 2 * x; }
};

// Every number here has more bits than a float, and every result is exact in double.
TEST_F(Precision, DoubleLosesNoBitOfItsOperandsFactorsOrEpilogue) {
  constexpr int m = 70;
  constexpr int n = 38;
  constexpr int k = 52;
  constexpr double long_one = 1 + 0x1p-30;
  Random random(1);
  const auto integers = [&](int count, double factor) {
    std::vector<double> values(static_cast<std::size_t>(count));
    std::ranges::generate(values, [&] { return random.between(-4, 4) * factor; });
    return values;
  };
  const GuardedBuffer workspace(std::size_t{1} << 20);
  for (const bool long_alpha : {false, true}) {
    const std::vector<double> a = integers(m * k, long_alpha ? 1 : long_one);
    const std::vector<double> b = integers(k * n, 1);
    const std::vector<double> c = integers(m * n, 1);
    const std::vector<double> added = integers(m * n, long_one);
    const Options options{.alpha = long_alpha ? long_one : 1, .beta = 2 - long_one, .workspace = workspace.bytes()};
    const auto expected = [&](double factor_of_a) {
      std::vector<double> all;
      for (std::size_t i = 0; i < c.size(); ++i) {
        double sum = 0;
        for (std::size_t l = 0; l < k; ++l) sum += factor_of_a * a[i / n * k + l] * b[i % n * k + l];
        all.push_back(options.alpha * sum + options.beta * c[i] + added[i]);
      }
      return all;
    };
    const DeviceVector<double> on_device[] = {DeviceVector(a), DeviceVector(b), DeviceVector(added), DeviceVector(c),
                                              DeviceVector(c)};
    const auto a_view = row_major(on_device[0].data(), m, k);
    const auto b_view = col_major(on_device[1].data(), k, n);
    const auto epilogue = residual(row_major(on_device[2].data(), m, n));
    ASSERT_TRUE(
        succeeds(gemm<shared_doubles>(a_view, b_view, row_major(on_device[3].data(), m, n), options, epilogue)));
    EXPECT_EQ(on_device[3].read(), expected(1));
    ASSERT_TRUE(succeeds(gemm<direct_doubles>(elementwise(a_view, Twice{}), b_view,
                                              row_major(on_device[4].data(), m, n), options, epilogue)));
    EXPECT_EQ(on_device[4].read(), expected(2));
  }
}

constexpr Config halves{.tile = {16, 16, 32}, .stages = 2, .alignment = 2};

TEST_F(Precision, OnlyGfx90aFlushesSubnormalHalves) {
  const DeviceVector<f16> a(std::vector{f16(0x1p-15F), f16(0x1p-14F)});
  const DeviceVector<f16> b(2, f16(1));
  const DeviceVector<float> c(1);
  ASSERT_TRUE(succeeds(gemm<halves>(row_major(a.data(), 1, 2), col_major(b.data(), 2, 1), row_major(c.data(), 1, 1))));
  EXPECT_EQ(c.read()[0], flushes_subnormals() ? 0x1p-14F : 0x1.8p-14F);
}

}  // namespace
}  // namespace weft::test
