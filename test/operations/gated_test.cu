// Epilogues that join the two halves of B.
#include "support/reference/reference.hpp"
#include "test/harness/typed_case.hpp"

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

auto swiglu_launchers(const TypedCase<bf16>& test_case, const auto& b) {
  return launchers<paired, tall_direct>(test_case.a(), b, test_case.c(), swiglu());
}

TEST_F(Gates, SwigluOfALinearLayer) {
  for (CaseSpec spec : random_specs(Form::single, true)) {
    spec.options.alpha /= 32;
    const TypedCase<bf16> test_case(spec);
    const auto expected = [&](const Position& at) {
      return support::silu(test_case.product(at)) * test_case.product({0, at.row, at.column + spec.n});
    };
    test_case.expect(swiglu_launchers(test_case, test_case.b()), expected, 0x1p-7);
  }
}

TEST_F(Gates, BetaAndAnyOtherNumberOfColumnsAreRefused) {
  const TypedCase<bf16> test_case({.m = 8, .n = 16, .k = 16, .gated = true});
  for (const std::int64_t columns : {16, 31}) {
    test_case.expect_refusal(swiglu_launchers(test_case, col_major(test_case.b().data, 16, columns)),
                             StatusCode::invalid_argument, "m x k, k x 2n and m x n");
  }
  const TypedCase<bf16> with_beta({.m = 8, .n = 16, .k = 16, .gated = true, .options = {.beta = 1}});
  with_beta.expect_refusal(swiglu_launchers(with_beta, with_beta.b()), StatusCode::invalid_argument, "beta");
}

constexpr Config four_runs{
    .tile = {64, 128, 64},
    .stages = 2,
    .warps = {4, 2, 1},
    .main_loop = detail::builds_for(Target::sm90) ? MainLoop::warp_specialised : MainLoop::automatic,
    .first_operand = FirstOperand::a};

TEST_F(Gates, TmaTakesTheHalvesWithSeveralWarpsAlongN) {
  const TypedCase<bf16> test_case({.m = 70, .n = 104, .k = 136, .gated = true});
  const auto run = [&](const Options& options) {
    return gemm<four_runs>(test_case.a(), test_case.b(), test_case.c(), options, gated(Lopsided{}));
  };
  test_case.expect({{"four runs", run}}, [&](const Position& at) {
    return Lopsided{}(static_cast<float>(test_case.product(at)),
                      static_cast<float>(test_case.product({0, at.row, at.column + 104})));
  });
}

// Here the halves meet within a row of B.
TEST_F(Gates, EachHalfGetsItsOwnBiasInEveryOtherLayout) {
  for (const CaseSpec& spec : random_specs(Form::single, true)) {
    const TypedCase<f16, f16, float, by_columns, by_rows, by_columns> test_case(spec);
    const GuardedMatrix biases(Element::f32, {1, 1, 2 * spec.n}, small_integers(4));
    const auto biased = [&](std::int64_t row, std::int64_t column) {
      return static_cast<float>(test_case.product({0, row, column}) + biases.at({0, 0, column}));
    };
    test_case.expect(
        launchers<streaming, unaligned_direct>(test_case.a(), test_case.b(), test_case.c(),
                                               gated(Lopsided{}, bias(biases.data<float>(), 2 * spec.n))),
        [&](const Position& at) { return Lopsided{}(biased(at.row, at.column), biased(at.row, at.column + spec.n)); });
  }
}

}  // namespace
}  // namespace weft::test
