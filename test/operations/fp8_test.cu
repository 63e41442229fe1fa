// fp8 inputs.
#include "test/harness/typed_case.hpp"

namespace weft::test {
namespace {

using Narrow = std::conditional_t<for_amd, e4m3_fnuz, e4m3>;
using Wide = std::conditional_t<for_amd, e5m2_fnuz, e5m2>;

constexpr Config promoted{
    .tile = {for_amd ? 64 : 128, 64, 256}, .stages = 2, .warps = {4, 1, 1}, .first_operand = FirstOperand::a};
constexpr Config deep_direct{.tile = {16, 64, 128}, .b_staging = direct, .stages = 3, .ring = 2};
constexpr Config by_vectors{.tile = {16, 16, 128}, .b_staging = direct, .ring = 2, .a_staging = direct};

bool has_fp8() { return detail::check_fp8(detail::device_info(0).value()).ok(); }

class Fp8 : public DeviceTest {
 protected:
  void SetUp() override {
    DeviceTest::SetUp();
    if (!IsSkipped() && !has_fp8()) GTEST_SKIP() << "this GPU has no fp8";
  }
};

using Exact = TypedCase<Narrow, Narrow, float>;

auto exact_launchers(const Exact& test_case) {
  return launchers<promoted, by_vectors>(test_case.a(), test_case.b(), test_case.c());
}

TEST_F(Fp8, ALinearLayer) {
  for (const CaseSpec& spec : random_specs(Form::single)) {
    const Exact test_case(spec);
    test_case.expect(exact_launchers(test_case));
  }
}

TEST_F(Fp8, SmallProductsAreNotLostBesideALargeSum) {
  const auto at_k = [](std::int64_t k) { return k == 0 ? (for_amd ? 128 : 256) : k < 128 ? 0 : 1; };
  const Exact test_case({.m = 64,
                         .n = 64,
                         .k = 4096,
                         .a = [=](const Position& at) { return at_k(at.column); },
                         .b = [=](const Position& at) { return at_k(at.row); }});
  test_case.expect(exact_launchers(test_case), constant(for_amd ? 20352 : 69504));
}

TEST_F(Fp8, MixedTypesAPackedBAndScalesForRowsAndColumns) {
  for (const CaseSpec& spec : random_specs(Form::single)) {
    TypedCase<Wide, Narrow, bf16, by_rows, by_rows> test_case(spec);
    const GuardedMatrix rows(Element::f32, {1, 1, spec.m}, small_integers(4));
    const GuardedMatrix columns(Element::f32, {1, 1, spec.n}, small_integers(5));
    const auto scales = chain(row_scales(rows.data<float>(), spec.m), column_scales(columns.data<float>(), spec.n));
    constexpr Config unpacking{.tile = {64, 64, 128}, .b_staging = Staging::shared, .stages = 3, .fast_math = true};
    test_case.expect(
        launchers<unpacking, deep_direct>(test_case.a(), test_case.packed(test_case.b()), test_case.c(), scales),
        [&](const Position& at) {
          return test_case.product(at) * rows.at({0, 0, at.row}) * columns.at({0, 0, at.column});
        },
        0, &rows);
  }
}

using WithoutFp8 = DeviceTest;

TEST_F(WithoutFp8, TheRefusalNamesTheGpuThatHasIt) {
  if (has_fp8()) GTEST_SKIP() << "this GPU has fp8";
  const Exact test_case({.m = 16, .n = 16, .k = 16});
  test_case.expect_refusal(exact_launchers(test_case), StatusCode::unsupported, for_amd ? "need gfx942" : "need sm_89");
}

}  // namespace
}  // namespace weft::test
