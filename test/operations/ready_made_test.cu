// The ready-made epilogues of <weft/epilogues.hpp>. Those that join columns run both where a warp has them all and
// where it has not.
#include <algorithm>
#include <bit>
#include <cmath>
#include <cstdint>

#include <weft/epilogues.hpp>

#include "support/reference/reference.hpp"
#include "test/harness/outputs.hpp"
#include "test/harness/typed_case.hpp"

namespace weft::test {
namespace {

using ReadyMade = DeviceTest;

constexpr int blocks = detail::builds_for(Target::sm90) ? 2 : 1;
constexpr Config whole_rows{.tile = {64, 256, 32}, .b_staging = Staging::shared, .stages = 2, .warps = {4, 1, 1}};
constexpr Config split_rows{.tile = {48, 256, 32},
                            .b_staging = direct,
                            .stages = 3,
                            .ring = 2,
                            .first_operand = FirstOperand::b,
                            .alignment = 2,
                            .cluster = {1, 1, blocks}};

double exact_gelu(double x) { return x * std::erfc(-x / std::sqrt(2.0)) / 2; }

double slope(double (*function)(double), double x) { return (function(x + 1e-5) - function(x - 1e-5)) / 2e-5; }

// The adjacent pairs turn first, with heads of 32, and then the halves of heads of 128.
TEST_F(ReadyMade, RotaryTurnsItsHeadsInBothPairings) {
  for (CaseSpec spec : random_specs(Form::single)) {
    spec.n += 128;
    const TypedCase<bf16> t(spec);
    const GuardedMatrix tables(Element::f32, {1, spec.m, 160}, small_integers(4), by_rows, spec.c_spacing);
    const auto table = [&](int first, int count) {
      return row_major(tables.data<const float>() + first, spec.m, count, tables.any().leading_dimension);
    };
    const std::int64_t narrow = (spec.n - 40) / 32 * 32;
    const std::int64_t wide = spec.n / 128 * 128;
    const auto turned = [&](const Generator& x, const Position& at, std::int64_t distance, std::int64_t cosine,
                            int sines) {
      const double other = x({0, at.row, at.column ^ distance}) * tables.at({0, at.row, cosine + sines});
      return x(at) * tables.at({0, at.row, cosine}) + ((at.column & distance) != 0 ? other : -other);
    };
    const Generator product = [&](const Position& at) { return t.product(at); };
    const Generator once = [&](const Position& at) {
      return at.column < narrow ? turned(product, at, 1, at.column % 32 / 2, 16) : product(at);
    };
    const auto all = [&](std::int64_t columns) {
      return launchers<whole_rows, split_rows>(t.a(), t.b(), t.c(),
                                               chain(rotary<32, Pairing::adjacent>(table(0, 16), table(16, 16), narrow),
                                                     rotary<128>(table(32, 64), table(96, 64), columns)));
    };
    t.expect(all(wide), [&](const Position& at) {
      return at.column < wide ? turned(once, at, 64, 32 + at.column % 64, 64) : once(at);
    });
    t.expect_refusal(all(wide - 64), StatusCode::invalid_argument, "whole heads of 128");
  }
}

struct Lopsided {
  WEFT_HOST_DEVICE float operator()(float gate, float up) const { return gate > 0 ? gate + 3 * up : up - 7; }
};

// With scales that are powers of two, each element has one right value. With others, only each scale has.
template <bool Interleaved>
void expect_gate_into_fp8(ScaleRounding rounding = ScaleRounding::up_to_power_of_two) {
  for (const CaseSpec& spec : random_specs(Form::single, true)) {
    const TypedCase<bf16, bf16, e4m3> t(spec);
    const GuardedMatrix biases(Element::f32, {1, 1, 2 * spec.n}, small_integers(4));
    const GuardedMatrix kept(Element::bf16, {1, spec.m, 2 * spec.n}, constant(9), by_rows, spec.c_spacing);
    const GuardedMatrix scales(Element::f32, {1, spec.m, (spec.n + 127) / 128}, constant(9), by_columns);
    const GuardedMatrix largest(Element::f32, {1, 1, 1}, constant(9));
    const auto biased = [&](const Position& at) { return t.product(at) + biases.at({0, 0, at.column}); };
    const auto joined = [&](std::int64_t row, std::int64_t column) {
      return Lopsided{}(static_cast<float>(biased({0, row, Interleaved ? 2 * column : column})),
                        static_cast<float>(biased({0, row, Interleaved ? 2 * column + 1 : column + spec.n})));
    };
    float of_all = 0;
    const Table scale = scales.table_of([&](const Position& at) {
      float most = 0;
      for (std::int64_t column = 128 * at.column; column < std::min(128 * at.column + 128, spec.n); ++column) {
        most = std::max(most, std::abs(joined(at.row, column)));
      }
      of_all = std::max(of_all, most);
      const double exact = std::max(most, 1e-4F) / 448;
      return rounding == ScaleRounding::none ? exact : std::exp2(std::ceil(std::log2(exact)));
    });

    const auto gate =
        chain(bias(biases.data<float>(), 2 * spec.n), keep(kept.view<bf16>()), gated(Lopsided{}),
              largest_magnitude(largest.data<float>()), block_scales(scales.view<float, by_columns>(), rounding));
    std::vector<Launcher> all;
    if constexpr (Interleaved) {
      all = launchers<whole_rows, split_rows>(t.a(), t.b(), t.c(), interleaved(gate));
    } else {
      all = launchers<whole_rows, split_rows>(t.a(), t.b(), t.c(), gate);
    }
    t.expect(
        writing(
            all,
            {{kept, biased}, {scales, [&](const Position& at) { return scale.at(at); }}, {largest, constant(of_all)}}),
        [&](const Position& at) { return joined(at.row, at.column) / scale.at({0, at.row, at.column / 128}); },
        rounding == ScaleRounding::none ? 0.125 : 0);
  }
}

TEST_F(ReadyMade, AGateKeepsItsInputAndGivesBlocksOfFp8) { expect_gate_into_fp8<false>(); }
TEST_F(ReadyMade, ABlocksScaleIsRoundedAsADivisionIs) { expect_gate_into_fp8<false>(ScaleRounding::none); }
TEST_F(ReadyMade, AGatesHalvesMayInterleave) { expect_gate_into_fp8<true>(); }

// The gradient of "up" takes the place of "up" itself.
TEST_F(ReadyMade, SwigluBackwardGivesBothGradientsAndThatOfTheBias) {
  for (CaseSpec spec : random_specs(Form::single)) {
    spec.options.alpha /= 64;
    const TypedCase<f16, f16, float> t(spec);
    const GuardedMatrix gate(Element::f32, {1, spec.m, spec.n}, small_integers(4));
    const GuardedMatrix up(Element::f32, {1, spec.m, spec.n}, small_integers(5));
    const GuardedMatrix sums(Element::f32, {1, 1, spec.n}, constant(9));
    const auto of_gate = [&](const Position& at) {
      return t.product(at) * up.at(at) * slope(support::silu, gate.at(at));
    };
    const auto of_bias = [&](const Position& at) {
      double sum = 0;
      for (std::int64_t row = 0; row < spec.m; ++row) sum += of_gate({0, row, at.column});
      return sum;
    };
    const auto epilogue = chain(swiglu_backward(gate.view<float>(), up.view<float>(), up.view<float>()),
                                bias_gradient(sums.data<float>(), spec.n));
    t.expect(writing(launchers<wide_shared, small_direct>(t.a(), t.b(), t.c(), epilogue),
                     {{up, [&](const Position& at) { return t.product(at) * support::silu(gate.at(at)); }, 1e-5},
                      {sums, of_bias, 1e-2}}),
             of_gate, 1e-4);
  }
}

// Each kernel reads the sums that each leaves. One call does both, on two buffers.
TEST_F(ReadyMade, RmsNormSpansTwoCalls) {
  for (const CaseSpec& spec : random_specs(Form::single)) {
    const TypedCase<bf16, bf16, float> t(spec);
    const Position extents{1, 1, partial_sums_size(spec.m, spec.n)};
    const GuardedMatrix earlier(Element::f32, extents, constant(NAN));
    const GuardedMatrix later(Element::f32, extents, constant(NAN));
    const auto call = [&](const GuardedMatrix& written, const GuardedMatrix& read) {
      return launchers<wide_shared, unaligned_direct>(
          t.a(), t.b(), t.c(),
          chain(keep_squares(partial_sums(written.data<float>(), spec.m, spec.n)),
                rms_scales(partial_sums(read.data<float>(), spec.m, spec.n), 0.5F)));
    };
    std::vector<double> squares(static_cast<std::size_t>(spec.m));
    for (std::int64_t i = 0; i < spec.m * spec.n; ++i) {
      squares.data()[i / spec.n] += std::pow(t.product({0, i / spec.n, i % spec.n}), 2) / static_cast<double>(spec.n);
    }
    const std::vector<Launcher> writers = call(earlier, later);
    for (const Launcher& writer : {writers.front(), writers.back()}) {
      later.restore();
      t.expect({writer}, constant(NAN));  // Nothing has written the sums that it reads.
      if (!spec.aligned && !writer.takes_any_alignment) continue;
      t.expect(
          call(later, earlier),
          [&](const Position& at) { return t.product(at) / std::sqrt(squares.data()[at.row] + 0.5); }, 1e-5);
    }
    EXPECT_TRUE(earlier.buffer().guards_intact());
  }
}

// Sums as another epilogue would have left them: a row has 70 partials, of which only the last is not 0.
struct WrittenSums {
  static constexpr int columns = 1024;
  static constexpr int count = 70;

