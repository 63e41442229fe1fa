// A GPTQ layer with and without desc_act behind a C interface, for script/versus_reordered.py.
#include <cstddef>
#include <cstdint>
#include <span>

#include <weft/gemm.hpp>
#include <weft/quantised.hpp>

#include "profiler/modules/cause.hpp"

using weft::bf16;
using weft::profiler::cause_of;

// Symmetric int4 in groups of 128, and the buffer that it is packed into. Only under desc_act is there a g_idx.
struct Layer {
  const std::int32_t* qweight;
  const std::int32_t* qzeros;
  const bf16* scales;
  const std::int32_t* g_idx;
  std::int64_t k;
  std::int64_t n;
  std::byte* packed;
  std::size_t bytes;
};

namespace {

constexpr weft::Quantisation in_order{};
constexpr weft::Quantisation reordered{.reordered = true};

template <weft::Quantisation quantisation>
auto tensors_of(const Layer& layer) {
  return weft::gptq<quantisation>(layer.qweight, layer.qzeros, layer.scales, layer.g_idx, layer.k, layer.n,
                                  {.v2 = true});
}

}  // namespace

extern "C" {

std::size_t weft_packed_size(const Layer* layer) { return weft::packed_size(tensors_of<reordered>(*layer)); }

const char* weft_pack(const Layer* layer, weft::PackedRecord* record, weft::Stream stream) {
  const auto pack = [&](const auto& tensors) {
    const auto packed = weft::pack(tensors, {layer->packed, layer->bytes}, stream);
    *record = packed.value().record();
    return cause_of(packed.status());
  };
  return layer->g_idx != nullptr ? pack(tensors_of<reordered>(*layer)) : pack(tensors_of<in_order>(*layer));
}

// x is m x k, and y is m x n. `copy` has the bytes that weft_pack wrote.
const char* weft_product(const Layer* layer, const weft::PackedRecord* record, const std::byte* copy, const bf16* x,
                         bf16* y, int m, std::byte* workspace, std::size_t bytes, weft::Stream stream) {
  const auto multiply = [&](const auto& b) {
    return cause_of(weft::gemm(weft::row_major(x, m, layer->k), b.value(), weft::row_major(y, m, layer->n),
                               {.stream = stream, .workspace = {workspace, bytes}}));
  };
  const std::span packed(copy, layer->bytes);
  return layer->g_idx != nullptr ? multiply(weft::open_packed<bf16, reordered>(*record, packed))
                                 : multiply(weft::open_packed<bf16, in_order>(*record, packed));
}
}
