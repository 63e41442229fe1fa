#include "profiler/peers/swiglu_pass.hpp"

#include <cuda_bf16.h>
#include <cuda_fp16.h>

#include <algorithm>
#include <cstdint>
#include <stdexcept>

#include "support/runtime/gpu_runtime.hpp"

namespace weft::profiler {
namespace {

constexpr int vector_bytes = 16;
constexpr int threads = 256;

template <class T>
struct alignas(vector_bytes) Vector {
  static constexpr int size = vector_bytes / sizeof(T);
  T values[size];
};

// A row of the input has `length` vectors of the gate, and then as many of the up half.
template <class T>
__global__ void __launch_bounds__(threads) apply_swiglu(const Vector<T>* __restrict__ input, Vector<T>* __restrict__ c,
                                                        std::int64_t rows, std::int64_t length) {
  const std::int64_t at = std::int64_t{blockIdx.x} * threads + threadIdx.x;
  if (at >= length) return;
  for (std::int64_t row = blockIdx.y; row < rows; row += gridDim.y) {
    const Vector<T> gate = input[2 * row * length + at];
    const Vector<T> up = input[(2 * row + 1) * length + at];
    Vector<T> result;
#pragma unroll
    for (int i = 0; i < Vector<T>::size; ++i) {
      const auto x = static_cast<float>(gate.values[i]);
      result.values[i] = T(__fdividef(x, 1 + __expf(-x)) * static_cast<float>(up.values[i]));
    }
    c[row * length + at] = result;
  }
}

// In a column-major input, all of the gate comes before all of the up half.
std::int64_t rows_of(const support::DenseMatrix& c) { return c.storage == support::Storage::row ? c.rows : 1; }
std::int64_t row_bytes(const support::DenseMatrix& c) { return static_cast<std::int64_t>(c.bytes()) / rows_of(c); }

template <class T>
void launch(const support::DenseMatrix& input, const support::DenseMatrix& c, Stream stream) {
  constexpr std::int64_t tallest_grid = 65'535;
  const std::int64_t length = row_bytes(c) / vector_bytes;
  const dim3 blocks(static_cast<unsigned>((length + threads - 1) / threads),
                    static_cast<unsigned>(std::min(rows_of(c), tallest_grid)));
  // An earlier refusal may have left an error behind that is not this launch's.
  static_cast<void>(support::gpu::take_last_error());
  apply_swiglu<<<blocks, threads, 0, stream>>>(static_cast<const Vector<T>*>(input.data),
                                               static_cast<Vector<T>*>(c.data), rows_of(c), length);
  support::check(support::gpu::take_last_error(), "launch the peer's SwiGLU");
}

}  // namespace

SwigluPass::SwigluPass(const support::DenseMatrix& c) : c_(c), input_(c), memory_(2 * c.bytes()) {
  if (row_bytes(c) % vector_bytes != 0) throw std::runtime_error("its SwiGLU needs a C of whole 16-byte vectors");
  input_.data = memory_.data();
  input_.cols *= 2;
}

void SwigluPass::enqueue(Stream stream) const {
  if (c_.element == support::Element::bf16) launch<__nv_bfloat16>(input_, c_, stream);
  if (c_.element == support::Element::f16) launch<__half>(input_, c_, stream);
  if (c_.element == support::Element::f32) launch<float>(input_, c_, stream);
}

}  // namespace weft::profiler
