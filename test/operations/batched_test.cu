// Strided batches.
#include <algorithm>

#include "test/harness/typed_case.hpp"

namespace weft::test {
namespace {

using Batches = DeviceTest;

constexpr Config paired{
    .tile = {64, 128, 64}, .stages = 2, .cluster = {detail::builds_for(Target::sm90) ? 2 : 1, 1, 1}, .stream_k = true};

auto plain_launchers(const auto& a, const auto& b, const auto& c) {
  return launchers<paired, unaligned_direct>(a, b, c);
}
auto plain_launchers(const TypedCase<bf16>& test_case) {
  return plain_launchers(test_case.all_a(), test_case.all_b(), test_case.all_c());
}

TEST_F(Batches, MembersLieBelowOrBesideEachOtherOrAreTheSame) {
  for (const CaseSpec& spec : random_specs(Form::batch)) {
    const TypedCase<bf16> test_case(spec);
    test_case.expect(plain_launchers(test_case));
  }
}

TEST_F(Batches, ThereMayBeMoreThanAGridDimensionHolds) {
  const TypedCase<bf16> test_case({.m = 16,
                                   .n = 16,
                                   .k = 8,
                                   .batches = support::emulated ? 37 : 65537,
                                   .a = [](const Position& at) { return at.batch % 7 + 1; },
                                   .b = constant(1)});
  test_case.expect(plain_launchers(test_case), [](const Position& at) { return 8 * (at.batch % 7 + 1); });
}

TEST_F(Batches, NoMembersAndNoKAreFine) {
  const TypedCase<bf16> none({.m = 16, .n = 16, .k = 8, .batches = 0});
  none.expect(plain_launchers(none));
  const TypedCase<bf16> flat({.m = 16, .n = 16, .k = 0, .batches = 3, .options = {.beta = 2}});
  flat.expect(plain_launchers(flat));
}

TEST_F(Batches, BadCountsAndStridesAreRefused) {
  const TypedCase<bf16> test_case({.m = 16, .n = 16, .k = 8, .batches = 3});
  const auto expect_refusal = [&](std::int64_t a_count, std::int64_t a_stride, std::int64_t c_stride,
                                  const char* phrase) {
    test_case.expect_refusal(plain_launchers(batched(test_case.a(), a_count, a_stride), test_case.all_b(),
                                             batched(test_case.c(), 3, c_stride)),
                             StatusCode::invalid_argument, phrase);
  };
  expect_refusal(2, 128, 256, "A is a batch of 2, but the call has 3 products");
  expect_refusal(-1, 128, 256, "at least 0");
  expect_refusal(3, -128, 256, "at least 0");
  expect_refusal(3, std::int64_t{1} << 62, 256, "overflows");
  for (const std::int64_t stride : {0, 15, 16, 255}) expect_refusal(3, 128, stride, "its matrices share elements");

  const auto last_of_c = row_major(static_cast<const bf16*>(test_case.c().data) + 2 * 256, 16, 8);
  test_case.expect_refusal(plain_launchers(batched(last_of_c, 3, 0), test_case.all_b(), test_case.all_c()),
                           StatusCode::invalid_argument, "C shares elements with A");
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
