// fp8 with a scale for each 128 of K, and the kernel that quantises activations to that.
#include <algorithm>
#include <cmath>
#include <cstdint>
#include <limits>
#include <type_traits>
#include <vector>

#include <weft/quantise_blocks.hpp>

#include "test/harness/faults.hpp"
#include "test/operations/quantised_b.hpp"

namespace weft::test {
namespace {

using Fp8 = std::conditional_t<for_amd, e4m3_fnuz, e4m3>;

class BlockScales : public DeviceTest {
 protected:
  void SetUp() override {
    DeviceTest::SetUp();
    if (!IsSkipped() && !detail::check_fp8(detail::device_info(0).value()).ok()) GTEST_SKIP() << "this GPU has no fp8";
  }
};

std::int64_t blocks_in(std::int64_t extent) { return (extent + 127) / 128; }

// The reference multiplies what the codes and the scales stand for. Where the products share a matrix, they share its
// scales. Rows 2i and 2i + 1 of A are alike if it is to be gathered.
template <int Width, Layout CodeOrder = by_rows, Layout ScaleOrder = by_rows>
struct BlockCase : TypedCase<float> {
  explicit BlockCase(const CaseSpec& given, std::int64_t alike = 1) : BlockCase(given, alike, integers(5, 1, 3)) {}

  BlockCase(const CaseSpec& given, std::int64_t alike, const Generator& scale)
      : TypedCase(scaled(given, alike, scale)),
        a_codes(
            element_of<Fp8>(), {a_batches(), given.m, given.k},
            [&](const Position& at) { return given.a({at.batch, at.row / alike, at.column}); }, CodeOrder,
            given.a_spacing),
        b_codes(element_of<Fp8>(), {given.batches, given.k, b().cols}, given.b, by_columns, given.b_spacing),
        a_scales(
            Element::f32, {a_batches(), given.m, blocks_in(given.k)},
            [&](const Position& at) { return at.row % alike != 0 ? 0 : scale({at.batch, at.row / alike, at.column}); },
            ScaleOrder, {1, 1, given.a_spacing.batches}),
        b_scales(Element::f32, {given.batches, blocks_in(given.k), (b().cols + Width - 1) / Width}, scale,
                 ScaleOrder == by_rows ? by_columns : by_rows, {3, 1, given.b_spacing.batches}) {}

  static CaseSpec scaled(CaseSpec spec, std::int64_t alike, const Generator& scale) {
    spec.a = [=, code = spec.a](const Position& at) {
      return code({at.batch, at.row / alike, at.column}) * scale({at.batch, at.row / alike, at.column / 128});
    };
    spec.b = [=, code = spec.b](const Position& at) {
      return code(at) * scale({at.batch, at.row / 128, at.column / Width});
    };
    return spec;
  }

  [[nodiscard]] std::int64_t a_batches() const { return spec().offsets.empty() ? spec().batches : 1; }
  [[nodiscard]] auto a_code_view() const { return a_codes.view<const Fp8, CodeOrder>(); }
  [[nodiscard]] auto b_code_view() const { return b_codes.view<const Fp8, by_columns>(); }
  [[nodiscard]] auto a_scale_view() const { return a_scales.view<const float, ScaleOrder>(); }
  [[nodiscard]] auto b_scale_view() const {
    return b_scales.view<float, ScaleOrder == by_rows ? by_columns : by_rows>();
  }
  [[nodiscard]] auto all_scaled_b() const {
    return block_scaled<Width>(b_codes.batch_of(b_code_view()), b_scales.batch_of(b_scale_view()));
  }

