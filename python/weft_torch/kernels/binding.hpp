// What the generated sources share: tensors as Weft's views, and Weft's refusals as Python's exceptions.
//
// A call that needs more scratch memory than it was given does nothing, and returns how many bytes it needs. Any other
// returns 0.
#pragma once

#include <tvm/ffi/container/tensor.h>
#include <tvm/ffi/error.h>
#include <tvm/ffi/function.h>

#include <algorithm>
#include <array>
#include <cstddef>
#include <cstdint>
#include <span>
#include <type_traits>

#include <weft/convolution.hpp>
#include <weft/epilogues.hpp>
#include <weft/experts.hpp>
#include <weft/quantise_blocks.hpp>
#include <weft/quantised.hpp>

namespace binding {

using Tensor = tvm::ffi::TensorView;

inline void check(const weft::Status& status) {
  if (!status.ok()) throw tvm::ffi::Error("RuntimeError", status.message(), "");
}

template <class T>
T checked(const weft::Result<T>& result) {
  check(result.status());
  return result.value();
}

template <class T>
T* data(const Tensor& tensor) {
  return static_cast<T*>(tensor.data_ptr());
}

inline std::span<std::byte> bytes(const Tensor& tensor) {
  return {data<std::byte>(tensor), static_cast<std::size_t>(tensor.numel())};
}

// These two view the last two dimensions.
template <class T>
auto row_major(const Tensor& tensor) {
  return weft::row_major(data<T>(tensor), tensor.size(-2), tensor.size(-1),
                         std::max(tensor.stride(-2), tensor.size(-1)));
}

template <class T>
auto col_major(const Tensor& tensor) {
  return weft::col_major(data<T>(tensor), tensor.size(-2), tensor.size(-1),
                         std::max(tensor.stride(-1), tensor.size(-2)));
}

template <class View>
auto batched(const View& first, const Tensor& tensor) {
  return weft::batched(first, tensor.size(0), tensor.stride(0));
}

inline auto sums(const Tensor& tensor, std::int64_t columns) {
  if (tensor.numel() != weft::partial_sums_size(tensor.size(0), columns)) {
    throw tvm::ffi::Error("RuntimeError", "the tensor of squares has not the size that Weft gives it", "");
  }
  return weft::partial_sums(data<float>(tensor), tensor.size(0), columns);
}

template <class T, weft::Quantisation quantisation>
auto open_packed(const Tensor& packed, const std::array<std::int64_t, 6>& record) {
  const auto word = [&](std::size_t i) { return static_cast<std::uint32_t>(record[i]); };
  return checked(
      weft::open_packed<T, quantisation>({word(0), word(1), word(2), word(3), record[4], record[5]}, bytes(packed)));
}

// The flags are those of kernels/options.py.
inline weft::Options options(void* stream, std::int64_t flags, const Tensor& scratch) {
  weft::Options result{.stream = static_cast<weft::Stream>(stream), .workspace = bytes(scratch)};
  result.batch_invariant = (flags & 1) != 0;
  result.fast_math = (flags & 2) != 0;
  result.split_float = (flags & 4) != 0;
  return result;
}

template <class Enqueue>
std::int64_t with_scratch(const weft::Options& options, std::size_t needed, Enqueue enqueue) {
  if (options.workspace.size() < needed) return static_cast<std::int64_t>(needed);
  check(enqueue());
  return 0;
}

template <class A, class B, class C, class Epilogue = weft::Identity>
std::int64_t gemm(const weft::Options& options, const A& a, const B& b, const C& c, const Epilogue& epilogue = {}) {
  return with_scratch(options, weft::workspace_size(a, b, c, options, epilogue),
                      [&] { return weft::gemm(a, b, c, options, epilogue); });
}

// Weft does not write a row that is in no group. C has no gaps.
template <class T>
__global__ void clear_outside_groups(T* c, std::int64_t rows, std::int64_t cols, const std::int32_t* offsets,
                                     std::int64_t groups) {
  const auto clear = [&](std::int64_t first, std::int64_t last) {
    const std::int64_t start = (first < 0 ? 0 : first) * cols + blockIdx.x * blockDim.x + threadIdx.x;
    for (std::int64_t i = start; i < (last < rows ? last : rows) * cols; i += gridDim.x * blockDim.x) c[i] = T(0.0F);
  };
  clear(0, offsets[0]);
  clear(offsets[groups], rows);
}

template <class A, class B, class C>
std::int64_t grouped_gemm(const weft::Options& options, const A& a, const B& b, const C& c, const Tensor& bounds) {
  const auto* offsets = data<const std::int32_t>(bounds);
  const std::int64_t needed = gemm(options, weft::grouped(a, offsets), b, c);
  if (needed == 0) {
    check(weft::launch(clear_outside_groups<std::remove_pointer_t<decltype(c.data)>>,
                       {.blocks = 16, .threads = 256, .stream = options.stream}, c.data, c.rows, c.cols, offsets,
                       bounds.numel() - 1));
  }
  return needed;
}

template <class X, class Routing, class GateUp, class Down, class Y, class... Epilogue>
std::int64_t expert_layer(const weft::Options& options, const X& x, const Routing& routing, const GateUp& gate_up,
                          const Down& down, const Y& y, const Epilogue&... epilogues) {
  return with_scratch(options, weft::workspace_size(x, routing, gate_up, down),
                      [&] { return weft::expert_layer(x, routing, gate_up, down, y, options, epilogues...); });
}

template <class X, class Codes, class Scales>
std::int64_t quantise_blocks(const weft::Options& options, const X& x, const Codes& codes, const Scales& scales) {
  check(weft::quantise_blocks(x, codes, scales, options.stream));
  return 0;
}

// The scratch memory gets the packed bytes, and `record`, which is on the host, the record.
template <class Tensors>
std::int64_t pack(const weft::Options& options, const Tensors& tensors, const Tensor& record, const Tensor& fault) {
  return with_scratch(options, weft::packed_size(tensors), [&] {
    const auto packed = checked(weft::pack(tensors, options.workspace, options.stream, data<std::uint64_t>(fault)));
    const auto [version, family, element, group_size, rows, cols] = packed.record();
    std::ranges::copy(std::array<std::int64_t, 6>{version, family, element, group_size, rows, cols},
                      data<std::int64_t>(record));
    return weft::Status{};
  });
}

template <class Packed, class Tensors>
std::int64_t unpack(const weft::Options& options, const Packed& packed, const Tensors& tensors) {
  check(weft::unpack(packed, tensors, options.stream));
  return 0;
}

inline void raise_fault(std::int64_t word) { check(weft::fault_status(static_cast<std::uint64_t>(word))); }

}  // namespace binding
