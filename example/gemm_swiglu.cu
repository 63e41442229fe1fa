// The first half of a Llama MLP: y = silu(x * transpose(gate)) * (x * transpose(up)).
#include <cmath>
#include <cstdint>
#include <vector>

#include <weft/gemm.hpp>

#include "support.hpp"

int main() {
  if (!example::find_device()) return example::skipped;

  constexpr std::int64_t m = 70;
  constexpr std::int64_t n = 72;
  constexpr std::int64_t k = 136;
  const example::DeviceArray x(example::small_integers<weft::bf16>(m * k, 1));
  // [2 n, k]: the rows of gate, and then those of up.
  const example::DeviceArray gate_up(example::small_integers<weft::bf16>(2 * n * k, 2));
  const example::DeviceArray y(std::vector<weft::bf16>(m * n));

  const weft::Status status = weft::gemm(weft::row_major(x.data(), m, k), weft::col_major(gate_up.data(), k, 2 * n),
                                         weft::row_major(y.data(), m, n), {}, weft::swiglu());

  const auto expected = [&](std::int64_t row, std::int64_t column) {
    const float gate = example::dot(x, row, gate_up, column, k);
    return gate / (1 + std::exp(-gate)) * example::dot(x, row, gate_up, n + column, k);
  };
  return example::verdict(status, y, n, expected, 0.01F);
}
