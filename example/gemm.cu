// A linear layer through the front door: y = x * transpose(weight).
#include <cstdint>
#include <iostream>
#include <vector>

#include <weft/gemm.hpp>

#include "support.hpp"

int main() {
  if (!example::find_device()) return example::skipped;

  constexpr std::int64_t m = 100;
  constexpr std::int64_t n = 264;
  constexpr std::int64_t k = 200;
  example::DeviceArray x(example::small_integers<weft::bf16>(m * k, 1));
  example::DeviceArray weight(example::small_integers<weft::bf16>(n * k, 2));
  example::DeviceArray y(std::vector<weft::bf16>(m * n));

  // A weight of shape [n, k], as PyTorch keeps it, is a column-major k x n matrix.
  const weft::Status status = weft::gemm(weft::row_major(x.data(), m, k),       //
                                         weft::col_major(weight.data(), k, n),  //
                                         weft::row_major(y.data(), m, n));
  if (!status.ok()) {
    std::cerr << status.message() << '\n';
    return 1;
  }
  return example::is_linear_layer(x.to_host(), weight.to_host(), y.to_host(), k) ? 0 : 1;
}
