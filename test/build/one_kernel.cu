// One kernel, whose machine code stubs_test.sh reads.
#include <weft/gemm.hpp>

#ifndef ELEMENT
#define ELEMENT bf16
#endif

constexpr weft::Config config{.tile = {32, 32, 64}, .stages = 2};

weft::Status call(weft::Matrix<weft::ELEMENT, weft::Layout::row_major> x,
                  weft::Matrix<float, weft::Layout::row_major> c) {
  return weft::gemm<config>(x, x, c);
}
