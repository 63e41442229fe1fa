// gpt-oss's expert layer, from MXFP4 weights as its checkpoint stores them. Its gate and up projections interleave, and
// all three projections have a bias.
#include <cmath>
#include <cstddef>
#include <cstdint>
#include <vector>

#include <weft/epilogues.hpp>
#include <weft/experts.hpp>
#include <weft/quantised.hpp>

#include "support.hpp"

using example::DeviceArray;
using weft::bf16;

constexpr std::int64_t tokens = 10;
constexpr std::int64_t hidden = 96;
constexpr std::int64_t inner = 32;
constexpr std::int64_t experts = 4;
constexpr int top_k = 2;

std::vector<std::uint8_t> draw_bytes(std::int64_t count, int least, int values) {
  std::vector<std::uint8_t> bytes(static_cast<std::size_t>(count));
  for (std::uint32_t seed = 1; std::uint8_t& byte : bytes) {
    seed = seed * 1664525 + 1013904223;
    byte = static_cast<std::uint8_t>(least + static_cast<int>(seed >> 16) % values);
  }
  return bytes;
}

// One projection of all the experts: its `blocks`, `scales` and `bias`.
struct Projection {
  Projection(std::int64_t outputs, std::int64_t inputs)
      : n(outputs),
        k(inputs),
        blocks(draw_bytes(experts * n * k / 2, 0, 256)),
        scales(draw_bytes(experts * n * k / 32, 122, 3)),
        biases(example::normal<bf16>(experts * n, 2)),
        packed(std::vector<std::byte>(experts * weft::packed_size(tensors(0)))) {}

  [[nodiscard]] decltype(weft::mxfp4<std::uint8_t>({}, {}, 0, 0)) tensors(std::int64_t expert) const {
    return weft::mxfp4(blocks.data() + expert * n * k / 2, scales.data() + expert * n * k / 32, k, n);
  }

  // A batch keeps a refusal of its first matrix, and the layer then returns it.
  [[nodiscard]] auto pack() const {
    const std::size_t bytes = weft::packed_size(tensors(0));
    const auto one = [&](std::int64_t expert) {
      return weft::pack(tensors(expert), {packed.data() + static_cast<std::size_t>(expert) * bytes, bytes});
    };
    auto first = one(0);
    for (std::int64_t expert = 1; expert < experts && first.ok(); ++expert) {
      if (const auto next = one(expert); !next.ok()) first = next;
    }
    return weft::batched(first, experts);
  }

  [[nodiscard]] auto bias() const {
    return weft::fuse(weft::Add{}, weft::batched(weft::per_column(biases.data(), n), experts));
  }

  // On the host.
  [[nodiscard]] float output(std::int64_t expert, std::int64_t column, const std::vector<float>& input) const {
    constexpr float magnitudes[] = {0, 0.5F, 1, 1.5F, 2, 3, 4, 6};
    float sum = biases.given(expert * n + column);
    for (std::int64_t i = (expert * n + column) * k; const float value : input) {
      const int code = static_cast<int>(blocks.given(i / 2)) >> i % 2 * 4;
      sum += value * magnitudes[code & 7] * ((code & 8) != 0 ? -1.0F : 1.0F) * std::exp2(scales.given(i / 32) - 127);
      ++i;
    }
    return sum;
  }

  std::int64_t n;
  std::int64_t k;
  DeviceArray<std::uint8_t> blocks;
  DeviceArray<std::uint8_t> scales;
  DeviceArray<bf16> biases;
  DeviceArray<std::byte> packed;
};

int main() {
  if (!example::find_device()) return example::skipped;
  std::vector<std::int32_t> chosen(tokens * top_k);
  for (int i = 0; std::int32_t& expert : chosen) expert = i++ * 3 % experts;
  const DeviceArray top_experts(chosen);
  const DeviceArray top_weights(std::vector<float>(chosen.size(), 0.125F));
  const DeviceArray x(example::normal<bf16>(tokens * hidden, 1));
  const DeviceArray y(std::vector<bf16>(tokens * hidden));
  const Projection gate_up(2 * inner, hidden);
  const Projection down(hidden, inner);

  const auto input = weft::row_major(x.data(), tokens, hidden);
  const auto routing = weft::routing(top_experts.data(), top_weights.data(), top_k);
  const auto first = gate_up.pack();
  const auto second = down.pack();
  const std::size_t bytes = weft::workspace_size(input, routing, first, second);
  const DeviceArray workspace((std::vector<std::byte>(bytes)));
  const weft::Status status =
      weft::expert_layer(input, routing, first, second, weft::row_major(y.data(), tokens, hidden),
                         {.workspace = {workspace.data(), bytes}},
                         weft::interleaved(weft::gated(weft::ClampedSwiglu{}, gate_up.bias())), down.bias());

  std::vector<float> expected(tokens * hidden);
  for (std::int64_t pair = 0; const std::int32_t expert : chosen) {
    const std::int64_t first_element = pair++ / top_k * hidden;
    std::vector<float> row(hidden);
    std::vector<float> middle(inner);
    for (std::int64_t i = first_element; float& value : row) value = x.given(i++);
    for (std::int64_t i = 0; i < inner; ++i) {
      middle.data()[i] =
          weft::ClampedSwiglu{}(gate_up.output(expert, 2 * i, row), gate_up.output(expert, 2 * i + 1, row));
    }
    for (std::int64_t i = 0; i < hidden; ++i) expected.data()[first_element + i] += down.output(expert, i, middle) / 8;
  }
  return example::verdict(
      status, y, hidden,
      [&](std::int64_t token, std::int64_t column) { return expected.data()[token * hidden + column]; }, 0x1p-6F);
}
