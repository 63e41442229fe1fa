// A 3 x 3 convolution in bf16 behind a C interface, for script/versus_layers.py.
#include <cstddef>
#include <cstdint>

#include <weft/convolution.hpp>

#include "profiler/modules/cause.hpp"

using weft::bf16;

// The images are square and NHWC, and are padded so that the output has their size.
extern "C" const char* weft_convolution(const bf16* x, const bf16* w, bf16* y, int images, int side, int channels,
                                        int filters, std::byte* workspace, std::size_t bytes, weft::Stream stream) {
  const weft::Convolution shape{
      .images = images, .channels = channels, .input = {side, side}, .filter = {3, 3}, .padding = {1, 1}};
  return weft::profiler::cause_of(weft::gemm(weft::im2col<8>(x, shape),
                                             weft::col_major(w, std::int64_t{9} * channels, filters),
                                             weft::row_major(y, std::int64_t{images} * side * side, filters),
                                             {.stream = stream, .workspace = {workspace, bytes}}));
}
