// Epilogues that join the two halves of B.
#include <cmath>

#include "test/operations/ways.hpp"

namespace weft::test {
namespace {

using Gates = DeviceTest;

struct Lopsided {
  WEFT_HOST_DEVICE float operator()(float gate, float up) const { return gate > 0 ? gate + 3 * up : up - 7; }
};

constexpr Config paired{
    .tile = {64, 256, 32}, .stages = 2, .cluster = {detail::builds_for(Target::sm90) ? 2 : 1, 1, 1}};
constexpr Config streaming{.tile = {64, 64, 32}, .stages = 3, .stream_k = true};
constexpr Config tall_direct{.tile = {16, 128, 64}, .b_staging = direct, .stages = 3, .ring = 2};

auto swiglu_ways(const TypedScene<bf16>& scene, const auto& b) {
  return ways<paired, tall_direct>(scene.a(), b, scene.c(), swiglu());
}

TEST_F(Gates, SwigluOfALinearLayer) {
  for (Sketch sketch : sketches(Form::single, true)) {
    sketch.options.alpha /= 32;
    const TypedScene<bf16> scene(sketch);
    const auto expected = [&](const Place& at) {
      const double gate = scene.product(at);
      return gate / (1 + std::exp(-gate)) * scene.product({0, at.row, at.column + sketch.n});
    };
    scene.expect(swiglu_ways(scene, scene.b()), expected, 0x1p-7);
  }
}

TEST_F(Gates, BetaAndAnyOtherNumberOfColumnsAreRefused) {
  const TypedScene<bf16> scene({.m = 8, .n = 16, .k = 16, .gated = true});
  for (const std::int64_t columns : {16, 31}) {
    scene.expect_refusal(swiglu_ways(scene, col_major(scene.b().data, 16, columns)), StatusCode::invalid_argument,
                         "m x k, k x 2n and m x n");
  }
  const TypedScene<bf16> with_beta({.m = 8, .n = 16, .k = 16, .gated = true, .options = {.beta = 1}});
  with_beta.expect_refusal(swiglu_ways(with_beta, with_beta.b()), StatusCode::invalid_argument, "beta");
}

// Here the halves meet within a line of B.
TEST_F(Gates, EachHalfGetsItsOwnBiasInEveryOtherLayout) {
  for (const Sketch& sketch : sketches(Form::single, true)) {
    const TypedScene<f16, f16, float, by_columns, by_rows, by_columns> scene(sketch);
    const Stack biases(codec_of<float>, {1, 1, 2 * sketch.n}, small_integers(4));
    const auto biased = [&](std::int64_t row, std::int64_t column) {
      return static_cast<float>(scene.product({0, row, column}) + biases.at({0, 0, column}));
    };
    scene.expect(
        ways<streaming, unaligned_direct>(scene.a(), scene.b(), scene.c(),
                                          gated(Lopsided{}, bias(biases.data<float>(), 2 * sketch.n))),
        [&](const Place& at) { return Lopsided{}(biased(at.row, at.column), biased(at.row, at.column + sketch.n)); });
  }
}

}  // namespace
}  // namespace weft::test
