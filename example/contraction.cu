// A tensor contraction is a descriptor: y[b, s, n] is the sum over h and d of x[b, h, s, d] * w[n, h, d].
//
// This is attention's output projection, straight from the layout in which the heads were computed. On Hopper, TMA
// reads x where it lies, and nothing is transposed first.
#include <cstdint>
#include <vector>

#include <weft/gemm.hpp>

#include "support.hpp"

using weft::bf16;

int main() {
  if (!example::find_device()) return example::skipped;
  constexpr std::int64_t sequences = 3;
  constexpr std::int64_t heads = 2;
  constexpr std::int64_t length = 32;
  constexpr std::int64_t head_size = 64;
  constexpr std::int64_t n = 72;
  constexpr std::int64_t m = sequences * length;
  constexpr std::int64_t k = heads * head_size;
  const example::DeviceArray x(example::small_integers<bf16>(m * k, 1));
  const example::DeviceArray w(example::small_integers<bf16>(n * k, 2));
  const example::DeviceArray y(std::vector<float>(m * n));

  // The two promises, of a multiple of 8 and of 16 bytes, allow whole vectors.
  const auto stored = weft::dense(sequences, heads, length, weft::Multiple<8>{head_size});
  const auto as_matrix = weft::transform(weft::reorder<0, 2, 1, 3>(stored), weft::merge<2>(), weft::merge<2>());
  const weft::Status status = weft::gemm(weft::global_tensor<16>(x.data(), as_matrix), weft::col_major(w.data(), k, n),
                                         weft::row_major(y.data(), m, n));

  return example::verdict(status, y, n, [&](std::int64_t row, std::int64_t column) {
    float sum = 0;
    for (std::int64_t i = 0; i < k; ++i) {
      const std::int64_t head = row / length * heads + i / head_size;
      sum += x.given((head * length + row % length) * head_size + i % head_size) * w.given(column * k + i);
    }
    return sum;
  });
}
