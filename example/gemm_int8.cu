// A quantised linear layer: int8 inputs, a scale for each token and for each output, and a bf16 result.
// fp8 works the same way, with weft::e4m3 (or weft::e4m3_fnuz on AMD) as the element.
#include <cstdint>
#include <vector>

#include <weft/gemm.hpp>

#include "support.hpp"

int main() {
  if (!example::find_device()) return example::skipped;

  constexpr std::int64_t m = 70;
  constexpr std::int64_t n = 72;
  constexpr std::int64_t k = 144;
  const example::DeviceArray x(example::small_integers<std::int8_t>(m * k, 1));
  const example::DeviceArray weight(example::small_integers<std::int8_t>(n * k, 2));
  const example::DeviceArray x_scales(example::small_integers<float>(m, 3));
  const example::DeviceArray weight_scales(example::small_integers<float>(n, 4));
  const example::DeviceArray y(std::vector<weft::bf16>(m * n));

  const weft::Status status =
      weft::gemm(weft::row_major(x.data(), m, k), weft::col_major(weight.data(), k, n), weft::row_major(y.data(), m, n),
                 {}, weft::chain(weft::row_scales(x_scales.data(), m), weft::column_scales(weight_scales.data(), n)));

  return example::verdict(status, y, n, [&](std::int64_t row, std::int64_t column) {
    return example::dot(x, row, weight, column, k) * x_scales.given(row) * weight_scales.given(column);
  });
}
