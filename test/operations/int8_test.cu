// int8 inputs.
#include "test/harness/typed_case.hpp"

namespace weft::test {
namespace {

using Int8 = DeviceTest;
using Whole = TypedCase<std::int8_t, std::int8_t, std::int32_t>;

constexpr Config streaming{.tile = {64, 64, 128}, .stages = 2, .stream_k = true, .realign = true};
constexpr Config any_shared{.tile = {32, 32, 64}, .stages = 2, .alignment = 1};

auto whole_launchers(const Whole& test_case) {
  return launchers<streaming, small_direct>(test_case.a(), test_case.b(), test_case.c());
}

Generator bytes(std::uint64_t seed) {
  return [seed](const Position& at) {
    return static_cast<int>(scramble(seed << 40 | static_cast<std::uint64_t>(at.row << 20 | at.column)) % 256) - 128;
  };
}

TEST_F(Int8, SumsAreExactBeyondWhatFloatHolds) {
  for (CaseSpec spec : random_specs(Form::single)) {
    spec.a = bytes(1);
    spec.b = bytes(2);
    const Whole test_case(spec);
    test_case.expect(whole_launchers(test_case));
  }
  const Whole test_case(
      {.m = 3, .n = 5, .k = 4112, .options = {.beta = 1}, .a = constant(127), .b = constant(-127), .c = constant(1)});
  test_case.expect(whole_launchers(test_case), constant(1 - 4112 * 127 * 127));
}

TEST_F(Int8, AFractionAsAlphaIsRefusedForAnInt32C) {
  const Whole test_case({.m = 16, .n = 16, .k = 16, .options = {.alpha = 0.5}});
  test_case.expect_refusal(whole_launchers(test_case), StatusCode::invalid_argument, "whole numbers");
}

// Each launcher stores by another path, and alpha times a sum is not exact.
TEST_F(Int8, EveryInstanceRoundsAlphaBeforeItAddsABias) {
#ifndef WEFT_EMULATE
  const CaseSpec spec{.m = 300, .n = 1024, .k = 64, .options = {.alpha = 0.3F}};
  const TypedCase<std::int8_t, std::int8_t, float> test_case(spec);
  const GuardedMatrix biases(Element::f32, {1, 1, spec.n}, small_integers(4));
  test_case.expect(
      launchers<wide_shared, small_direct>(test_case.a(), test_case.b(), test_case.c(),
                                           bias(biases.data<float>(), spec.n)),
      [&](const Position& at) { return static_cast<float>(test_case.product(at)) + biases.at({0, 0, at.column}); });
#else
  GTEST_SKIP() << "only a GPU's compiler would fuse the two";
#endif
}

TEST(Int8Rounding, IsToNearestEvenAndSaturates) {
  EXPECT_EQ(detail::nearest_int8(1.75F), 2);
  EXPECT_EQ(detail::nearest_int8(-2.5F), -2);
  EXPECT_EQ(detail::nearest_int8(1e9F), 127);
  EXPECT_EQ(detail::nearest_int8(-128.9F), -128);
}

// Neither input is contiguous along K.
void expect_scaled(const CaseSpec& spec, const Generator& known = {}) {
  const TypedCase<std::int8_t, std::int8_t, f16, by_columns, by_rows> test_case(spec);
  const GuardedMatrix rows(Element::f32, {1, 1, spec.m}, [](const Position& at) { return at.column % 2 + 1; });
  const GuardedMatrix all(Element::f32, {1, 1, 1}, constant(0.5));
  const GuardedMatrix biases(Element::int32, {1, 1, spec.n}, constant(-20));
  const auto epilogue = chain(row_scales(rows.data<float>(), spec.m), tensor_scale(all.data<float>()),
                              bias(biases.data<std::int32_t>(), spec.n), Relu{});
  const Generator generator = [&](const Position& at) {
    return std::max(test_case.product(at) * rows.at({0, 0, at.row}) / 2 - 20, 0.0);
  };
  constexpr Config any_direct{.tile = {16, 32, 64}, .b_staging = direct, .stages = 2, .ring = 2, .alignment = 1};
  test_case.expect(launchers<any_shared, any_direct>(test_case.a(), test_case.b(), test_case.c(), epilogue),
                   known ? known : generator, 0, &all);
}

TEST_F(Int8, ScaledBiasedAndRectified) {
  expect_scaled({.m = 2, .n = 8, .k = 32, .a = constant(1), .b = constant(1), .aligned = false},
                [](const Position& at) { return 12 * at.row; });
  for (CaseSpec spec : random_specs(Form::single)) {
    if (support::emulated) spec.m = (spec.m - 1) % 80 + 1;  // Loads of single bytes are slow.
    expect_scaled(spec);
  }
}

}  // namespace
}  // namespace weft::test
