// Products with MXFP4 and NVFP4 weights.
#include <bit>
#include <cmath>
#include <cstdint>
#include <limits>

#include "test/harness/faults.hpp"
#include "test/operations/quantised_b.hpp"

namespace weft::test {
namespace {

using Fp4 = DeviceTest;

const Generator codes = integers(1, 0, 15);

// Two codes to a byte. Where K is odd, the last byte's upper half holds one too, which must not count.
GuardedMatrix code_bytes(const CaseSpec& spec) {
  return {Element::int8,
          {spec.batches, (spec.k + 1) / 2, spec.gated ? 2 * spec.n : spec.n},
          [](const Position& at) {
            return codes({at.batch, 2 * at.row, at.column}) + 16 * codes({at.batch, 2 * at.row + 1, at.column});
          },
          by_columns};
}

struct Mxfp4Case : TypedCase<bf16> {
  explicit Mxfp4Case(const CaseSpec& spec, const Generator& exponents = integers(2, 124, 128))
      : TypedCase(with_b(spec,
                         [=](const Position& at) {
                           return e2m1_value(static_cast<int>(codes(at))) *
                                  std::exp2(exponents({at.batch, at.row / 32, at.column}) - 127);
                         })),
        blocks(code_bytes(spec)),
        scales(Element::int8, {spec.batches, (spec.k + 31) / 32, b().cols}, exponents, by_columns),
        weights(pack_batch(*this, [&](std::int64_t batch) {
          return mxfp4(batch_data<std::uint8_t>(blocks, batch), batch_data<e8m0>(scales, batch), spec.k, b().cols);
        })) {}

  GuardedMatrix blocks;
  GuardedMatrix scales;
  QuantisedMatrix<e8m0, Quantisation{Codes::e2m1, 32}> weights;
};

constexpr Config few_rows{.tile = {16, 32, 256}, .b_staging = Staging::shared, .stages = 2, .scale_sums = true};
constexpr Config by_ring{.tile = {32, 64, 128}, .stages = 3, .ring = 2};

auto expert_launchers(const Mxfp4Case& test_case) {
  return launchers<few_rows, by_ring>(test_case.grouped_a(), batched(test_case.weights, test_case.spec().batches),
                                      test_case.c());
}

TEST_F(Fp4, Mxfp4Experts) {
  for (const CaseSpec& spec : random_specs(Form::groups)) {
    const Mxfp4Case test_case(spec);
    test_case.expect(expert_launchers(test_case));
  }
}

TEST_F(Fp4, TheLeastAndTheLargestExponentsAreNumbersAndTheLastIsNan) {
  const Generator exponents = [](const Position& at) { return at.column == 0 ? 0 : at.column == 1 ? 252 : 255; };
  const Generator identity = [](const Position& at) { return at.row == at.column; };
  const Mxfp4Case test_case({.m = 32, .n = 3, .k = 32, .offsets = {0, 32}, .a = identity}, exponents);
  // AMD's older matrix unit flushes subnormals.
  test_case.expect(
      expert_launchers(test_case),
      [&](const Position& at) {
        return at.column == 2 ? std::numeric_limits<double>::quiet_NaN() : test_case.b_matrix().at(at);
      },
      for_amd ? 0x1p-120 : 0);
}

const Generator group_scales = [eighths = integers(2, 8, 12)](const Position& at) { return eighths(at) / 8; };

// The gate and what it multiplies have a global scale each.
struct Nvfp4Case : TypedCase<f16, f16, float> {
  explicit Nvfp4Case(const CaseSpec& spec)
      : TypedCase(with_b(spec,
                         [n = spec.n](const Position& at) {
                           return e2m1_value(static_cast<int>(codes(at))) *
                                  group_scales({at.batch, at.row / 16, at.column}) *
                                  global_scale({at.batch, 0, at.column / n});
                         })),
        bytes(code_bytes(spec)),
        scales(Element::e4m3, {spec.batches, (spec.k + 15) / 16, 2 * spec.n}, group_scales, by_columns),
        globals(Element::f32, {spec.batches, 1, 2}, global_scale) {}

  static double global_scale(const Position& at) { return std::exp2(at.column - at.batch); }

