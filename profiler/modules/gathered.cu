// A gathered product in bf16 behind a C interface, for script/versus_layers.py.
#include <cstddef>
#include <cstdint>

#include <weft/gemm.hpp>

#include "profiler/modules/cause.hpp"

using weft::bf16;

// All three matrices are square. Without indices it is the plain product.
extern "C" const char* weft_gathered(const bf16* x, const std::int32_t* indices, const bf16* w, bf16* y, int size,
                                     std::byte* workspace, std::size_t bytes, weft::Stream stream) {
  const auto multiply = [&](const auto& a) {
    return weft::gemm(a, weft::col_major(w, size, size), weft::row_major(y, size, size),
                      {.stream = stream, .workspace = {workspace, bytes}});
  };
  const auto a = weft::row_major(x, size, size);
  return weft::profiler::cause_of(indices == nullptr ? multiply(a) : multiply(weft::gather(a, indices, size)));
}
