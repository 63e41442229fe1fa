// An expert layer in bf16 behind a C interface, for script/versus_layers.py.
#include <cstddef>
#include <cstdint>

#include <weft/experts.hpp>

#include "profiler/modules/cause.hpp"

using weft::bf16;

extern "C" const char* weft_expert_layer(const bf16* x, const std::int64_t* chosen, const float* weights,
                                         const bf16* gate_up, const bf16* down, bf16* y, int tokens, int hidden,
                                         int inner, int experts, int top_k, std::byte* workspace, std::size_t bytes,
                                         weft::Stream stream) {
  return weft::profiler::cause_of(
      weft::expert_layer(weft::row_major(x, tokens, hidden), weft::routing(chosen, weights, top_k),
                         weft::batched(weft::col_major(gate_up, hidden, 2 * std::int64_t{inner}), experts),
                         weft::batched(weft::col_major(down, inner, hidden), experts),
                         weft::row_major(y, tokens, hidden), {.stream = stream, .workspace = {workspace, bytes}}));
}
