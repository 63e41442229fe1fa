// A linear layer, with the kernel that weft::gemm selects: y = x * transpose(weight).
#include <cstdint>
#include <vector>

#include <weft/gemm.hpp>

#include "support.hpp"

int main() {
  if (!example::find_device()) return example::skipped;

  constexpr std::int64_t m = 100;
  constexpr std::int64_t n = 264;
  constexpr std::int64_t k = 200;
  const example::DeviceArray x(example::small_integers<weft::bf16>(m * k, 1));
  const example::DeviceArray weight(example::small_integers<weft::bf16>(n * k, 2));
  const example::DeviceArray y(std::vector<weft::bf16>(m * n));

  // A weight of shape [n, k], as PyTorch keeps it, is a column-major k x n matrix.
  const weft::Status status = weft::gemm(weft::row_major(x.data(), m, k),       //
                                         weft::col_major(weight.data(), k, n),  //
                                         weft::row_major(y.data(), m, n));
  return example::verdict(
      status, y, n, [&](std::int64_t row, std::int64_t column) { return example::dot(x, row, weight, column, k); });
}
