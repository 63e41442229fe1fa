// y = gelu(x * transpose(weight) + bias), in one kernel.
#include <cmath>
#include <cstdint>
#include <vector>

#include <weft/gemm.hpp>

#include "support.hpp"

using weft::bf16;

int main() {
  if (!example::find_device()) return example::skipped;

  constexpr std::int64_t m = 150;
  constexpr std::int64_t n = 136;
  constexpr std::int64_t k = 72;
  const example::DeviceArray x(example::small_integers<bf16>(m * k, 1));
  const example::DeviceArray weight(example::small_integers<bf16>(n * k, 2));
  const example::DeviceArray bias(example::small_integers<bf16>(n, 3));
  const example::DeviceArray y(std::vector<bf16>(m * n));

  const weft::Status status =
      weft::gemm(weft::row_major(x.data(), m, k), weft::col_major(weight.data(), k, n), weft::row_major(y.data(), m, n),
                 {.alpha = 0.0625F}, weft::chain(weft::bias(bias.data(), n), weft::Gelu{}));

  const auto expected = [&](std::int64_t row, std::int64_t column) {
    const float z = example::dot(x, row, weight, column, k) / 16 + bias.given(column);
    return z / 2 * (1 + std::tanh(0.7978846F * (z + 0.044715F * z * z * z)));
  };
  return example::verdict(status, y, n, expected, 0.01F);
}
