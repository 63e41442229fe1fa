// Products with a quantised B.
#include <cstdint>
#include <vector>

#include "test/operations/quantised_b.hpp"

#ifndef WEFT_EMULATE
#include "test/harness/graph.hpp"
#endif

namespace weft::test {
namespace {

using Quantised = DeviceTest;

constexpr Staging shared = Staging::shared;
constexpr bool has_clusters = detail::builds_for(Target::sm90);

constexpr Quantisation int4{};
constexpr Quantisation int4_small_groups{.codes = Codes::int4, .group_size = 32, .zero_points = true};
constexpr Quantisation int8_columns{.codes = Codes::int8, .group_size = 0, .zero_points = true};
constexpr Quantisation int8_groups{.codes = Codes::int8, .group_size = 128, .zero_points = true};
constexpr Quantisation fp8{.codes = Codes::e4m3, .group_size = 64};

template <class T, Quantisation quantisation, class C = T, Layout Order = by_rows, class Scale = T>
struct QuantisedCase : TypedCase<T, T, C, Order, by_columns, Order> {
  explicit QuantisedCase(const CaseSpec& spec, const QuantisedGenerators& generators = random_generators(quantisation))
      : QuantisedCase::TypedCase(with_b(spec, generators.value())),
        tensors({spec.batches, spec.k, spec.gated ? 2 * spec.n : spec.n}, generators),
        buffer(this->allocate(tensors.bytes())),
        weights(tensors.packed_in(buffer)) {}