  GuardedMatrix a_codes;
  GuardedMatrix b_codes;
  GuardedMatrix a_scales;
  GuardedMatrix b_scales;
};

// The first has a tile that crosses B's blocks, and splits K. The second has half a block in each K block.
constexpr Config a_first{.tile = {64, 192, 128}, .stages = 2, .stream_k = true};
constexpr Config b_first{.tile = {48, 64, 64}, .b_staging = direct, .stages = 3, .ring = 2};

template <class AScales, class BScales>
auto layer_launchers(const BlockCase<128>& test_case, const AScales& a_scales, const BScales& b_scales) {
  return launchers<a_first, b_first>(block_scaled(test_case.a_code_view(), a_scales),
                                     block_scaled<128>(test_case.b_code_view(), b_scales), test_case.c());
}

TEST_F(BlockScales, ALinearLayer) {
  for (const CaseSpec& spec : random_specs(Form::single)) {
    const BlockCase<128> test_case(spec);
    test_case.expect(layer_launchers(test_case, test_case.a_scale_view(), test_case.b_scale_view()), {}, 0,
                     &test_case.a_scales);
  }
}

// A warp loads the scales of up to 64 K blocks at once.
TEST_F(BlockScales, ALongKTakesSeveralLoadsOfScales) {
  const BlockCase<128> test_case({.m = 20, .n = 140, .k = 70 * 128, .multiprocessors = 1});
  test_case.expect(layer_launchers(test_case, test_case.a_scale_view(), test_case.b_scale_view()));
}

TEST_F(BlockScales, ABatchWithAScaleForEachColumnInOtherLayouts) {
  constexpr Config deep{.tile = {32, 80, 192}, .stages = 2, .warps = {2, 1, 1}, .first_operand = FirstOperand::a};
  constexpr Config unaligned{.tile = {16, 32, 128}, .b_staging = direct, .stages = 2, .ring = 2, .alignment = 1};
  for (const CaseSpec& spec : random_specs(Form::batch)) {
    const BlockCase<1, by_columns, by_columns> test_case(spec);
    const auto a = block_scaled(test_case.a_codes.batch_of(test_case.a_code_view()),
                                test_case.a_scales.batch_of(test_case.a_scale_view()));
    test_case.expect(launchers<deep, unaligned>(a, test_case.all_scaled_b(), test_case.all_c()));
  }
}

auto expert_launchers(const BlockCase<128>& test_case, const GuardedMatrix& indices, const GuardedMatrix& a_scales) {
  constexpr Config wide{.tile = {64, 128, 128}, .stages = 2};
  constexpr Config narrow{.tile = {16, 32, 512}, .b_staging = direct, .stages = 2, .ring = 2, .warps = {1, 1, 2}};
  const auto rows = grouped(gather(test_case.a_code_view(), indices.data<std::int32_t>(), test_case.spec().m),
                            test_case.offsets().data<std::int32_t>());
  return launchers<wide, narrow>(block_scaled(rows, a_scales.view<float>()), test_case.all_scaled_b(), test_case.c(),
                                 gated(Difference{}));
}

TEST_F(BlockScales, GatedExpertsGatherTheirRowsAndScales) {
  for (CaseSpec spec : random_specs(Form::groups, true)) {
    spec.n = detail::round_up(spec.n, 128);
    const BlockCase<128> test_case(spec, 2);
    const GuardedMatrix indices(Element::int32, {1, 1, spec.m}, [](const Position& at) { return at.column / 2 * 2; });
    test_case.expect(expert_launchers(test_case, indices, test_case.a_scales), Difference::of(test_case));
  }
}

TEST_F(BlockScales, AGateThatEndsWithinABlockIsRefused) {
  const BlockCase<128> test_case({.m = 4, .n = 192, .k = 128, .offsets = {0, 4}, .gated = true});
  const GuardedMatrix indices(Element::int32, {1, 1, 4}, constant(0));
  test_case.expect_refusal(expert_launchers(test_case, indices, test_case.a_scales), StatusCode::unsupported,
                           "a multiple of 256 columns");
}

TEST_F(BlockScales, TheRowOfABadIndexIsZerosWhateverTheScalesAre) {
  const FaultWord fault;
  const BlockCase<128> test_case(
      {.m = 4, .n = 128, .k = 128, .offsets = {0, 4}, .gated = true, .options = {.fault = fault.get()}});
  const GuardedMatrix indices(Element::int32, {1, 1, 4}, constant(4));
  const GuardedMatrix scales(Element::f32, {1, 4, 1}, constant(std::numeric_limits<double>::quiet_NaN()));
  test_case.expect(expert_launchers(test_case, indices, scales), constant(0));
  EXPECT_TRUE(refuses(fault.status(), StatusCode::invalid_argument, {"index 0 of the gather"}));
}

constexpr Config through_stages{.tile = {32, 64, 256}, .b_staging = Staging::shared, .stages = 2};
constexpr Config through_ring{.tile = {16, 32, 128}, .stages = 2, .ring = 2, .alignment = 1};

TEST_F(BlockScales, Int4WeightsWithZeroPointsStayExact) {
  constexpr Quantisation int4{.group_size = 64, .zero_points = true};
  for (CaseSpec spec : random_specs(Form::single)) {
    // BlockCase multiplies these by scales that this B does not have.
    const Generator weights = random_generators(int4).value();
    spec.b = [=, scale = integers(5, 1, 3)](const Position& at) {
      return weights(at) / scale({0, at.row / 128, at.column / 128});
    };
    BlockCase<128> test_case(spec);
    const QuantisedB<f16, int4> tensors({1, spec.k, spec.n});
    test_case.expect(
        launchers<through_stages, through_ring>(block_scaled(test_case.a_code_view(), test_case.a_scale_view()),
                                                test_case.packed(tensors.tensors()), test_case.c()));
  }
}

TEST_F(BlockScales, E2m1WeightsWithAnAOfE5m2) {
  constexpr Quantisation fp4{Codes::e2m1, for_amd ? 64 : 32};
  const QuantisedGenerators generators = random_generators(fp4);
  const Generator codes = integers(1, 0, 15);
  for (const CaseSpec& spec : random_specs(Form::single)) {
    TypedCase<std::conditional_t<for_amd, e5m2_fnuz, e5m2>, float, float> test_case(
        with_b(spec, [&](const Position& at) {
          return e2m1_value(static_cast<int>(codes(at))) * generators.scale({0, at.row / fp4.group_size, at.column});
        }));
    const GuardedMatrix bytes(Element::int8, {1, spec.k, spec.n}, codes);
    const GuardedMatrix scales(Element::f32, {1, detail::groups_of(fp4, spec.k), spec.n}, generators.scale);
    const auto b = test_case.packed(quantised<fp4>(bytes.view<std::uint8_t>(), scales.view<float>()));
    test_case.expect(
        {{"a direct B",
          [&](const Options& options) { return gemm<through_ring>(test_case.a(), b, test_case.c(), options); }, true}});
  }
}

// A column's largest scale is its last, which is no power of two, so any other normaliser would round differently.
QuantisedGenerators generators_to_round(const Quantisation& quantisation, std::int64_t k) {
  QuantisedGenerators generators = random_generators(quantisation);
  generators.scale = [last = detail::groups_of(quantisation, k) - 1,
                      sixteenths = integers(2, -15, 15)](const Position& at) {
    return (at.row == last ? -16 : sixteenths(at)) * std::ldexp(0.75, -static_cast<int>((at.column + at.batch) % 9));
  };
  return generators;
}

constexpr Config fast_wide{
    .tile = {64, 128, 128}, .b_staging = Staging::shared, .stages = 2, .stream_k = true, .fast_math = true};
constexpr Config fast_split{.tile = {16, 32, 256}, .stages = 2, .ring = 2, .warps = {1, 1, 2}, .fast_math = true};

TEST_F(BlockScales, FastMathRoundsEachWeightOnNvidia) {
  constexpr Quantisation int4{.group_size = 64, .zero_points = true};
  std::vector<CaseSpec> specs = random_specs(Form::batch, true);
  specs.push_back({.m = 40, .n = 16, .k = 2208, .gated = true});
  for (CaseSpec spec : specs) {
    spec.n = detail::round_up(spec.n, 16);
    // So few terms stay exact in wgmma's sums.
    spec.a = [period = spec.k / 8 + 1](const Position& at) { return (at.column + 7 * at.row) % period == 0; };
    const QuantisedGenerators generators = generators_to_round(int4, spec.k);
    const Generator exact = generators.value();
    const Generator rounded = [&](const Position& at) {
      const double normaliser = -generators.scale({at.batch, (spec.k - 1) / 64, at.column}) / 16;
      return normaliser * e4m3(static_cast<float>(exact(at) / normaliser));
    };
    TypedCase<Fp8, float, float> test_case(with_b(spec, for_amd ? exact : rounded));
    const QuantisedB<f16, int4> tensors({spec.batches, spec.k, 2 * spec.n}, generators);
    const auto b = batched(tensors.packed_in(test_case.allocate(tensors.bytes())), spec.batches);
    const auto a = test_case.all_a();
    const auto c = test_case.all_c();
    test_case.expect(
        {{"blocks along K",
          [&](const Options& options) { return gemm<fast_wide>(a, b, c, options, gated(Difference{})); }},
         {"warps along K",
          [&](const Options& options) { return gemm<fast_split>(a, b, c, options, gated(Difference{})); }}},
        Difference::of(test_case));
  }
}

TEST_F(BlockScales, ScalesThatDoNotFitAreRefused) {
  const BlockCase<128> test_case({.m = 16, .n = 144, .k = 272});
  const auto a = test_case.a_scale_view();
  const auto b = test_case.b_scale_view();
  const auto expect = [&](const auto& a_scales, const auto& b_scales, const char* phrase) {
    test_case.expect_refusal(layer_launchers(test_case, a_scales, b_scales), StatusCode::invalid_argument, phrase);
  };
  expect(row_major(a.data, 16, 2), b, "A's scales is 16 x 2, but must be 16 x 3");
  expect(a, col_major(b.data, 2, 3), "B's scales is 2 x 3, but must be 3 x 2");
  expect(a, col_major<float>(nullptr, 3, 2), "must not be null");
  expect(a, col_major(test_case.c().data, 3, 2), "C shares elements with the matrix of B's scales");
}

template <class T, Layout Order>
void expect_quantised(std::int64_t m, std::int64_t k, int offset, ScaleRounding rounding) {
  const Generator values = [number = integers(1, -200, 200), power = integers(2, -30, 4)](const Position& at) {
    return at.row == 1 ? 0 : number(at) * std::exp2(power({0, at.row, at.column / 128}));
  };
  const GuardedMatrix x(element_of<T>(), {1, m, k}, values, by_rows, {.offset = offset});
  const GuardedMatrix codes(element_of<Fp8>(), {1, m, k}, constant(1), by_rows, {.offset = offset});
  const GuardedMatrix scales(Element::f32, {1, m, blocks_in(k)}, constant(1), Order, {2, 1});
  const Table expected = scales.table_of([&](const Position& at) {
    float largest = 1e-4F;
    for (std::int64_t i = 128 * at.column; i < std::min(128 * at.column + 128, k); ++i) {
      largest = std::max(largest, static_cast<float>(std::abs(x.at({0, at.row, i}))));
    }
    const float scale = largest / (for_amd ? 240.0F : 448.0F);
    return rounding == ScaleRounding::none ? scale : std::exp2(std::ceil(std::log2(double{scale})));
  });
  fill_late(x.any(), x.initial(), nullptr);
  ASSERT_TRUE(
      succeeds(quantise_blocks(x.view<const T>(), codes.view<Fp8>(), scales.view<float, Order>(), nullptr, rounding)));
  EXPECT_TRUE(scales.holds(expected.values()));
  EXPECT_TRUE(codes.holds([&](const Position& at) {
    return static_cast<float>(x.at(at)) * (1 / static_cast<float>(expected.at({0, at.row, at.column / 128})));
  }));
}

TEST_F(BlockScales, ActivationsAreQuantisedByTheirBlocksLargestMagnitudes) {
  expect_quantised<bf16, by_rows>(19, 400, 0, ScaleRounding::none);
  expect_quantised<bf16, by_columns>(5, 131, 1, ScaleRounding::up_to_power_of_two);
  expect_quantised<float, by_rows>(3, 260, 0, ScaleRounding::none);

  const GuardedMatrix x(Element::bf16, {1, 2, 130}, constant(1));
  const GuardedMatrix scales(Element::f32, {1, 2, 2}, constant(1));
  const auto over_x = row_major(x.data<Fp8>(), 2, 130);
  EXPECT_TRUE(refuses(quantise_blocks(x.view<bf16>(), over_x, scales.view<float>()), StatusCode::invalid_argument,
                      {"must not overlap"}));
  EXPECT_TRUE(refuses(quantise_blocks(x.view<bf16>(), over_x, row_major(scales.data<float>(), 2, 1)),
                      StatusCode::invalid_argument, {"its scales 2 x 2"}));
}

TEST_F(BlockScales, AnInfinityMakesItsBlockNan) {
  const GuardedMatrix x(Element::bf16, {1, 1, 128}, [](const Position& at) {
    return at.column == 77 ? std::numeric_limits<double>::infinity() : 1;
  });
  for (const ScaleRounding rounding : {ScaleRounding::none, ScaleRounding::up_to_power_of_two}) {
    const GuardedMatrix codes(element_of<Fp8>(), {1, 1, 128}, constant(1));
    const GuardedMatrix scale(Element::f32, {1, 1, 1}, constant(1));
    ASSERT_TRUE(succeeds(quantise_blocks(x.view<bf16>(), codes.view<Fp8>(), scale.view<float>(), nullptr, rounding)));
    EXPECT_TRUE(scale.holds(constant(std::numeric_limits<double>::quiet_NaN())));
    EXPECT_TRUE(codes.holds(constant(std::numeric_limits<double>::quiet_NaN())));
  }
}

}  // namespace
}  // namespace weft::test
