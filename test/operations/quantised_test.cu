// Products with a quantised B.
#include <cstdint>
#include <vector>

#include "test/operations/quantised_b.hpp"

#ifndef WEFT_EMULATE
#include "test/support/graph.hpp"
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

template <class T, Quantisation quantisation, class C = T, Layout Order = by_rows>
struct QuantisedScene : TypedScene<T, T, C, Order, by_columns, Order> {
  explicit QuantisedScene(Sketch sketch, const QuantisedFormulas& formulas = random_formulas(quantisation))
      : QuantisedScene::TypedScene((sketch.b = formulas.value(), sketch.b_spacing = {}, sketch)),
        tensors({sketch.members, sketch.k, sketch.gated ? 2 * sketch.n : sketch.n}, formulas),
        buffer(this->allocate(tensors.bytes())),
        weights(tensors.packed_in(buffer)) {}

  QuantisedB<T, quantisation> tensors;
  std::span<std::byte> buffer;
  QuantisedMatrix<T, quantisation> weights;
};

// Under sm90, the first has TMA and splits K both ways. The second has wgmma, half a group in each K block, and a ring
// that is refilled by halves.
constexpr Config decoding{.tile = {16, 32, 256},
                          .b_staging = shared,
                          .stages = 2,
                          .cluster = {1, 1, has_clusters ? 2 : 1},
                          .scale_sums = true};
constexpr Config deep_ring{.tile = {32, 64, for_amd ? 128 : 64}, .stages = 3, .ring = for_amd ? 2 : 6};

auto int4_ways(const QuantisedScene<bf16, int4>& scene) {
  return ways<decoding, deep_ring>(scene.a(), scene.weights, scene.c());
}

TEST_F(Quantised, Int4OfAnyShape) {
  for (const Sketch& sketch : sketches(Form::single)) {
    const QuantisedScene<bf16, int4> scene(sketch);
    scene.expect(int4_ways(scene));
  }
}

TEST_F(Quantised, TheCallerPadsNothing) {
  for (const std::int64_t n : {support::emulated ? 1 : 128, 32}) {
    const QuantisedScene<bf16, int4> scene({.m = 3, .n = n, .k = 10944});
    scene.expect(int4_ways(scene));
  }
}

TEST_F(Quantised, AnIdentityAGivesTheRowsOfB) {
  std::vector<Shape> shapes{{16, 256, 512}};
  if (!support::emulated) shapes.push_back({512, 4096, 4096});
  for (const auto [m, n, k] : shapes) {
    const QuantisedScene<bf16, int4> scene(
        {.m = m, .n = n, .k = k, .a = [](const Place& at) { return at.row == at.column; }});
    scene.expect(int4_ways(scene), random_formulas(int4).value());
  }
}

TEST_F(Quantised, AnIdentityBGivesA) {
  const QuantisedFormulas identity{int4, [](const Place& at) { return at.row == at.column ? 4 : 0; }, constant(0.25),
                                   constant(0)};
  for (const std::int64_t m : {1, 16, 17, 128, 4096}) {
    if (support::emulated && m > 17) break;
    const QuantisedScene<bf16, int4> scene({.m = m, .n = 256, .k = 256}, identity);
    scene.expect(int4_ways(scene), small_integers(1));
  }
}

TEST_F(Quantised, WithNoKOrNoAlphaOnlyBetaCounts) {
  for (const std::int64_t k : {0, 64}) {
    const QuantisedScene<bf16, int4> scene(
        {.m = 5, .n = 24, .k = k, .options = {.alpha = k == 0 ? 1.0F : 0.0F, .beta = 2}});
    scene.expect(int4_ways(scene));
  }
}