  QuantisedB<Scale, quantisation> tensors;
  std::span<std::byte> buffer;
  QuantisedMatrix<Scale, quantisation> weights;
};

// Under sm90, the first has TMA and splits K both ways. The second has wgmma, half a group in each K block, and a ring
// that is refilled by halves.
constexpr Config decoding{.tile = {16, 32, 256},
                          .b_staging = shared,
                          .stages = 2,
                          .cluster = {1, 1, has_clusters ? 2 : 1},
                          .scale_sums = true};
constexpr Config deep_ring{.tile = {32, 64, for_amd ? 128 : 64}, .stages = 3, .ring = for_amd ? 2 : 6};

auto int4_launchers(const QuantisedCase<bf16, int4>& test_case) {
  return launchers<decoding, deep_ring>(test_case.a(), test_case.weights, test_case.c());
}

TEST_F(Quantised, Int4OfAnyShape) {
  for (const CaseSpec& spec : random_specs(Form::single)) {
    const QuantisedCase<bf16, int4> test_case(spec);
    test_case.expect(int4_launchers(test_case));
  }
}

// Under sm90, the first loads its scales by itself, since a K block is half a group. The second has two atoms a warp.
constexpr Config by_step{.tile = {64, 64, for_amd ? 128 : 64}, .b_staging = shared, .stages = 2, .ring = 1};
constexpr Config wide_by_step{.tile = {64, 128, 128}, .b_staging = shared, .stages = 2, .ring = 1, .warps = {1, 4, 1}};

TEST_F(Quantised, ARingOfOneConvertsEachStepByItself) {
  for (const CaseSpec& spec : random_specs(Form::single)) {
    const QuantisedCase<bf16, int4> t(spec);
    t.expect(launchers<by_step, wide_by_step>(t.a(), t.weights, t.c()));
  }
}

TEST_F(Quantised, TheCallerPadsNothing) {
  for (const std::int64_t n : {support::emulated ? 1 : 128, 32}) {
    const QuantisedCase<bf16, int4> test_case({.m = 3, .n = n, .k = 10944});
    test_case.expect(int4_launchers(test_case));
  }
}

TEST_F(Quantised, AnIdentityAGivesTheRowsOfB) {
  std::vector<Shape> shapes{{16, 256, 512}};
  if (!support::emulated) shapes.push_back({512, 4096, 4096});
  for (const auto [m, n, k] : shapes) {
    const QuantisedCase<bf16, int4> test_case(
        {.m = m, .n = n, .k = k, .a = [](const Position& at) { return at.row == at.column; }});
    test_case.expect(int4_launchers(test_case), random_generators(int4).value());
  }
}

TEST_F(Quantised, AnIdentityBGivesA) {
  const QuantisedGenerators identity{int4, [](const Position& at) { return at.row == at.column ? 4 : 0; },
                                     constant(0.25), constant(0)};
  for (const std::int64_t m : {1, 16, 17, 128, 4096}) {
    if (support::emulated && m > 17) break;
    const QuantisedCase<bf16, int4> test_case({.m = m, .n = 256, .k = 256}, identity);
    test_case.expect(int4_launchers(test_case), small_integers(1));
  }
}

TEST_F(Quantised, WithNoKOrNoAlphaOnlyBetaCounts) {
  for (const std::int64_t k : {0, 64}) {
    const QuantisedCase<bf16, int4> test_case(
        {.m = 5, .n = 24, .k = k, .options = {.alpha = k == 0 ? 1.0F : 0.0F, .beta = 2}});
    test_case.expect(int4_launchers(test_case));
  }
}

TEST_F(Quantised, ABThatThePreviousKernelWritesLateIsUsed) {
  const QuantisedCase<bf16, int4> test_case({.m = 8, .n = 64, .k = 512});
  std::vector<std::uint8_t> bytes(test_case.buffer.size());
  support::copy_to_host(bytes.data(), test_case.buffer.data(), bytes.size());
  const GuardedMatrix stored(Element::int8, {1, 1, std::ssize(bytes)},
                             [&](const Position& at) { return bytes.data()[at.column]; });
  const auto b = open_packed<bf16, int4>(test_case.weights.record(), {stored.data<std::byte>(), bytes.size()});
  test_case.expect(launchers<decoding, deep_ring>(test_case.a(), b.value(), test_case.c()), {}, 0, &stored);
}

TEST_F(Quantised, Int8WithAZeroPointForEachColumnInOtherLayouts) {
  constexpr Config tall{.tile = {64, 64, 64}, .b_staging = shared, .stages = 2};
  constexpr Config unaligned{.tile = {16, 32, 128}, .stages = 2, .ring = 2, .alignment = 2, .scale_sums = true};
  for (const CaseSpec& spec : random_specs(Form::single)) {
    const QuantisedCase<bf16, int8_columns, float, by_columns> test_case(spec);
    test_case.expect(launchers<tall, unaligned>(test_case.a(), test_case.weights, test_case.c()));
  }
}

constexpr Config deep_shared{.tile = {16, 32, 256}, .b_staging = shared, .stages = 2, .warps = {1, 2, 1}};
constexpr Config deep_direct{.tile = {16, 32, 192}, .stages = 2, .ring = 2, .warps = {1, 2, 1}};

// Beyond K, a code of 0 less this zero point would overflow f16 under this scale, and meet A's zeros.
template <Quantisation quantisation>
void expect_no_overflow_beyond_k(std::int64_t k) {
  const Generator codes = [](const Position& at) { return at.row == at.column % 128 ? -126 : -127; };
  const QuantisedCase<f16, quantisation> test_case(
      {.m = 70, .n = support::emulated ? 32 : 4096, .k = k, .a = constant(1)},
      {quantisation, codes, constant(1024), constant(-127)});
  test_case.expect(launchers<deep_shared, deep_direct>(test_case.a(), test_case.weights, test_case.c()),
                   constant(1024));
}

TEST_F(Quantised, WhatLiesBeyondKCannotOverflow) {
  for (const std::int64_t k : {128, 1040}) {
    expect_no_overflow_beyond_k<int8_columns>(k);
    expect_no_overflow_beyond_k<int8_groups>(k);
  }
}

constexpr Config by_threads{.tile = {32, 32, 128}, .b_staging = shared, .stages = 2, .alignment = 2};
constexpr Config streaming{.tile = {64, 64, 64}, .stages = 3, .ring = 2, .stream_k = true};

TEST_F(Quantised, ABatchOfFp8WithABias) {
  for (const CaseSpec& spec : random_specs(Form::batch)) {
    const QuantisedCase<f16, fp8> test_case(spec);
    const GuardedMatrix biases(Element::f32, {1, 1, spec.n}, small_integers(4));
    test_case.expect(launchers<by_threads, streaming>(test_case.all_a(), batched(test_case.weights, spec.batches),
                                                      test_case.all_c(), bias(biases.data<float>(), spec.n)),
                     [&](const Position& at) { return test_case.product(at) + biases.at({0, 0, at.column}); });
  }
}

TEST_F(Quantised, ABatchStrideThatMisalignsItsMembersIsRefused) {
  const QuantisedCase<f16, fp8> test_case({.m = 8, .n = 16, .k = 64, .batches = 2});
  const auto* biases = reinterpret_cast<const float*>(test_case.buffer.data());
  test_case.expect_refusal(launchers<by_threads, streaming>(test_case.all_a(), batched(test_case.weights, 2, 8),
                                                            test_case.all_c(), bias(biases, 16)),
                           StatusCode::unsupported, "batch stride");
}

auto expert_launchers(const QuantisedCase<f16, int4_small_groups>& test_case) {
  constexpr Config through_stages{.tile = {16, 128, 128}, .b_staging = shared, .stages = 2, .scale_sums = true};
  constexpr Config through_ring{.tile = {16, 32, 128}, .stages = 2, .ring = 2};
  return launchers<through_stages, through_ring>(
      test_case.grouped_a(), batched(test_case.weights, test_case.spec().batches), test_case.c(), gated(Difference{}));
}

TEST_F(Quantised, GatedExpertsWithSmallGroupsAndZeroPoints) {
  for (CaseSpec spec : random_specs(Form::groups, true)) {
    spec.n = detail::round_up(spec.n, 16);
    const QuantisedCase<f16, int4_small_groups> test_case(spec);
    test_case.expect(expert_launchers(test_case), Difference::of(test_case));
  }
}

TEST_F(Quantised, AGateThatEndsWithinATileIsRefused) {
  const QuantisedCase<f16, int4_small_groups> test_case({.m = 4, .n = 24, .k = 64, .offsets = {0, 4}, .gated = true});
  test_case.expect_refusal(expert_launchers(test_case), StatusCode::unsupported, "a multiple of 32 columns");
}

constexpr Config scaling_sums{.tile = {16, 64, 128}, .b_staging = shared, .stages = 2, .scale_sums = true};

// Neither is a number of A's type. A product with the identity shows each weight.
template <class T, class Scale>
void expect_own_scales(double scale) {
  QuantisedGenerators generators = random_generators(int4_small_groups);
  generators.scale = [=, power = generators.scale](const Position& at) { return scale * power(at); };
  const QuantisedCase<T, int4_small_groups, T, by_rows, Scale> test_case(
      {.m = 168, .n = 40, .k = 168, .a = [](const Position& at) { return at.row == at.column; }}, generators);
  test_case.expect(launchers<scaling_sums, deep_ring>(test_case.a(), test_case.weights, test_case.c()),
                   generators.value());
}

TEST_F(Quantised, AScaleOfAnotherTypeIsNotRoundedBeforeItMultiplies) {
  expect_own_scales<bf16, f16>(1 + 0x1p-8 - 0x1p-10);
  expect_own_scales<f16, float>(flushes_subnormals() ? 0x1.0017p-6 : 0x1.0017p-16);
}

#ifdef WEFT_THOROUGH

TEST_F(Quantised, BatchInvariantGivesARowTheSameBitsForEveryM) {
  QuantisedGenerators generators = random_generators(int4);
  generators.scale = [](const Position& at) { return 1.0 / static_cast<double>(3 + at.row + at.column % 7); };
  const auto reals = [](const Position& at) { return test::reals(1).at(at.row, at.column); };
  const std::int64_t side = support::emulated ? 256 : 2048;
  std::vector<std::uint16_t> first;
  for (const std::int64_t m : {1, 2, 17, 33, 128, 257, 1024}) {
    const QuantisedCase<bf16, int4> test_case({.m = m, .n = side, .k = side, .a = reals}, generators);
    ASSERT_TRUE(succeeds(gemm(test_case.a(), test_case.weights, test_case.c(), {.batch_invariant = true})));
    std::vector<std::uint16_t> row(static_cast<std::size_t>(side));
    support::copy_to_host(row.data(), test_case.c().data, 2 * row.size());
    if (first.empty()) first = row;
    EXPECT_EQ(row, first) << m;
  }
}

#endif

#ifndef WEFT_EMULATE

TEST_F(Quantised, AGraphFollowsABThatIsPackedAgain) {
  const CaseSpec spec{.m = 4, .n = 32, .k = 128, .a = constant(1)};
  const QuantisedCase<bf16, int4> test_case(spec, {int4, constant(1), constant(1), constant(0)});
  const support::DeviceStream stream;
  const Graph graph(stream.get(), [&] { return int4_launchers(test_case).front().run({.stream = stream.get()}); });
  graph.replay();
  EXPECT_TRUE(test_case.c_matrix().holds(constant(128)));
  const decltype(test_case.tensors) twos({1, 128, 32}, {int4, constant(4), constant(0.5), constant(0)});
  twos.packed_in(test_case.buffer);
  graph.replay();
  EXPECT_TRUE(test_case.c_matrix().holds(constant(256)));
}

constexpr Config stream_k{.tile = {64, 64, 128}, .stream_k = true};

// One splits K in a cluster and the other through its workspace, which nothing clears between the replays.
TEST_F(Quantised, TwoGraphsThatSplitKReplaySideBySide) {
  const QuantisedCase<bf16, int4> one({.m = 16, .n = 256, .k = 4096});
  const QuantisedCase<bf16, int4> other({.m = 64, .n = 256, .k = 8192});
  const support::DeviceStream streams[2];
  Options options = other.spec().options;
  options.stream = streams[1].get();
  const Graph first(streams[0].get(),
                    [&] { return gemm<decoding>(one.a(), one.weights, one.c(), {.stream = streams[0].get()}); });
  const Graph second(streams[1].get(), [&] { return gemm<stream_k>(other.a(), other.weights, other.c(), options); });
  const auto expected = [](const GemmCase& test_case) {
    return test_case.c_matrix().table_of([&](const Position& at) { return test_case.product(at); });
  };
  const Table tables[] = {expected(one), expected(other)};
  for (int replay = 0; replay < 1000; ++replay) {
    one.c_matrix().restore();
    other.c_matrix().restore();
    first.replay();
    second.replay();
    ASSERT_TRUE(one.c_matrix().holds(tables[0].values()));
    ASSERT_TRUE(other.c_matrix().holds(tables[1].values()));
  }
}

#endif

}  // namespace
}  // namespace weft::test
