// float inputs.
#include "test/harness/typed_case.hpp"

namespace weft::test {
namespace {

using Float = DeviceTest;

constexpr Config exact_shared{.tile = {32, 32, 16}, .stages = 2};
constexpr Config exact_direct{.tile = {16, 32, 16}, .b_staging = direct, .stages = 2, .ring = 2, .alignment = 4};
constexpr Config tf32_shared{.tile = {64, 32, 32}, .stages = 2, .fast_math = true};
constexpr Config tf32_direct{.tile = {16, 32, 32}, .b_staging = direct, .stages = 2, .ring = 2, .fast_math = true};

// Each has 14 bits, of which tf32 keeps 11. Sums of them are still exact in float, if K is short.
Generator long_integers() {
  return [](const Position& at) { return 8192 + small_integers(1)(at); };
}

TEST_F(Float, IsExactUnlessTheCallerOptsIn) {
  for (CaseSpec spec : random_specs(Form::single)) {
    if (support::emulated) spec.m = (spec.m - 1) % 80 + 1;  // Its lanes do the multiplying, which is slow.
    spec.k = (spec.k - 1) % 160 + 1;
    spec.a = long_integers();
    const TypedCase<float> test_case(spec);
    test_case.expect(launchers<exact_shared, exact_direct>(test_case.a(), test_case.b(), test_case.c()));
  }
}

TEST_F(Float, Tf32IsRightForShortNumbers) {
  for (const CaseSpec& spec : random_specs(Form::single)) {
    const TypedCase<float> test_case(spec);
    test_case.expect(launchers<tf32_shared, tf32_direct>(test_case.a(), test_case.b(), test_case.c()));
  }
}

#ifdef WEFT_THOROUGH

TEST_F(Float, APackedBatchInTheOtherLayouts) {
  for (const CaseSpec& spec : random_specs(Form::batch)) {
    TypedCase<float, float, float, by_columns, by_rows, by_columns> test_case(spec);
    test_case.expect(
        launchers<tf32_shared, tf32_direct>(test_case.all_a(), test_case.packed(test_case.all_b()), test_case.all_c()));
  }
}

#endif

}  // namespace
}  // namespace weft::test
