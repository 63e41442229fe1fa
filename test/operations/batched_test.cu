// Strided batches.
#include <algorithm>

#include "test/operations/ways.hpp"

namespace weft::test {
namespace {

using Batches = DeviceTest;

constexpr Config paired{
    .tile = {64, 128, 64}, .stages = 2, .cluster = {detail::builds_for(Target::sm90) ? 2 : 1, 1, 1}, .stream_k = true};

auto plain_ways(const auto& a, const auto& b, const auto& c) { return ways<paired, unaligned_direct>(a, b, c); }
auto plain_ways(const TypedScene<bf16>& scene) { return plain_ways(scene.all_a(), scene.all_b(), scene.all_c()); }

TEST_F(Batches, MembersLieBelowOrBesideEachOtherOrAreTheSame) {
  for (const Sketch& sketch : sketches(Form::batch)) {
    const TypedScene<bf16> scene(sketch);
    scene.expect(plain_ways(scene));
  }
}

TEST_F(Batches, ThereMayBeMoreThanAGridDimensionHolds) {
  const TypedScene<bf16> scene({.m = 16,
                                .n = 16,
                                .k = 8,
                                .members = support::emulated ? 37 : 65537,
                                .a = [](const Place& at) { return at.member % 7 + 1; },
                                .b = constant(1)});
  scene.expect(plain_ways(scene), [](const Place& at) { return 8 * (at.member % 7 + 1); });
}

TEST_F(Batches, NoMembersAndNoKAreFine) {
  const TypedScene<bf16> none({.m = 16, .n = 16, .k = 8, .members = 0});
  none.expect(plain_ways(none));
  const TypedScene<bf16> flat({.m = 16, .n = 16, .k = 0, .members = 3, .options = {.beta = 2}});
  flat.expect(plain_ways(flat));
}

TEST_F(Batches, BadCountsAndStridesAreRefused) {
  const TypedScene<bf16> scene({.m = 16, .n = 16, .k = 8, .members = 3});
  const auto expect_refusal = [&](std::int64_t a_count, std::int64_t a_stride, std::int64_t c_stride,
                                  const char* phrase) {
    scene.expect_refusal(
        plain_ways(batched(scene.a(), a_count, a_stride), scene.all_b(), batched(scene.c(), 3, c_stride)),
        StatusCode::invalid_argument, phrase);
  };
  expect_refusal(2, 128, 256, "A is a batch of 2, but the call has 3 products");
  expect_refusal(-1, 128, 256, "at least 0");
  expect_refusal(3, -128, 256, "at least 0");
  expect_refusal(3, std::int64_t{1} << 62, 256, "overflows");
  for (const std::int64_t stride : {0, 15, 16, 255}) expect_refusal(3, 128, stride, "its matrices share elements");

  const auto last_of_c = row_major(static_cast<const bf16*>(scene.c().data) + 2 * 256, 16, 8);
  scene.expect_refusal(plain_ways(batched(last_of_c, 3, 0), scene.all_b(), scene.all_c()), StatusCode::invalid_argument,
                       "C shares elements with A");
}

TEST(BatchOverlap, MembersOfTwoBatchesMayTakeTurns) {
  const char memory[1024]{};
  const detail::StridedMemory a{memory, 1, 16, 16, 16, 2, 512};
  EXPECT_FALSE(detail::overlap(a, {memory + 256, 1, 16, 16, 16, 2, 512}));
  EXPECT_TRUE(detail::overlap(a, {memory + 257, 1, 16, 16, 16, 2, 512}));
}

TEST(BatchOverlap, IsExactForTheMembersOfC) {
  Random random(1);
  for (int i = 0; i < 3000; ++i) {
    const std::int64_t length = random.between(1, 5);
    const char memory[512]{};
    const detail::StridedMemory batch{memory,
                                      1,
                                      random.between(1, 5),
                                      length,
                                      length + random.between(0, 20),
                                      random.between(1, 5),
                                      random.between(0, 40)};
    std::vector<int> uses(sizeof memory);
    for (std::int64_t j = 0; j < batch.batches * batch.outer * length; ++j) {
      ++uses.data()[j / length / batch.outer * batch.batch_stride + j / length % batch.outer * batch.stride +
                    j % length];
    }
    ASSERT_EQ(detail::batch_overlaps_itself(batch), std::ranges::max(uses) > 1) << "batch " << i;
    for (int j = 0; j < 512; ++j)
      ASSERT_TRUE(uses.data()[j] == 0 || detail::overlap(batch, {memory + j, 1, 1, 1, 1})) << "batch " << i;
  }
}

}  // namespace
}  // namespace weft::test
