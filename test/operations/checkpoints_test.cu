// Layers that the formats' own tools wrote, against those tools' dequantisation. test/golden/write_checkpoints.py made
// them. What they pack to is stored too.
#include <cstddef>
#include <cstdint>
#include <fstream>
#include <string>
#include <vector>

#include "test/operations/quantised_b.hpp"
#include "test/operations/stored.hpp"

namespace weft::test {
namespace {

using Checkpoints = DeviceTest;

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

std::ifstream open_layer(const std::string& name) {
  return std::ifstream(std::string(WEFT_GOLDEN_FOLDER) + "/" + name + ".checkpoint", std::ios::binary);
}

// nvcc 13.0 crashes where a lambda names a local Config.
constexpr Config config{.tile = {16, 32, 128}, .b_staging = direct, .stages = 2, .ring = 2, .alignment = 2};

// A product with the identity gives B.
template <class A, class B, class T>
void expect_weights(const B& b, const std::vector<T>& weights, double tolerance = 0) {
  const std::int64_t k = b.rows();
  const TypedCase<A, A, T> t(
      {.m = k, .n = b.cols(), .k = k, .a = [](const Position& at) { return at.row == at.column; }});
  t.expect(
      {{"a direct B", [&](const Options& options) { return gemm<config>(t.a(), b, t.c(), options); }, true}},
      [&](const Position& at) { return static_cast<float>(weights.data()[at.column * k + at.row]); }, tolerance);
}

// The rest of the file is the weights. They are read from what was stored when the format was new.
template <class A, class T, class Scale, Quantisation quantisation, bool Writable>
void expect_stored(const std::string& name, const detail::QuantisedTensors<Scale, quantisation, Writable>& tensors,
                   std::istream& file, double tolerance = 0) {
  const Stored stored(name);
  stored.expect_packed_from(tensors);
  const GuardedBuffer buffer(std::as_bytes(std::span(stored.bytes)));
  expect_weights<A>(open_packed<Scale, quantisation>(stored.record, buffer.bytes()).value(),
                    next<T>(file, static_cast<int>(tensors.k() * tensors.n())), tolerance);
  EXPECT_EQ(file.peek(), std::istream::traits_type::eof());
}

template <class T, Quantisation quantisation>
struct StoredLayer {
  static constexpr int in_word = 32 / detail::bits_of(quantisation.codes);

  StoredLayer(const std::string& name, int inputs, int groups)
      : file(open_layer(name)),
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

  [[nodiscard]] auto without_zero_points() const {
    return compressed_tensors<quantisation>(codes.data(), scales.data(), nullptr, nullptr, k, n);
  }

  void expect_weights() const {
    const GuardedBuffer buffer(packed_size(tensors()));
    test::expect_weights<T>(pack(tensors(), buffer.bytes()).value(), weights);
  }

  std::ifstream file;
  int k;
  DeviceVector<std::int32_t> codes;
  DeviceVector<T> scales;
  DeviceVector<std::int32_t> zero_points;
  std::vector<T> weights;
};

TEST_F(Checkpoints, IntegersOfCompressedTensors) {
  StoredLayer<f16, int4_zeros>("f16_int4g32z", 96, 3).expect_weights();
  StoredLayer<bf16, int8_channels>("bf16_int8g0", 37, 1).expect_weights();
}

TEST_F(Checkpoints, Mxfp4) {
  std::ifstream file = open_layer("mxfp4");
  const DeviceVector blocks(next<std::uint8_t>(file, n * 48));
  const DeviceVector scales(next<std::uint8_t>(file, n * 3));
  expect_stored<bf16, bf16>("mxfp4", mxfp4(blocks.data(), scales.data(), 96, n), file);
}

// The weights are below 1. Those of compressed-tensors are rounded to bf16, and those of torchao to float.
TEST_F(Checkpoints, Nvfp4WithEitherKindOfGlobalScale) {
  for (const bool divided : {true, false}) {
    const std::string name = divided ? "nvfp4_divided" : "nvfp4_multiplied";
    std::ifstream file = open_layer(name);
    const DeviceVector codes(next<std::uint8_t>(file, n * 40));
    const DeviceVector scales(next<e4m3>(file, n * 5));
    const DeviceVector global(next<float>(file, 1));
    expect_stored<bf16, float>(
        name,
        nvfp4(codes.data(), scales.data(), divided ? divided_by(global.data()) : multiplied_by(global.data()), 80, n),
        file, divided ? 0x1p-9 : 0x1p-23);
  }
}

TEST_F(Checkpoints, BlockScaledFp8WithPartialBlocks) {
  std::ifstream file = open_layer("block_fp8");
  const DeviceVector codes(next<e4m3>(file, 130 * 144));
  const DeviceVector scales(next<float>(file, 4));
  expect_stored<bf16, bf16>("block_fp8", block_fp8(codes.data(), scales.data(), 144, 130), file);
}

TEST_F(Checkpoints, GptqWithDescAct) {
  constexpr Quantisation desc_act{.group_size = 32, .zero_points = true, .reordered = true};
  std::ifstream file = open_layer("gptq_v2_desc_act");
  const DeviceVector qweight(next<std::int32_t>(file, 12 * 32));
  const DeviceVector qzeros(next<std::int32_t>(file, 3 * 4));
  const DeviceVector scales(next<f16>(file, 3 * 32));
  const DeviceVector g_idx(next<std::int32_t>(file, 96));
  expect_stored<f16, f16>(
      "desc_act", gptq<desc_act>(qweight.data(), qzeros.data(), scales.data(), g_idx.data(), 96, 32, {.v2 = true}),
      file);
}

TEST_F(Checkpoints, WhatTheTypeDoesNotHoldIsReported) {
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
  EXPECT_TRUE(refuses(status_of(layer.without_zero_points()), StatusCode::invalid_argument, {"zero points", "null"}));
}

}  // namespace
}  // namespace weft::test
