// Epilogues with tensors.
#include <cmath>

#include "support/reference/reference.hpp"
#include "test/harness/typed_case.hpp"

namespace weft::test {
namespace {

using support::gelu;

using Epilogues = DeviceTest;

// It tells each value from the others, and gives another answer if it runs twice or on parts of a sum.
struct Mix {
  WEFT_HOST_DEVICE float operator()(float x, float row, std::int8_t column, float all, float across, float down) const {
    return (x < 0 ? -x : x) * all + 16 * row + static_cast<float>(column) * across - 3 * down;
  }
};

struct Tensors {
  explicit Tensors(const CaseSpec& s)
      : rows(Element::f16, {1, 1, s.m}, small_integers(4), by_rows, {0, 1}),
        columns(Element::int8, {1, 1, s.n}, small_integers(5), by_rows, {0, 3}),
        all(Element::f32, {1, 1, 1}, constant(2)),
        across(Element::bf16, {1, s.m, s.n}, small_integers(6), by_rows, {3, 1}),
        down(Element::f32, {1, s.m, s.n}, small_integers(7), by_columns, {1, 0}) {}

  [[nodiscard]] auto epilogue(std::int64_t m, std::int64_t n, const float* factor) const {
    return fuse(Mix{}, per_row(rows.data<f16>(), m), per_column(columns.data<std::int8_t>(), n), scalar(factor),
                across.view<bf16>(), down.view<const float, by_columns>());
  }

  GuardedMatrix rows, columns, all, across, down;
};

constexpr Config streaming{.tile = {64, 64, 32}, .stages = 3, .stream_k = true};
constexpr Config warps_along_k{.tile = {16, 16, 128}, .b_staging = direct, .stages = 2, .ring = 2, .warps = {1, 1, 2}};

auto mixing_launchers(const TypedCase<bf16, bf16, float>& test_case, const auto& epilogue) {
  return launchers<streaming, warps_along_k>(test_case.a(), test_case.b(), test_case.c(), epilogue);
}

TEST_F(Epilogues, AFunctorGetsEveryKindOfTensorOnceAfterTheReduction) {
  for (const CaseSpec& spec : random_specs(Form::single)) {
    const TypedCase<bf16, bf16, float> test_case(spec);
    const Tensors t(spec);
    const auto expected = [&](const Position& at) {
      return std::abs(test_case.product(at)) * 2 + 16 * t.rows.at({0, 0, at.row}) +
             t.columns.at({0, 0, at.column}) * t.across.at(at) - 3 * t.down.at(at);
    };
    test_case.expect(mixing_launchers(test_case, t.epilogue(spec.m, spec.n, t.all.data<float>())), expected, 0,
                     spec.seed % 2 == 0 ? &t.all : &t.columns);
  }
}

TEST_F(Epilogues, ATensorThatDoesNotFitIsRefused) {
  const TypedCase<bf16, bf16, float> test_case({.m = 24, .n = 40, .k = 16});
  const Tensors t(test_case.spec());
  const auto expect_refusal = [&](std::int64_t m, std::int64_t n, const void* factor, const char* phrase) {
    test_case.expect_refusal(mixing_launchers(test_case, t.epilogue(m, n, static_cast<const float*>(factor))),
                             StatusCode::invalid_argument, phrase);
  };
  expect_refusal(23, 40, t.all.data<float>(), "has 23 rows, but A has 24");
  expect_refusal(24, 41, t.all.data<float>(), "has 41 columns, but B has 40");
  expect_refusal(24, 40, nullptr, "must not be null");
  expect_refusal(24, 40, t.all.data<char>() + 2, "aligned to its element's 4 bytes");
  expect_refusal(24, 40, test_case.c().data + 7, "C shares elements with a tensor of the epilogue");
  expect_refusal(24, 40, test_case.spec().options.workspace.data(), "the workspace must not overlap");
}

TEST_F(Epilogues, BiasThenGeluThenAResidualThatIsC) {
  for (CaseSpec spec : random_specs(Form::single)) {
    spec.options.alpha /= 64;
    const TypedCase<f16> test_case(spec);
    const GuardedMatrix biases(Element::f16, {1, 1, spec.n}, small_integers(4));
    const auto epilogue = chain(bias(biases.data<f16>(), spec.n), Gelu{}, residual(test_case.c()));
    const auto expected = [&](const Position& at) {
      return gelu(test_case.product(at) + biases.at({0, 0, at.column})) + test_case.c_matrix().at(at);
    };
    test_case.expect(launchers<wide_shared, unaligned_direct>(test_case.a(), test_case.b(), test_case.c(), epilogue),
                     expected, 0x1p-8, &biases);
  }
}

TEST(Activations, MatchTheirFormulas) {
  for (int i = -400; i <= 400; ++i) {
    const float x = static_cast<float>(i) / 16;
    EXPECT_NEAR(Gelu{}(x), gelu(x), 1e-5);
    EXPECT_NEAR(Silu{}(x), support::silu(x), 1e-5);
    EXPECT_EQ(Relu{}(x), std::max(x, 0.0F));
  }
  EXPECT_TRUE(std::isnan(Relu{}(std::nanf(""))));
  EXPECT_EQ(Gelu{}(-1e30F), 0);
  EXPECT_EQ(Silu{}(1e30F), 1e30F);
}

}  // namespace
}  // namespace weft::test