TEST_F(Quantised, ABThatThePreviousKernelWritesLateIsUsed) {
  const QuantisedScene<bf16, int4> scene({.m = 8, .n = 64, .k = 512});
  std::vector<std::uint8_t> bytes(scene.buffer.size());
  support::copy_to_host(bytes.data(), scene.buffer.data(), bytes.size());
  const Stack stored(codec_of<std::uint8_t>, {1, 1, std::ssize(bytes)},
                     [&](const Place& at) { return bytes.data()[at.column]; });
  const auto b = open_packed<bf16, int4>(scene.weights.record(), {stored.data<std::byte>(), bytes.size()});
  scene.expect(ways<decoding, deep_ring>(scene.a(), b.value(), scene.c()), {}, 0, &stored);
}

TEST_F(Quantised, Int8WithAZeroPointForEachColumnInOtherLayouts) {
  constexpr Config tall{.tile = {64, 64, 64}, .b_staging = shared, .stages = 2};
  constexpr Config unaligned{.tile = {16, 32, 128}, .stages = 2, .ring = 2, .alignment = 2, .scale_sums = true};
  for (const Sketch& sketch : sketches(Form::single)) {
    const QuantisedScene<bf16, int8_columns, float, by_columns> scene(sketch);
    scene.expect(ways<tall, unaligned>(scene.a(), scene.weights, scene.c()));
  }
}

constexpr Config deep_shared{.tile = {16, 32, 256}, .b_staging = shared, .stages = 2, .warps = {1, 2, 1}};
constexpr Config deep_direct{.tile = {16, 32, 192}, .stages = 2, .ring = 2, .warps = {1, 2, 1}};

// Beyond K, a code of 0 less this zero point would overflow f16 under this scale, and meet A's zeros.
template <Quantisation quantisation>
void expect_no_overflow_beyond_k(std::int64_t k) {
  const Formula codes = [](const Place& at) { return at.row == at.column % 128 ? -126 : -127; };
  const QuantisedScene<f16, quantisation> scene({.m = 70, .n = support::emulated ? 32 : 4096, .k = k, .a = constant(1)},
                                                {quantisation, codes, constant(1024), constant(-127)});
  scene.expect(ways<deep_shared, deep_direct>(scene.a(), scene.weights, scene.c()), constant(1024));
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
  for (const Sketch& sketch : sketches(Form::batch)) {
    const QuantisedScene<f16, fp8> scene(sketch);
    const Stack biases(codec_of<float>, {1, 1, sketch.n}, small_integers(4));
    scene.expect(ways<by_threads, streaming>(scene.all_a(), batched(scene.weights, sketch.members), scene.all_c(),
                                             bias(biases.data<float>(), sketch.n)),
                 [&](const Place& at) { return scene.product(at) + biases.at({0, 0, at.column}); });
  }
}

TEST_F(Quantised, ABatchStrideThatMisalignsItsMembersIsRefused) {
  const QuantisedScene<f16, fp8> scene({.m = 8, .n = 16, .k = 64, .members = 2});
  const auto* biases = reinterpret_cast<const float*>(scene.buffer.data());
  scene.expect_refusal(
      ways<by_threads, streaming>(scene.all_a(), batched(scene.weights, 2, 8), scene.all_c(), bias(biases, 16)),
      StatusCode::unsupported, "batch stride");
}

struct Difference {
  WEFT_HOST_DEVICE float operator()(float gate, float up) const { return gate - 2 * up; }
};

auto expert_ways(const QuantisedScene<f16, int4_small_groups>& scene) {
  constexpr Config through_stages{.tile = {16, 128, 128}, .b_staging = shared, .stages = 2, .scale_sums = true};
  constexpr Config through_ring{.tile = {16, 32, 128}, .stages = 2, .ring = 2};
  return ways<through_stages, through_ring>(scene.grouped_a(), batched(scene.weights, scene.sketch().members),
                                            scene.c(), gated(Difference{}));
}

TEST_F(Quantised, GatedExpertsWithSmallGroupsAndZeroPoints) {
  for (Sketch sketch : sketches(Form::groups, true)) {
    sketch.n = detail::round_up(sketch.n, 16);
    const QuantisedScene<f16, int4_small_groups> scene(sketch);
    scene.expect(expert_ways(scene), [&](const Place& at) {
      return scene.product(at) - 2 * scene.product({at.member, at.row, at.column + sketch.n});
    });
  }
}

