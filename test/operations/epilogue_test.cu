// Epilogues with tensors.
#include <cmath>

#include "test/operations/ways.hpp"

namespace weft::test {
namespace {

using Epilogues = DeviceTest;

// It tells each value from the others, and gives another answer if it runs twice or on parts of a sum.
struct Mix {
  WEFT_HOST_DEVICE float operator()(float x, float row, std::int8_t column, float all, float across, float down) const {
    return (x < 0 ? -x : x) * all + 16 * row + static_cast<float>(column) * across - 3 * down;
  }
};

struct Tensors {
  explicit Tensors(const Sketch& s)
      : rows(codec_of<f16>, {1, 1, s.m}, small_integers(4), by_rows, {0, 1}),
        columns(codec_of<std::int8_t>, {1, 1, s.n}, small_integers(5), by_rows, {0, 3}),
        all(codec_of<float>, {1, 1, 1}, constant(2)),
        across(codec_of<bf16>, {1, s.m, s.n}, small_integers(6), by_rows, {3, 1}),
        down(codec_of<float>, {1, s.m, s.n}, small_integers(7), by_columns, {1, 0}) {}

  [[nodiscard]] auto epilogue(std::int64_t m, std::int64_t n, const float* factor) const {
    return fuse(Mix{}, per_row(rows.data<f16>(), m), per_column(columns.data<std::int8_t>(), n), scalar(factor),
                across.view<bf16>(), down.view<const float, by_columns>());
  }

  Stack rows, columns, all, across, down;
};

constexpr Config streaming{.tile = {64, 64, 32}, .stages = 3, .stream_k = true};
constexpr Config warps_along_k{.tile = {16, 16, 128}, .b_staging = direct, .stages = 2, .ring = 2, .warps = {1, 1, 2}};

auto mixing_ways(const TypedScene<bf16, bf16, float>& scene, const auto& epilogue) {
  return ways<streaming, warps_along_k>(scene.a(), scene.b(), scene.c(), epilogue);
}

TEST_F(Epilogues, AFunctorGetsEveryKindOfTensorOnceAfterTheReduction) {
  for (const Sketch& sketch : sketches(Form::single)) {
    const TypedScene<bf16, bf16, float> scene(sketch);
    const Tensors t(sketch);
    const auto expected = [&](const Place& at) {
      return std::abs(scene.product(at)) * 2 + 16 * t.rows.at({0, 0, at.row}) +
             t.columns.at({0, 0, at.column}) * t.across.at(at) - 3 * t.down.at(at);
    };
    scene.expect(mixing_ways(scene, t.epilogue(sketch.m, sketch.n, t.all.data<float>())), expected, 0,
                 sketch.seed % 2 == 0 ? &t.all : &t.columns);
  }
}

TEST_F(Epilogues, ATensorThatDoesNotFitIsRefused) {
  const TypedScene<bf16, bf16, float> scene({.m = 24, .n = 40, .k = 16});
  const Tensors t(scene.sketch());
  const auto expect_refusal = [&](std::int64_t m, std::int64_t n, const void* factor, const char* phrase) {
    scene.expect_refusal(mixing_ways(scene, t.epilogue(m, n, static_cast<const float*>(factor))),
                         StatusCode::invalid_argument, phrase);
  };
  expect_refusal(23, 40, t.all.data<float>(), "has 23 rows, but A has 24");
  expect_refusal(24, 41, t.all.data<float>(), "has 41 columns, but B has 40");
  expect_refusal(24, 40, nullptr, "must not be null");
  expect_refusal(24, 40, t.all.data<char>() + 2, "aligned to its element's 4 bytes");
  expect_refusal(24, 40, scene.c().data + 7, "C shares elements with a tensor of the epilogue");
  expect_refusal(24, 40, scene.sketch().options.workspace.data(), "the workspace must not overlap");
}

double gelu(double x) { return x / 2 * (1 + std::tanh(std::sqrt(2 / M_PI) * (x + 0.044715 * x * x * x))); }

TEST_F(Epilogues, BiasThenGeluThenAResidualThatIsC) {
  for (Sketch sketch : sketches(Form::single)) {
    sketch.options.alpha /= 64;
    const TypedScene<f16> scene(sketch);
    const Stack biases(codec_of<f16>, {1, 1, sketch.n}, small_integers(4));
    const auto epilogue = chain(bias(biases.data<f16>(), sketch.n), Gelu{}, residual(scene.c()));
    const auto expected = [&](const Place& at) {
      return gelu(scene.product(at) + biases.at({0, 0, at.column})) + scene.c_stack().at(at);
    };
    scene.expect(ways<wide_shared, unaligned_direct>(scene.a(), scene.b(), scene.c(), epilogue), expected, 0x1p-8,
                 &biases);
  }
}

TEST(Activations, MatchTheirFormulas) {
  for (int i = -400; i <= 400; ++i) {
    const float x = static_cast<float>(i) / 16;
    EXPECT_NEAR(Gelu{}(x), gelu(x), 1e-5);
    EXPECT_NEAR(Silu{}(x), x / (1 + std::exp(-double{x})), 1e-5);
    EXPECT_EQ(Relu{}(x), std::max(x, 0.0F));
  }
  EXPECT_TRUE(std::isnan(Relu{}(std::nanf(""))));
  EXPECT_EQ(Gelu{}(-1e30F), 0);
  EXPECT_EQ(Silu{}(1e30F), 1e30F);
}

}  // namespace
}  // namespace weft::test
