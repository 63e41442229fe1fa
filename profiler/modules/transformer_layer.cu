// example/transformer_layer.cu behind a C interface, for script/versus_epilogues.py.
#include <cstddef>
#include <cstdint>

#include "profiler/modules/cause.hpp"

// It is a whole program.
// NOLINTBEGIN(bugprone-suspicious-include, readability-identifier-naming)
#define main transformer_layer_main
#include "example/transformer_layer.cu"
#undef main
// NOLINTEND(bugprone-suspicious-include, readability-identifier-naming)

extern "C" {

std::int64_t weft_partial_sums_size(int rows, int columns) { return weft::partial_sums_size(rows, columns); }

// No kernel writes the weights, so they may be read while the kernel before still runs.
const char* weft_transformer_layer(const Layer* layer, const Activations* x, std::byte* workspace, std::size_t bytes,
                                   weft::Stream stream) {
  return weft::profiler::cause_of(
      transformer_layer(*layer, *x, {.stream = stream, .workspace = {workspace, bytes}, .constant_b = true}));
}
}
