// Quantises a layer to 4 bits, packs it and multiplies.
#include <algorithm>
#include <cmath>

#include <weft/quantised.hpp>

#include "support.hpp"

constexpr weft::Quantisation int4_groups{.codes = weft::Codes::int4, .group_size = 128};

int main() {
  if (!example::find_device()) return example::skipped;

  constexpr std::int64_t m = 5;
  constexpr std::int64_t n = 72;
  constexpr std::int64_t k = 384;
  constexpr std::int64_t size = int4_groups.group_size;
  const std::vector<float> weight = example::small_integers<float>(n * k, 2);

  // To the nearest of 15 steps, which span each group's largest magnitude. With powers of two as the scales, it makes
  // no difference whether a kernel scales the weights or their sums.
  std::vector<std::int8_t> codes(weight.size());
  std::vector<weft::bf16> scales(weight.size() / size);
  for (std::size_t group = 0; group < scales.size(); ++group) {
    const std::size_t first = group * size;
    float largest = 1e-30F;
    for (std::size_t i = first; i < first + size; ++i) largest = std::max(largest, std::fabs(weight[i]));
    scales[group] = weft::bf16(std::exp2(std::ceil(std::log2(largest / 7))));
    for (std::size_t i = first; i < first + size; ++i) {
      codes[i] = static_cast<std::int8_t>(std::lround(weight[i] / scales[group]));
    }
  }

  const example::DeviceArray x(example::small_integers<weft::bf16>(m * k, 1));
  const example::DeviceArray q(codes);
  const example::DeviceArray s(scales);
  const example::DeviceArray y(std::vector<weft::bf16>(m * n));

  const auto b = weft::quantised<int4_groups>(weft::col_major(q.data(), k, n), weft::col_major(s.data(), k / size, n));
  const std::size_t bytes = weft::packed_size(b);
  const example::DeviceArray buffer{std::vector<std::byte>(bytes)};
  const auto packed = weft::pack(b, {buffer.data(), bytes});
  const weft::Status status = weft::gemm(weft::row_major(x.data(), m, k), packed, weft::row_major(y.data(), m, n));

  return example::verdict(status, y, n, [&](std::int64_t row, std::int64_t column) {
    float sum = 0;
    for (std::int64_t i = column * k; i < (column + 1) * k; ++i) {
      sum += x.given(row * k + i % k) * q.given(i) * s.given(i / size);
    }
    return sum;
  });
}
