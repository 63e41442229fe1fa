// fp8 inputs.
#include "test/operations/ways.hpp"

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

using Exact = TypedScene<Narrow, Narrow, float>;

auto exact_ways(const Exact& scene) { return ways<promoted, by_vectors>(scene.a(), scene.b(), scene.c()); }

TEST_F(Fp8, ALinearLayer) {
  for (const Sketch& sketch : sketches(Form::single)) {
    const Exact scene(sketch);
    scene.expect(exact_ways(scene));
  }
}

TEST_F(Fp8, SmallProductsAreNotLostBesideALargeSum) {
  const auto at_k = [](std::int64_t k) { return k == 0 ? (for_amd ? 128 : 256) : k < 128 ? 0 : 1; };
  const Exact scene({.m = 64,
                     .n = 64,
                     .k = 4096,
                     .a = [=](const Place& at) { return at_k(at.column); },
                     .b = [=](const Place& at) { return at_k(at.row); }});
  scene.expect(exact_ways(scene), constant(for_amd ? 20352 : 69504));
}

TEST_F(Fp8, MixedTypesAPackedBAndScalesForRowsAndColumns) {
  for (const Sketch& sketch : sketches(Form::single)) {
    TypedScene<Wide, Narrow, bf16, by_rows, by_rows> scene(sketch);
    const Stack rows(codec_of<float>, {1, 1, sketch.m}, small_integers(4));
    const Stack columns(codec_of<float>, {1, 1, sketch.n}, small_integers(5));
    const auto scales = chain(row_scales(rows.data<float>(), sketch.m), column_scales(columns.data<float>(), sketch.n));
    constexpr Config unpacking{.tile = {64, 64, 128}, .b_staging = Staging::shared, .stages = 3, .fast_math = true};
    scene.expect(
        ways<unpacking, deep_direct>(scene.a(), scene.packed(scene.b()), scene.c(), scales),
        [&](const Place& at) { return scene.product(at) * rows.at({0, 0, at.row}) * columns.at({0, 0, at.column}); }, 0,
        &rows);
  }
}

using WithoutFp8 = DeviceTest;

TEST_F(WithoutFp8, TheRefusalNamesTheGpuThatHasIt) {
  if (has_fp8()) GTEST_SKIP() << "this GPU has fp8";
  const Exact scene({.m = 16, .n = 16, .k = 16});
  scene.expect_refusal(exact_ways(scene), StatusCode::unsupported, for_amd ? "need gfx942" : "need sm_90");
}

}  // namespace
}  // namespace weft::test
