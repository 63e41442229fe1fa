// A mixture of experts: tokens are sorted by expert, and only the device knows how many each has.
#include <cstdint>
#include <vector>

#include <weft/gemm.hpp>

#include "support.hpp"

int main() {
  if (!example::find_device()) return example::skipped;

  constexpr std::int64_t experts = 4;
  constexpr std::int64_t tokens = 100;
  constexpr std::int64_t n = 72;
  constexpr std::int64_t k = 64;
  const example::DeviceArray x(example::small_integers<weft::bf16>(tokens * k, 1));
  const example::DeviceArray weights(example::small_integers<weft::bf16>(experts * n * k, 2));
  const example::DeviceArray offsets(std::vector<std::int32_t>{0, 7, 7, 90, tokens});
  const example::DeviceArray y(std::vector<weft::bf16>(tokens * n));

  const weft::Status status =
      weft::gemm(weft::grouped(weft::row_major(x.data(), tokens, k), offsets.data()),
                 weft::batched(weft::col_major(weights.data(), k, n), experts), weft::row_major(y.data(), tokens, n));

  return example::verdict(status, y, n, [&](std::int64_t row, std::int64_t column) {
    const std::int64_t expert = row < 7 ? 0 : row < 90 ? 2 : 3;
    return example::dot(x, row, weights, expert * n + column, k);
  });
}
