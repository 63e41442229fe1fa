// The two examples of the tile layer behind a C interface, for script/versus_examples.py. All of it is bf16.
#include <cstddef>

#include <weft/gemm.hpp>

#include "profiler/modules/cause.hpp"

// Each is a whole program.
// NOLINTBEGIN(bugprone-suspicious-include, readability-identifier-naming)
#define main own_gemm_main
#include "example/own_gemm.cu"
#undef main
#define main attention_main
#include "example/attention.cu"
#undef main
// NOLINTEND(bugprone-suspicious-include, readability-identifier-naming)

using weft::profiler::cause_of;

// In the products, x is m x k, w is n x k, and y is m x n.
extern "C" {

const char* weft_gemm(const bf16* x, const bf16* w, bf16* y, int m, int n, int k, std::byte* workspace,
                      std::size_t bytes, weft::Stream stream) {
  return cause_of(weft::gemm(weft::row_major(x, m, k), weft::col_major(w, k, n), weft::row_major(y, m, n),
                             {.stream = stream, .workspace = {workspace, bytes}}));
}

const char* weft_own_gemm(const bf16* x, const bf16* w, bf16* y, int m, int n, int k, weft::Stream stream) {
  return cause_of(own_gemm(x, weft::col_major(w, k, n), y, m, n, k, stream));
}

std::size_t weft_packed_size(const bf16* w, int n, int k) { return weft::packed_size(weft::col_major(w, k, n)); }

// The caller deletes `*packed` with weft_close_packed.
const char* weft_pack(const bf16* w, int n, int k, std::byte* buffer, weft::PackedMatrix<bf16>** packed) {
  const auto result = weft::pack(weft::col_major(w, k, n), {buffer, weft_packed_size(w, n, k)});
  if (result.ok()) *packed = new weft::PackedMatrix<bf16>(result.value());
  return cause_of(result.status());
}

void weft_close_packed(weft::PackedMatrix<bf16>* packed) { delete packed; }

const char* weft_own_gemm_direct(const bf16* x, const weft::PackedMatrix<bf16>* packed, bf16* y, int m, int n, int k,
                                 weft::Stream stream) {
  return cause_of(own_gemm(x, *packed, y, m, n, k, stream));
}

const char* weft_attention(const bf16* q, const bf16* k, const bf16* v, bf16* o, int heads, int length, bool causal,
                           weft::Stream stream) {
  return cause_of((causal ? attention<true> : attention<false>)(q, k, v, o, heads, length, stream));
}
}
