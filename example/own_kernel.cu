// A kernel of one's own, from the thread and block layers: y = relu(x * transpose(w1)) * transpose(w2).
// The hidden layer never leaves shared memory, and the weights never enter it.
#include <cstdint>
#include <vector>

#include <weft/block/block_product.hpp>
#include <weft/block/blockwise_copy.hpp>
#include <weft/block/shared_memory.hpp>
#include <weft/epilogue/fusion/ready_made.hpp>

#include "support.hpp"

using weft::bf16;

constexpr int rows = 32;  // of x, for each block
constexpr int width = 64;

using Product = weft::BlockProduct<bf16, weft::Shape{rows, width, width}>;

WEFT_HOST_DEVICE constexpr auto plan() {
  return weft::make_plan(weft::Region<bf16>{rows * width, 16}, weft::Region<bf16>{rows * width, 16});
}

// pad() makes the rows beyond the end read as zeros, and drops stores to them.
template <class T>
WEFT_DEVICE auto matrix(T* data, std::int64_t count) {
  return weft::global_tensor<16>(
      data, weft::transform(weft::dense(count, weft::Constant<width>{}), weft::pad(), weft::pass_through()));
}

__global__ void two_layers(const bf16* x, const bf16* w1, const bf16* w2, float* y, std::int64_t m) {
  const auto input = weft::swizzled_tile<rows, width>(weft::shared_region<0>(plan()).data());
  const auto hidden = weft::swizzled_tile<rows, width>(weft::shared_region<1>(plan()).data());

  auto copy = weft::blockwise_copy<Product::threads, rows, width>(matrix(x, m), input, weft::thread_index());
  copy.move_source(weft::block_index(), 0);
  copy.copy();
  weft::sync_block();

  Product first;
  first.accumulate(input, {}, matrix(w1, width), {});
  first.store(hidden, {}, weft::Relu{});
  weft::sync_block();

  Product second;
  second.accumulate(hidden, {}, matrix(w2, width), {});
  second.store(matrix(y, m), {.down = weft::block_index()});
}

int main() {
  if (!example::find_device()) return example::skipped;

  constexpr std::int64_t m = 100;
  const example::DeviceArray x(example::small_integers<bf16>(m * width, 1));
  const example::DeviceArray w1(example::small_integers<bf16>(width * width, 2));
  const example::DeviceArray w2(example::small_integers<bf16>(width * width, 3));
  const example::DeviceArray y(std::vector<float>(m * width));

  const weft::Launch how{.blocks = (m + rows - 1) / rows, .threads = Product::threads, .shared_bytes = plan().bytes};
  const weft::Status status = weft::launch(two_layers, how, x.data(), w1.data(), w2.data(), y.data(), m);

  return example::verdict(status, y, width, [&](std::int64_t row, std::int64_t column) {
    float sum = 0;
    for (int i = 0; i < width; ++i)
      sum += bf16(weft::Relu{}(example::dot(x, row, w1, i, width))) * w2.given(column * width + i);
    return sum;
  });
}
