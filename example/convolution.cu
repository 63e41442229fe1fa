// A 3 x 3 convolution of NHWC images. A is a descriptor of their patches, which are never written out.
#include <cstdint>
#include <vector>

#include <weft/convolution.hpp>

#include "support.hpp"

int main() {
  if (!example::find_device()) return example::skipped;

  constexpr weft::Convolution shape{
      .images = 2, .channels = 16, .input = {11, 11}, .filter = {3, 3}, .padding = {1, 1}, .stride = {2, 2}};
  constexpr std::int64_t side = shape.output().width;
  constexpr std::int64_t pixels = shape.images * side * side;
  constexpr std::int64_t filters = 24;
  constexpr std::int64_t k = 9 * shape.channels;
  const example::DeviceArray x(example::small_integers<weft::bf16>(shape.images * 11 * 11 * shape.channels, 1));
  const example::DeviceArray weight(example::small_integers<weft::bf16>(filters * k, 2));
  const example::DeviceArray y(std::vector<weft::bf16>(pixels * filters));

  const weft::Status status = weft::gemm(weft::im2col<8>(x.data(), shape), weft::col_major(weight.data(), k, filters),
                                         weft::row_major(y.data(), pixels, filters));

  return example::verdict(status, y, filters, [&](std::int64_t pixel, std::int64_t filter) {
    float sum = 0;
    for (std::int64_t tap = 0; tap < 9; ++tap) {
      const std::int64_t row = pixel / side % side * 2 + tap / 3 - 1;
      const std::int64_t column = pixel % side * 2 + tap % 3 - 1;
      if (row < 0 || row >= 11 || column < 0 || column >= 11) continue;
      sum += example::dot(x, (pixel / side / side * 11 + row) * 11 + column, weight, filter * 9 + tap, shape.channels);
    }
    return sum;
  });
}
