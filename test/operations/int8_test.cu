// int8 inputs.
#include "test/operations/ways.hpp"

namespace weft::test {
namespace {

using Int8 = DeviceTest;
using Whole = TypedScene<std::int8_t, std::int8_t, std::int32_t>;

constexpr Config streaming{.tile = {64, 64, 128}, .stages = 2, .stream_k = true, .realign = true};
constexpr Config any_shared{.tile = {32, 32, 64}, .stages = 2, .alignment = 1};

auto whole_ways(const Whole& scene) { return ways<streaming, small_direct>(scene.a(), scene.b(), scene.c()); }

Formula bytes(std::uint64_t seed) {
  return [seed](const Place& at) {
    return static_cast<int>(scramble(seed << 40 | static_cast<std::uint64_t>(at.row << 20 | at.column)) % 256) - 128;
  };
}

TEST_F(Int8, SumsAreExactBeyondWhatFloatHolds) {
  for (Sketch sketch : sketches(Form::single)) {
    sketch.a = bytes(1), sketch.b = bytes(2);
    const Whole scene(sketch);
    scene.expect(whole_ways(scene));
  }
  const Whole scene(
      {.m = 3, .n = 5, .k = 4112, .options = {.beta = 1}, .a = constant(127), .b = constant(-127), .c = constant(1)});
  scene.expect(whole_ways(scene), constant(1 - 4112 * 127 * 127));
}

TEST_F(Int8, AFractionAsAlphaIsRefusedForAnInt32C) {
  const Whole scene({.m = 16, .n = 16, .k = 16, .options = {.alpha = 0.5}});
  scene.expect_refusal(whole_ways(scene), StatusCode::invalid_argument, "whole numbers");
}

// Each way stores by another path, and alpha times a sum is not exact.
TEST_F(Int8, EveryInstanceRoundsAlphaBeforeItAddsABias) {
#ifndef WEFT_EMULATE
  const Sketch sketch{.m = 300, .n = 1024, .k = 64, .options = {.alpha = 0.3F}};
  const TypedScene<std::int8_t, std::int8_t, float> scene(sketch);
  const Stack biases(codec_of<float>, {1, 1, sketch.n}, small_integers(4));
  scene.expect(ways<wide_shared, small_direct>(scene.a(), scene.b(), scene.c(), bias(biases.data<float>(), sketch.n)),
               [&](const Place& at) { return static_cast<float>(scene.product(at)) + biases.at({0, 0, at.column}); });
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
void expect_scaled(const Sketch& sketch, const Formula& known = {}) {
  const TypedScene<std::int8_t, std::int8_t, f16, by_columns, by_rows> scene(sketch);
  const Stack rows(codec_of<float>, {1, 1, sketch.m}, [](const Place& at) { return at.column % 2 + 1; });
  const Stack all(codec_of<float>, {1, 1, 1}, constant(0.5));
  const Stack biases(codec_of<std::int32_t>, {1, 1, sketch.n}, constant(-20));
  const auto epilogue = chain(row_scales(rows.data<float>(), sketch.m), tensor_scale(all.data<float>()),
                              bias(biases.data<std::int32_t>(), sketch.n), Relu{});
  const Formula formula = [&](const Place& at) {
    return std::max(scene.product(at) * rows.at({0, 0, at.row}) / 2 - 20, 0.0);
  };
  constexpr Config any_direct{.tile = {16, 32, 64}, .b_staging = direct, .stages = 2, .ring = 2, .alignment = 1};
  scene.expect(ways<any_shared, any_direct>(scene.a(), scene.b(), scene.c(), epilogue), known ? known : formula, 0,
               &all);
}

TEST_F(Int8, ScaledBiasedAndRectified) {
  expect_scaled({.m = 2, .n = 8, .k = 32, .a = constant(1), .b = constant(1), .aligned = false},
                [](const Place& at) { return 12 * at.row; });
  for (Sketch sketch : sketches(Form::single)) {
    if (support::emulated) sketch.m = (sketch.m - 1) % 80 + 1;  // Loads of single bytes are slow.
    expect_scaled(sketch);
  }
}

}  // namespace
}  // namespace weft::test
