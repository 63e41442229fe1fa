// BlockProduct, with both operands in global memory. example/own_kernel.cu has them in shared memory.
#include <weft/block/block_product.hpp>

#include "test/harness/gemm_case.hpp"

namespace weft::test {
namespace {

using BlockProducts = DeviceTest;

template <class T>
using Product = BlockProduct<T, Shape{32, 32, 64 / sizeof(T)}>;

template <class T>
WEFT_DEVICE auto guarded(T* data, std::int64_t rows, std::int64_t columns) {
  return global_tensor(data, transform(dense(rows, columns), pad(), pad()));
}

template <class T, class Sum>
__global__ void multiply(const T* a, const T* b, Sum* c, Shape shape) {
  const TileAt tile{block_index() / 2, block_index() % 2};
  Product<T> product;
  for (int k = 0; k * 64 < shape.k * detail::bytes_of<T>; ++k) {
    product.accumulate(guarded(a, shape.m, shape.k), {tile.down, k}, guarded(b, shape.n, shape.k), {tile.across, k});
  }
  product.store(guarded(c, shape.m, shape.n), tile);
}

template <class T, class Sum>
void expect_product() {
  constexpr Shape shape{45, 37, 83};
  const GemmCase test_case({element_of<T>(), Layout::row_major}, {element_of<T>(), Layout::col_major},
                           {element_of<Sum>(), Layout::row_major}, {shape.m, shape.n, shape.k});
  test_case.expect({{"a kernel of one's own", [&](const Options& options) {
                       return launch(multiply<T, Sum>,
                                     {.blocks = 4, .threads = Product<T>::threads, .stream = options.stream},
                                     test_case.a_matrix().data<const T>(), test_case.b_matrix().data<const T>(),
                                     test_case.c_matrix().data<Sum>(), shape);
                     }}});
}

TEST_F(BlockProducts, TakeEachSizeOfElementAndRaggedEdges) {
  expect_product<std::int8_t, std::int32_t>();
  expect_product<f16, float>();
  expect_product<float, float>();
}

}  // namespace
}  // namespace weft::test