TEST_F(Quantised, AGateThatEndsWithinATileIsRefused) {
  const QuantisedScene<f16, int4_small_groups> scene({.m = 4, .n = 24, .k = 64, .offsets = {0, 4}, .gated = true});
  scene.expect_refusal(expert_ways(scene), StatusCode::unsupported, "a multiple of 16 columns");
}

#ifdef WEFT_THOROUGH

TEST_F(Quantised, BatchInvariantGivesARowTheSameBitsForEveryM) {
  QuantisedFormulas formulas = random_formulas(int4);
  formulas.scale = [](const Place& at) { return 1.0 / static_cast<double>(3 + at.row + at.column % 7); };
  const auto reals = [](const Place& at) { return test::reals(1).at(at.row, at.column); };
  const std::int64_t side = support::emulated ? 256 : 2048;
  std::vector<std::uint16_t> first;
  for (const std::int64_t m : {1, 2, 17, 33, 128, 257, 1024}) {
    const QuantisedScene<bf16, int4> scene({.m = m, .n = side, .k = side, .a = reals}, formulas);
    ASSERT_TRUE(succeeds(gemm(scene.a(), scene.weights, scene.c(), {.batch_invariant = true})));
    std::vector<std::uint16_t> row(static_cast<std::size_t>(side));
    support::copy_to_host(row.data(), scene.c().data, 2 * row.size());
    if (first.empty()) first = row;
    EXPECT_EQ(row, first) << m;
  }
}

#endif

#ifndef WEFT_EMULATE

TEST_F(Quantised, AGraphFollowsABThatIsPackedAgain) {
  const Sketch sketch{.m = 4, .n = 32, .k = 128, .a = constant(1)};
  const QuantisedScene<bf16, int4> scene(sketch, {int4, constant(1), constant(1), constant(0)});
  const support::DeviceStream stream;
  const Graph graph(stream.get(), [&] { return int4_ways(scene).front().run({.stream = stream.get()}); });
  graph.replay();
  EXPECT_TRUE(scene.c_stack().holds(scene.c_stack().image_of(constant(128))));
  const decltype(scene.tensors) twos({1, 128, 32}, {int4, constant(4), constant(0.5), constant(0)});
  twos.packed_in(scene.buffer);
  graph.replay();
  EXPECT_TRUE(scene.c_stack().holds(scene.c_stack().image_of(constant(256))));
}

constexpr Config stream_k{.tile = {64, 64, 128}, .stream_k = true};

// One splits K in a cluster and the other through its workspace, which nothing clears between the replays.
TEST_F(Quantised, TwoGraphsThatSplitKReplaySideBySide) {
  const QuantisedScene<bf16, int4> one({.m = 16, .n = 256, .k = 4096});
  const QuantisedScene<bf16, int4> other({.m = 64, .n = 256, .k = 8192});
  const support::DeviceStream streams[2];
  Options options = other.sketch().options;
  options.stream = streams[1].get();
  const Graph first(streams[0].get(),
                    [&] { return gemm<decoding>(one.a(), one.weights, one.c(), {.stream = streams[0].get()}); });
  const Graph second(streams[1].get(), [&] { return gemm<stream_k>(other.a(), other.weights, other.c(), options); });
  const auto expected = [](const Scene& scene) {
    return scene.c_stack().image_of([&](const Place& at) { return scene.product(at); });
  };
  const Stack::Image images[] = {expected(one), expected(other)};
  for (int replay = 0; replay < 1000; ++replay) {
    one.c_stack().restore(), other.c_stack().restore();
    first.replay(), second.replay();
    ASSERT_TRUE(one.c_stack().holds(images[0]));
    ASSERT_TRUE(other.c_stack().holds(images[1]));
  }
}

#endif

}  // namespace
}  // namespace weft::test