  [[nodiscard]] auto tensors(std::int64_t batch, std::int64_t count = 2) const {
    return nvfp4(batch_data<std::uint8_t>(bytes, batch), batch_data<e4m3>(scales, batch),
                 multiplied_by(batch_data<float>(globals, batch), count), spec().k, 2 * spec().n);
  }

  GuardedMatrix bytes;
  GuardedMatrix scales;
  GuardedMatrix globals;
};

TEST_F(Fp4, AGatedBatchOfNvfp4WhoseWarpsAndBlocksSplitK) {
  constexpr Config by_warps{.tile = {16, 32, 384}, .b_staging = Staging::shared, .stages = 2, .warps = {1, 1, 3}};
  constexpr Config by_blocks{.tile = {64, 128, 128}, .stages = 3, .ring = 2, .stream_k = true};
  for (CaseSpec spec : random_specs(Form::batch, true)) {
    spec.n = detail::round_up(spec.n, 16);
    Nvfp4Case test_case(spec);
    const auto b = pack_batch(test_case, [&](std::int64_t batch) { return test_case.tensors(batch); });
    test_case.expect(launchers<by_warps, by_blocks>(test_case.all_a(), batched(b, spec.batches), test_case.all_c(),
                                                    gated(Difference{})),
                     Difference::of(test_case));
  }
}

// Column j has the scale whose bits are j. Two of those are NaN.
TEST_F(Fp4, EveryCodeTimesEveryScaleOfNvfp4IsExactInBf16) {
  const Generator scale = [](const Position& at) {
    return static_cast<float>(std::bit_cast<e4m3>(static_cast<std::uint8_t>(at.column)));
  };
  const Generator identity = [](const Position& at) { return at.row == at.column; };
  TypedCase<bf16, bf16, float> t({.m = 16, .n = 256, .k = 16, .a = identity});
  const GuardedMatrix bytes(
      Element::int8, {1, 8, 256}, [](const Position& at) { return 34 * at.row + 16; }, by_columns);
  const GuardedMatrix scales(Element::int8, {1, 1, 256}, [](const Position& at) { return at.column; }, by_columns);
  const GuardedMatrix global(Element::f32, {1, 1, 1}, constant(3));
  const auto b =
      t.packed(nvfp4(bytes.data<std::uint8_t>(), scales.data<e4m3>(), multiplied_by(global.data<float>()), 16, 256));
  t.expect({{"a direct B", [&](const Options& options) { return gemm<by_ring>(t.a(), b, t.c(), options); }}},
           [&](const Position& at) { return e2m1_value(static_cast<int>(at.row)) * scale(at) * 3; });
}

TEST_F(Fp4, Nvfp4UnpacksToACodeInEachByteAndPacksFromThat) {
  constexpr Quantisation sixteens{Codes::e2m1, 16};
  Nvfp4Case test_case({.m = 1, .n = 9, .k = 75, .gated = true});
  const GuardedBuffer first(packed_size(test_case.tensors(0)));
  const GuardedBuffer second(first.bytes().size());
  const GuardedMatrix each(Element::int8, {1, 75, 18}, constant(16));
  const GuardedMatrix scales(Element::e4m3, {1, 5, 18}, constant(0));
  const GuardedMatrix globals(Element::f32, {1, 1, 18}, constant(0));
  const auto tensors = quantised<sixteens>(each.view<std::uint8_t>(), scales.view<e4m3>(), globals.view<float>());

  const FaultWord fault;
  ASSERT_TRUE(succeeds(pack(tensors, second.bytes(), nullptr, fault.get()).status()));
  EXPECT_TRUE(refuses(fault.status(), StatusCode::invalid_argument, {"column 0", "above 15"}));

  ASSERT_TRUE(succeeds(unpack(pack(test_case.tensors(0), first.bytes()).value(), tensors)));
  EXPECT_TRUE(each.holds(codes));
  EXPECT_TRUE(scales.holds(group_scales));
  EXPECT_TRUE(globals.holds([](const Position& at) { return at.column < 9 ? 1 : 2; }));
  ASSERT_TRUE(succeeds(pack(tensors, second.bytes()).status()));
  EXPECT_EQ(first.read<char>(), second.read<char>());

  EXPECT_TRUE(refuses(pack(test_case.tensors(0, 4), first.bytes()).status(), StatusCode::invalid_argument,
                      {"4 global scales", "18 columns"}));
}

}  // namespace
}  // namespace weft::test
