// Weights that release 0.1 packed.
#include <cmath>
#include <string>

#include "test/operations/quantised_b.hpp"
#include "test/operations/stored.hpp"

namespace weft::test {
namespace {

using Golden = DeviceTest;

constexpr std::int64_t k = 70;
constexpr std::int64_t n = 19;

QuantisedGenerators generators(const Quantisation& quantisation = {}) {
  return {quantisation, [](const Position& at) { return (7 * at.row + 3 * at.column) % 15 - 7; },
          [](const Position& at) { return std::exp2(-((at.row + at.column) % 3)); },
          [](const Position& at) { return (at.row + 2 * at.column) % 7 - 3; }};
}

constexpr Config any_shape{.tile = {16, 32, 128}, .b_staging = direct, .stages = 2, .ring = 2, .alignment = 1};

template <class T, class C, class B>
void expect_product(const B& b, const Generator& values) {
  const TypedCase<T, T, C> test_case({.m = 5, .n = n, .k = k, .b = values});
  test_case.expect({{"a direct B", [&](const Options& options) {
                       return gemm<any_shape>(test_case.a(), b, test_case.c(), options);
                     }}});
}

template <class T, class C>
void expect_plain(const std::string& name) {
  const Stored stored(name);
  const GuardedMatrix b(element_of<T>(), {1, k, n}, generators().code);
  stored.expect_packed_from(b.view<T>());
  const GuardedBuffer buffer(std::as_bytes(std::span(stored.bytes)));
  expect_product<T, C>(open_packed<T>(stored.record, buffer.bytes()), generators().code);
}

template <class T, Quantisation quantisation>
void expect_quantised(const std::string& name) {
  const Stored stored(name);
  stored.expect_packed_from(QuantisedB<T, quantisation>({1, k, n}, generators(quantisation)).tensors());
  const GuardedBuffer buffer(std::as_bytes(std::span(stored.bytes)));
  expect_product<T, float>(open_packed<T, quantisation>(stored.record, buffer.bytes()),
                           generators(quantisation).value());
}

constexpr Quantisation int4_zeros{Codes::int4, 32, true};
constexpr Quantisation int8_groups{Codes::int8, 128};
constexpr Quantisation fp8_columns{Codes::e4m3, 0, true};

TEST_F(Golden, PlainWeightsMultiplyAndPackToTheSameBytes) {
  expect_plain<bf16, float>("bf16");
  expect_plain<std::int8_t, std::int32_t>("int8");
  expect_plain<float, float>("float");
}

TEST_F(Golden, QuantisedWeightsMultiplyAndPackToTheSameBytes) {
  expect_quantised<f16, int4_zeros>("f16_int4g32z");
  expect_quantised<bf16, int8_groups>("bf16_int8g128");
  expect_quantised<bf16, fp8_columns>("bf16_e4m3g0z");
}

}  // namespace
}  // namespace weft::test
