// Must compile. nvcc's host compiler sees these functors as returning nothing, or as not const.
#include <weft/gemm.hpp>

struct Times {
  template <class Number>
  __device__ auto operator()(Number x, Number y) const {
    return x * y;
  }
};

weft::Status call(weft::Matrix<weft::bf16, weft::Layout::row_major> x) {
  constexpr weft::Config config{.tile = {16, 16, 16}};
  const auto plus_one = [] __device__(float value) { return value + 1; };
  return weft::gemm<config>(weft::elementwise(x, plus_one), x, x, {},
                            weft::chain(plus_one, weft::fuse(Times{}, weft::per_row(x.data, x.rows))));
}
