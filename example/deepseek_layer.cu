// DeepSeek-V3's feed-forward layer in block-scaled fp8, with the weights as its checkpoint stores them. It takes three
// launches, because the first product's epilogue quantises the input of the second.
#include <cmath>
#include <cstddef>
#include <cstdint>
#include <cstdio>
#include <type_traits>
#include <vector>

#include <weft/epilogues.hpp>
#include <weft/quantise_blocks.hpp>

#include "support.hpp"

using example::DeviceArray;
using weft::bf16;
using Fp8 = std::conditional_t<weft::warp_size == 64, weft::e4m3_fnuz, weft::e4m3>;  // AMD has a form of its own.

constexpr std::int64_t tokens = 20;
constexpr std::int64_t hidden = 256;
constexpr std::int64_t inner = 384;
constexpr std::int64_t block = weft::scale_block_k;

// A linear layer's `weight` and `weight_scale_inv`.
struct Linear {
  Linear(std::int64_t outputs, std::int64_t inputs, std::uint64_t seed)
      : n(outputs), k(inputs), weight(example::normal<Fp8>(n * k, seed)), scales(draw_scales(seed + 1)) {}

  [[nodiscard]] auto view() const {
    return weft::block_scaled<block>(weft::col_major(weight.data(), k, n),
                                     weft::col_major(scales.data(), k / block, n / block));
  }
  [[nodiscard]] float at(std::int64_t output, std::int64_t input) const {
    return weight.given(output * k + input) * scales.given(output / block * (k / block) + input / block);
  }
  [[nodiscard]] std::vector<float> draw_scales(std::uint64_t seed) const {
    std::vector<float> drawn = example::normal<float>(n / block * (k / block), seed);
    for (float& scale : drawn) scale = (4 + scale) / 128;
    return drawn;
  }

  std::int64_t n;
  std::int64_t k;
  DeviceArray<Fp8> weight;
  DeviceArray<float> scales;
};

// A row of fp8 for each token, with its scales.
struct Activations {
  explicit Activations(std::int64_t width)
      : codes(std::vector<Fp8>(static_cast<std::size_t>(tokens * width))),
        scales(std::vector<float>(static_cast<std::size_t>(tokens * width / block))),
        code_view(weft::row_major(codes.data(), tokens, width)),
        scale_view(weft::row_major(scales.data(), tokens, width / block)) {}

  [[nodiscard]] auto view() const { return weft::block_scaled(code_view, scale_view); }

  DeviceArray<Fp8> codes;
  DeviceArray<float> scales;
  weft::Matrix<Fp8, weft::Layout::row_major> code_view;
  weft::Matrix<float, weft::Layout::row_major> scale_view;
};

int main() {
  if (!example::find_device()) return example::skipped;
  const DeviceArray x(example::normal<bf16>(tokens * hidden, 1));
  const DeviceArray y(std::vector<bf16>(tokens * hidden));
  const Linear gate_up(2 * inner, hidden, 2);
  const Linear down(hidden, inner, 4);
  const Activations input(hidden);
  const Activations middle(inner);

  weft::Status status =
      weft::quantise_blocks(weft::row_major(x.data(), tokens, hidden), input.code_view, input.scale_view);
  if (status.ok()) {
    status = weft::gemm(input.view(), gate_up.view(), middle.code_view, {},
                        weft::chain(weft::swiglu(), weft::block_scales(middle.scale_view)));
  }
  if (status.ok()) status = weft::gemm(middle.view(), down.view(), weft::row_major(y.data(), tokens, hidden));
  if (status.code() == weft::StatusCode::unsupported) {
    std::puts(status.message().c_str());  // This GPU has no fp8.
    return example::skipped;
  }

  // The same in float. Rounding the activations to fp8 costs a few percent of a typical result.
  std::vector<float> hidden_states;
  for (std::int64_t i = 0; i < tokens * inner; ++i) {
    float gate = 0;
    float up = 0;
    for (std::int64_t k = 0; k < hidden; ++k) {
      gate += x.given(i / inner * hidden + k) * gate_up.at(i % inner, k);
      up += x.given(i / inner * hidden + k) * gate_up.at(inner + i % inner, k);
    }
    hidden_states.push_back(gate / (1 + std::exp(-gate)) * up);
  }
  const auto expected = [&](std::int64_t token, std::int64_t column) {
    float sum = 0;
    for (std::int64_t i = 0; i < inner; ++i) sum += hidden_states.data()[token * inner + i] * down.at(column, i);
    return sum;
  };
  return example::verdict(status, y, hidden, expected, 0.03F);
}
