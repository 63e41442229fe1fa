// The code of docs/tutorial.md.
#include <cmath>
#include <cstdint>
#include <vector>

#include <weft/block/block_product.hpp>
#include <weft/block/blockwise_copy.hpp>
#include <weft/block/shared_memory.hpp>
#include <weft/gemm.hpp>

#include "support.hpp"

using weft::bf16;
using weft::Constant;

// A row-major matrix whose rows are a multiple of 16 bytes, with zeros all round it.
template <class T>
WEFT_HOST_DEVICE auto matrix(T* data, std::int64_t rows, std::int64_t columns) {
  const auto memory = weft::dense(rows, weft::Multiple<8>{columns});
  return weft::global_tensor<16>(data, weft::transform(memory, weft::pad(), weft::pad()));
}

constexpr auto line = weft::dense(Constant<12>{});
constexpr auto folded = weft::transform(line, weft::unmerge(Constant<3>{}, Constant<4>{}));
constexpr auto turned = weft::reorder<1, 0>(folded);
static_assert(folded.offset({2, 1}) == 9 && turned.offset({1, 2}) == 9);

// Each thread copies one vector of a row.
__global__ void copy_rows(const bf16* from, bf16* to, std::int64_t rows, std::int64_t columns) {
  const auto vector_of = [](const auto& tensor) {
    const auto in_eights =
        weft::transform(tensor.descriptor, weft::pass_through(), weft::unmerge(weft::Rest{}, Constant<8>{}));
    return weft::Window(tensor.with(in_eights), weft::block_index(), weft::thread_index());
  };
  weft::threadwise_copy(vector_of(matrix(from, rows, columns)), vector_of(matrix(to, rows, columns)));
}

constexpr int side = 32;
using Product = weft::BlockProduct<bf16, weft::Shape{side, side, side}>;

WEFT_HOST_DEVICE constexpr auto plan() {
  return weft::make_plan(weft::Region<bf16>{side * side, 16}, weft::Region<bf16>{side * side, 16});
}

// Brings one tile of a matrix to a region of shared memory.
template <int Region>
WEFT_DEVICE auto staged(const auto& tensor, weft::TileAt at) {
  const auto tile = weft::swizzled_tile<side, side>(weft::shared_region<Region>(plan()).data());
  auto copy = weft::blockwise_copy<Product::threads, side, side>(tensor, tile, weft::thread_index());
  copy.move_source(at.down, at.across);
  copy.copy();
  return tile;
}

// y = x * transpose(w), for at most 32 rows of x. Each block takes 32 columns of y.
template <bool Direct>
__global__ void multiply(const bf16* x, const bf16* w, float* y, std::int64_t m, std::int64_t n, std::int64_t k) {
  Product product;
  for (std::int64_t step = 0; step * side < k; ++step) {
    const weft::TileAt in_w{weft::block_index(), step};
    const auto a = staged<0>(matrix(x, m, k), {0, step});
    if constexpr (Direct) {
      weft::sync_block();
      product.accumulate(a, {}, matrix(w, n, k), in_w);
    } else {
      const auto b = staged<1>(matrix(w, n, k), in_w);
      weft::sync_block();
      product.accumulate(a, {}, b, {});
    }
    weft::sync_block();
  }
  product.store(matrix(y, m, n), {0, weft::block_index()});
}

constexpr weft::Config config{.tile = {16, 64, 64}, .b_staging = weft::Staging::direct};

struct Clip {
  WEFT_DEVICE float operator()(float sum, float limit) const { return sum < limit ? sum : limit; }
};

weft::Status clipped(const bf16* x, const bf16* w, const float* limits, float* y, int m, int n, int k) {
  return weft::gemm<config>(weft::row_major(x, m, k), weft::col_major(w, k, n), weft::row_major(y, m, n), {},
                            weft::fuse(Clip{}, weft::per_column(limits, n)));
}

int main() {
  if (!example::find_device()) return example::skipped;

  constexpr std::int64_t m = 20;
  constexpr std::int64_t n = 72;
  constexpr std::int64_t k = 104;
  const example::DeviceArray x(example::small_integers<bf16>(m * k, 1));
  const example::DeviceArray w(example::small_integers<bf16>(n * k, 2));
  const example::DeviceArray limits(example::small_integers<float>(n, 3));
  const auto sum = [&](std::int64_t row, std::int64_t column) { return example::dot(x, row, w, column, k); };

  const example::DeviceArray copy(std::vector<bf16>(m * k));
  int wrong =
      example::verdict(weft::launch(copy_rows, {.blocks = m, .threads = weft::warp_size}, x.data(), copy.data(), m, k),
                       copy, k, [&](std::int64_t row, std::int64_t column) { return x.given(row * k + column); });

  for (const auto kernel : {multiply<false>, multiply<true>}) {
    const example::DeviceArray y(std::vector<float>(m * n));
    const weft::Launch how{.blocks = (n + side - 1) / side, .threads = Product::threads, .shared_bytes = plan().bytes};
    wrong |= example::verdict(weft::launch(kernel, how, x.data(), w.data(), y.data(), m, n, k), y, n, sum);
  }

  const example::DeviceArray y(std::vector<float>(m * n));
  return wrong | example::verdict(clipped(x.data(), w.data(), limits.data(), y.data(), m, n, k), y, n,
                                  [&](std::int64_t row, std::int64_t column) {
                                    return std::fmin(sum(row, column), limits.given(column));
                                  });
}
