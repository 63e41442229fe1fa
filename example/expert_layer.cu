// A whole mixture-of-experts layer: each token goes through two of eight experts, which are SwiGLU blocks.
#include <cmath>
#include <cstddef>
#include <cstdint>
#include <vector>

#include <weft/experts.hpp>

#include "support.hpp"

using weft::bf16;

int main() {
  if (!example::find_device()) return example::skipped;
  constexpr std::int64_t tokens = 20;
  constexpr std::int64_t hidden = 64;
  constexpr std::int64_t inner = 32;
  constexpr std::int64_t experts = 8;
  constexpr int top_k = 2;

  // A router would leave these two on the device.
  std::vector<std::int32_t> chosen(tokens * top_k);
  for (int i = 0; std::int32_t& expert : chosen) expert = i++ * 3 % experts;
  const example::DeviceArray top_experts(chosen);
  const example::DeviceArray top_weights(std::vector<float>(chosen.size(), 0x1p-12F));

  const example::DeviceArray x(example::normal<bf16>(tokens * hidden, 1));
  const example::DeviceArray gate_up(example::normal<bf16>(experts * 2 * inner * hidden, 2));  // as PyTorch stores them
  const example::DeviceArray down(example::normal<bf16>(experts * hidden * inner, 3));
  const example::DeviceArray y(std::vector<bf16>(tokens * hidden));

  const auto input = weft::row_major(x.data(), tokens, hidden);
  const auto routing = weft::routing(top_experts.data(), top_weights.data(), top_k);
  const auto first = weft::batched(weft::col_major(gate_up.data(), hidden, 2 * inner), experts);
  const auto second = weft::batched(weft::col_major(down.data(), inner, hidden), experts);
  const std::size_t bytes = weft::workspace_size(input, routing, first, second);
  const example::DeviceArray workspace((std::vector<std::byte>(bytes)));
  const weft::Status status =
      weft::expert_layer(input, routing, first, second, weft::row_major(y.data(), tokens, hidden),
                         {.workspace = {workspace.data(), bytes}});

  const auto expected = [&](std::int64_t token, std::int64_t column) {
    float sum = 0;
    for (std::int64_t pair = token * top_k; pair < (token + 1) * top_k; ++pair) {
      const std::int64_t expert = chosen[static_cast<std::size_t>(pair)];
      for (std::int64_t i = 0; i < inner; ++i) {
        const float gate = example::dot(x, token, gate_up, expert * 2 * inner + i, hidden);
        const float up = example::dot(x, token, gate_up, (expert * 2 + 1) * inner + i, hidden);
        sum += top_weights.given(pair) * gate / (1 + std::exp(-gate)) * up *
               down.given((expert * hidden + column) * inner + i);
      }
    }
    return sum;
  };
  return example::verdict(status, y, hidden, expected, 0x1p-8F);
}