  WrittenSums(std::int64_t rows, const Generator& sum)
      : memory(Element::f32, {1, rows, partial_sums_size(1, columns)},
               [&](const Position& at) -> double {
                 if (at.column == 0) return std::bit_cast<float>(count);
                 return at.column < detail::sums_header + count - 1 ? 0 : sum({0, at.row, 0});
               }),
        tensor(partial_sums(memory.data<float>(), rows, columns)) {}

  GuardedMatrix memory;
  detail::PartialSums tensor;
};

struct ScaledAndShifted {
  WEFT_HOST_DEVICE float operator()(float x, float scale, float shift) const { return x * scale + shift; }
};

// In the first, each warp adds up the rows that it multiplies.
constexpr Config tall_rows{.tile = {128, 64, 32}, .b_staging = Staging::shared, .stages = 2, .warps = {8, 1, 1}};
constexpr Config swapped_rows{.tile = {48, 128, 32}, .b_staging = direct, .stages = 3, .ring = 2};

TEST_F(ReadyMade, SeveralPartialSumsAreReadOnBothSidesOfAGate) {
  const Generator values[] = {small_integers(6), small_integers(7), small_integers(8)};
  for (const CaseSpec& spec : random_specs(Form::single, true)) {
    const TypedCase<bf16, bf16, float> t(spec);
    const WrittenSums sums[] = {{spec.m, values[0]}, {spec.m, values[1]}, {spec.m, values[2]}};
    const auto epilogue = chain(fuse(ScaledAndShifted{}, sums[0].tensor, sums[1].tensor), gated(Lopsided{}),
                                fuse(ScaledAndShifted{}, sums[2].tensor, sums[0].tensor));
    t.expect(launchers<tall_rows, swapped_rows>(t.a(), t.b(), t.c(), epilogue), [&](const Position& at) {
      const auto sum = [&](int which) { return values[which]({0, at.row, 0}); };
      const auto half = [&](std::int64_t column) {
        return static_cast<float>(t.product({0, at.row, column}) * sum(0) + sum(1));
      };
      return Lopsided{}(half(at.column), half(at.column + spec.n)) * sum(2) + sum(0);
    });
  }
}

TEST(Activations, TheExactGeluAndTheSlopesMatchTheirFormulas) {
  const auto of_tanh_form = gelu_backward(scalar<float>(nullptr)).function;
  const auto of_exact_form = exact_gelu_backward(scalar<float>(nullptr)).function;
  for (int i = -400; i <= 400; ++i) {
    const float x = static_cast<float>(i) / 32;
    EXPECT_NEAR(ExactGelu{}(x), exact_gelu(x), 3e-7 * std::abs(x));
    EXPECT_NEAR(of_tanh_form(3, x), 3 * slope(support::gelu, x), 1e-5);
    EXPECT_NEAR(of_exact_form(3, x), 3 * slope(exact_gelu, x), 1e-5);
  }
  for (const float huge : {-1e30F, 1e30F}) {
    EXPECT_EQ(ExactGelu{}(huge), std::max(huge, 0.0F));
    EXPECT_EQ(of_tanh_form(1, huge), huge > 0 ? 1 : 0);
    EXPECT_EQ(of_exact_form(1, huge), huge > 0 ? 1 : 0);
  }
  EXPECT_TRUE(std::isnan(ExactGelu{}(NAN)) && std::isnan(of_tanh_form(1, NAN)));
}

TEST(Activations, TheClampedGateBoundsTheGateAboveAndUpOnBothSides) {
  for (const float gate : {-20.0F, -1.0F, 3.0F, 20.0F}) {
    for (const float up : {-20.0F, 0.5F, 20.0F}) {
      const double bounded = std::min(gate, 7.0F);
      EXPECT_NEAR(ClampedSwiglu{}(gate, up),
                  bounded / (1 + std::exp(-1.702 * bounded)) * (std::clamp(up, -7.0F, 7.0F) + 1), 1e-4);
    }
  }
  EXPECT_TRUE(std::isnan(ClampedSwiglu{}(NAN, 1)) && std::isnan(ClampedSwiglu{}(1, NAN)));
}

}  // namespace
}  // namespace weft::test
