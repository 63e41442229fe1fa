// A stride that is never stepped does not matter. PyTorch gives such strides any value.
#include <cstdint>
#include <limits>

#include "test/harness/typed_case.hpp"

namespace weft::test {
namespace {

using Strides = DeviceTest;

constexpr std::int64_t any_strides[] = {1, 0, -3, std::numeric_limits<std::int64_t>::max()};

template <class T, Layout Order>
Matrix<T, Order> with_stride(Matrix<T, Order> matrix, std::int64_t stride) {
  matrix.leading_dimension = stride;
  return matrix;
}

template <class A, class B, class C, class R>
std::vector<Launcher> with_residual(const A& a, const B& b, const C& c, const R& matrix) {
  return {{"a config", [=](const Options& options) { return gemm<small_direct>(a, b, c, options, residual(matrix)); }}};
}

TEST_F(Strides, ThoseOfABatchOfOneAndOfItsSingleLines) {
  TypedCase<bf16> test_case({.m = 1, .n = 1, .k = 72});
  const GuardedMatrix old(Element::bf16, {1, 1, 1}, constant(3));
  for (const std::int64_t stride : any_strides) {
    const auto alone = [&](const auto& matrix) { return batched(with_stride(matrix, stride), 1, stride); };
    test_case.expect(
        with_residual(alone(test_case.a()), alone(test_case.b()), alone(test_case.c()), alone(old.view<bf16>())),
        [&](const Position& at) { return test_case.product(at) + 3; });
    const GuardedBuffer buffer(packed_size(test_case.b()));
    EXPECT_TRUE(succeeds(pack(with_stride(test_case.b(), stride), buffer.bytes()).status()));
  }
}

TEST_F(Strides, SingleRowsThatFollowOneAnotherAreTheirLengthApart) {
  const TypedCase<bf16> test_case({.m = 1, .n = 24, .k = 72, .batches = 3});
  const GuardedMatrix old(Element::bf16, {3, 1, 24}, small_integers(7));
  const auto three = [](const auto& matrix) { return batched(with_stride(matrix, 1), 3); };
  test_case.expect(
      with_residual(three(test_case.a()), test_case.all_b(), three(test_case.c()), three(old.view<bf16>())),
      [&](const Position& at) { return test_case.product(at) + old.at(at); });
}

TEST_F(Strides, ThoseOfMatricesWithNoElements) {
  const TypedCase<bf16> test_case({.m = 5, .n = 24, .k = 0, .options = {.beta = 2}});
  const GuardedMatrix old(Element::bf16, {1, 5, 24}, constant(0));
  for (const std::int64_t stride : any_strides) {
    test_case.expect(with_residual(batched(with_stride(test_case.a(), stride), 1),
                                   batched(with_stride(test_case.b(), stride), 1), test_case.all_c(),
                                   old.batch_of(old.view<bf16>())));
  }
}

}  // namespace
}  // namespace weft::test
