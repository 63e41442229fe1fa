// Groups along K in bf16 behind a C interface, for script/versus_layers.py.
#include <cstdint>

#include <weft/gemm.hpp>

#include "profiler/modules/cause.hpp"

using weft::bf16;

// dy is tokens x m, x is tokens x n, and each expert's gradient is m x n.
extern "C" const char* weft_k_groups(const bf16* dy, const bf16* x, const std::int32_t* offsets, bf16* gradients,
                                     int tokens, int m, int n, int experts, weft::Stream stream) {
  return weft::profiler::cause_of(
      weft::gemm(weft::grouped_along_k(weft::col_major(dy, m, tokens), offsets), weft::row_major(x, tokens, n),
                 weft::batched(weft::row_major(gradients, m, n), experts), {.stream = stream}));
}
