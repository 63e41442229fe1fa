// A stride that is never stepped does not matter. PyTorch gives such strides any value.
#include <cstdint>
#include <limits>

#include "test/operations/ways.hpp"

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
std::vector<Way> with_residual(const A& a, const B& b, const C& c, const R& matrix) {
  return {{"a config", [=](const Options& options) { return gemm<small_direct>(a, b, c, options, residual(matrix)); }}};
}

TEST_F(Strides, ThoseOfABatchOfOneAndOfItsSingleLines) {
  TypedScene<bf16> scene({.m = 1, .n = 1, .k = 72});
  const Stack old(codec_of<bf16>, {1, 1, 1}, constant(3));
  for (const std::int64_t stride : any_strides) {
    const auto alone = [&](const auto& matrix) { return batched(with_stride(matrix, stride), 1, stride); };
    scene.expect(with_residual(alone(scene.a()), alone(scene.b()), alone(scene.c()), alone(old.view<bf16>())),
                 [&](const Place& at) { return scene.product(at) + 3; });
    const Accessible buffer(packed_size(scene.b()));
    EXPECT_TRUE(succeeds(pack(with_stride(scene.b(), stride), buffer.bytes()).status()));
  }
}

TEST_F(Strides, SingleRowsThatFollowOneAnotherAreTheirLengthApart) {
  const TypedScene<bf16> scene({.m = 1, .n = 24, .k = 72, .members = 3});
  const Stack old(codec_of<bf16>, {3, 1, 24}, small_integers(7));
  const auto three = [](const auto& matrix) { return batched(with_stride(matrix, 1), 3); };
  scene.expect(with_residual(three(scene.a()), scene.all_b(), three(scene.c()), three(old.view<bf16>())),
               [&](const Place& at) { return scene.product(at) + old.at(at); });
}

TEST_F(Strides, ThoseOfMatricesWithNoElements) {
  const TypedScene<bf16> scene({.m = 5, .n = 24, .k = 0, .options = {.beta = 2}});
  const Stack old(codec_of<bf16>, {1, 5, 24}, constant(0));
  for (const std::int64_t stride : any_strides) {
    scene.expect(with_residual(batched(with_stride(scene.a(), stride), 1), batched(with_stride(scene.b(), stride), 1),
                               scene.all_c(), old.batch_of(old.view<bf16>())));
  }
}

}  // namespace
}  // namespace weft::test
