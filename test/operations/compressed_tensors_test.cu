// Layers that compressed-tensors wrote, against its own dequantisation. test/golden/write_compressed_tensors.py made
// them.
#include <cstddef>
#include <cstdint>
#include <fstream>
#include <string>
#include <vector>

#include "test/operations/quantised_b.hpp"

namespace weft::test {
namespace {

using CompressedTensors = DeviceTest;

constexpr Quantisation int4_zeros{.codes = Codes::int4, .group_size = 32, .zero_points = true};
constexpr Quantisation int4_symmetric{.codes = Codes::int4, .group_size = 32};
constexpr Quantisation int8_channels{.codes = Codes::int8, .group_size = 0};
constexpr int n = 19;

template <class T>
std::vector<T> next(std::istream& file, int count) {
  std::vector<T> values(static_cast<std::size_t>(count));
  EXPECT_TRUE(file.read(reinterpret_cast<char*>(values.data()), count * std::streamsize{sizeof(T)}));
  return values;
}

template <class T, Quantisation quantisation>
struct StoredLayer {
  static constexpr int in_word = 32 / detail::bits_of(quantisation.codes);

  StoredLayer(const std::string& name, int inputs, int groups)
      : file(std::string(WEFT_GOLDEN_FOLDER) + "/" + name + ".compressed", std::ios::binary),
        k(inputs),
        codes(next<std::int32_t>(file, n * detail::ceil_div(k, in_word))),
        scales(next<T>(file, n * groups)),
        zero_points(next<std::int32_t>(file, quantisation.zero_points ? detail::ceil_div(n, in_word) * groups : 0)),
        weights(next<T>(file, n * k)) {
    EXPECT_EQ(file.peek(), std::ifstream::traits_type::eof());
  }

  template <Quantisation as = quantisation>
  [[nodiscard]] auto tensors(const std::int32_t* g_idx = nullptr) const {
    return compressed_tensors<as>(codes.data(), scales.data(), zero_points.data(), g_idx, k, n);
  }

  // A product with the identity gives B.
  void expect_weights() const {
    constexpr Config config{.tile = {16, 32, 128}, .b_staging = direct, .stages = 2, .ring = 2, .alignment = 2};
    TypedCase<T> t({.m = k, .n = n, .k = k, .a = [](const Position& at) { return at.row == at.column ? 1 : 0; }});
    const auto b = t.packed(tensors());
    t.expect({{"a direct B", [&](const Options& options) { return gemm<config>(t.a(), b, t.c(), options); }, true}},
             [&](const Position& at) { return static_cast<float>(weights.data()[at.column * k + at.row]); });
  }

  std::ifstream file;
  int k;
  DeviceVector<std::int32_t> codes;
  DeviceVector<T> scales;
  DeviceVector<std::int32_t> zero_points;
  std::vector<T> weights;
};

TEST_F(CompressedTensors, GiveTheWeightsThatThePackageDoes) {
  StoredLayer<f16, int4_zeros>("f16_int4g32z", 96, 3).expect_weights();
  StoredLayer<bf16, int8_channels>("bf16_int8g0", 37, 1).expect_weights();
}

TEST_F(CompressedTensors, WhatTheTypeDoesNotHoldIsReported) {
  const StoredLayer<f16, int4_zeros> layer("f16_int4g32z", 96, 3);
  const auto status_of = [](const auto& tensors) {
    const GuardedBuffer buffer(packed_size(tensors));
    const DeviceVector<std::uint64_t> word(1);
    const Status status = pack(tensors, buffer.bytes(), nullptr, word.data()).status();
    return status.ok() ? fault_status(word.read()[0]) : status;
  };
  const auto with_groups = [&](const Generator& group) {
    return status_of(layer.tensors(GuardedMatrix(Element::int32, {1, 1, 96}, group).data<std::int32_t>()));
  };
  EXPECT_TRUE(succeeds(with_groups([](const Position& at) { return at.column / 32; })));
  EXPECT_TRUE(
      refuses(with_groups([](const Position& at) { return at.column % 3; }), StatusCode::unsupported, {"g_idx"}));
  EXPECT_TRUE(refuses(status_of(layer.tensors<int4_symmetric>()), StatusCode::invalid_argument, {"zero point"}));
  EXPECT_TRUE(refuses(
      status_of(compressed_tensors<int4_zeros>(layer.codes.data(), layer.scales.data(), nullptr, nullptr, 96, n)),
      StatusCode::invalid_argument, {"zero points", "null"}));
}

}  // namespace
}  // namespace weft::test
