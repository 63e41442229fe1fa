// A product in bf16, plain and with four epilogues, behind a C interface for script/versus_epilogues.py.
#include <cstddef>
#include <cstdint>

#include <weft/epilogues.hpp>

#include "profiler/modules/cause.hpp"

using weft::bf16;

// x, w and y are square.
struct Square {
  const bf16* x;
  const bf16* w;
  void* y;
  std::int64_t size;
  std::byte* workspace;
  std::size_t bytes;

  template <class T>
  auto view(T* data) const {
    return weft::row_major(data, size, size);
  }

  template <class T = bf16, class... Epilogue>
  const char* multiply(weft::Stream stream, const Epilogue&... epilogue) const {
    return weft::profiler::cause_of(weft::gemm(view(x), weft::col_major(w, size, size), view(static_cast<T*>(y)),
                                               {.stream = stream, .workspace = {workspace, bytes}}, epilogue...));
  }
};

extern "C" {

const char* weft_plain(const Square* product, weft::Stream stream) { return product->multiply(stream); }

const char* weft_residual(const Square* product, const bf16* residual, weft::Stream stream) {
  return product->multiply(stream, weft::residual(product->view(residual)));
}

const char* weft_kept_gelu(const Square* product, bf16* kept, weft::Stream stream) {
  return product->multiply(stream, weft::chain(weft::keep(product->view(kept)), weft::Gelu{}));
}

const char* weft_fp8(const Square* product, const float* scale, float* largest, weft::Stream stream) {
  return product->multiply<weft::e4m3>(stream,
                                       weft::chain(weft::largest_magnitude(largest), weft::tensor_scale(scale)));
}

const char* weft_rotary(const Square* product, const float* cosines, const float* sines, weft::Stream stream) {
  constexpr int head = 128;
  const auto table = [&](const float* data) { return weft::row_major(data, product->size, head / 2); };
  return product->multiply(stream, weft::rotary<head>(table(cosines), table(sines), product->size));
}
}
