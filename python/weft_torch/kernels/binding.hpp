// What the generated sources share: addresses as pointers, and Weft's refusals as Python's exceptions.
//
// Each call is made with scratch memory of a negative size first. It then does nothing, and returns how many bytes it
// needs.
#pragma once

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

inline void check(const weft::Status& status) {
  if (!status.ok()) throw tvm::ffi::Error("RuntimeError", status.message(), "");
}

template <class T>
T checked(const weft::Result<T>& result) {
  check(result.status());
  return result.value();
}

template <class T>
T* at(std::int64_t address) {
  return reinterpret_cast<T*>(address);  // NOLINT(performance-no-int-to-ptr)
}

inline std::span<std::byte> bytes(std::int64_t address, std::int64_t count) {
  return {at<std::byte>(address), static_cast<std::size_t>(count)};
}

inline auto sums(float* data, std::int64_t rows, std::int64_t pitch, std::int64_t columns) {
  if (pitch != weft::partial_sums_size(1, columns)) {
    throw tvm::ffi::Error("RuntimeError", "the tensor of squares has not the size that Weft gives it", "");
  }
  return weft::partial_sums(data, rows, columns);
}

template <class T, weft::Quantisation quantisation>
auto open_packed(std::span<std::byte> packed, const std::array<std::int64_t, 6>& record) {
  const auto word = [&](std::size_t i) { return static_cast<std::uint32_t>(record[i]); };
  return checked(
      weft::open_packed<T, quantisation>({word(0), word(1), word(2), word(3), record[4], record[5]}, packed));
}

struct Request {
  weft::Options options;
  bool asks_for_size = false;

  template <class Size, class Enqueue>
  [[nodiscard]] std::int64_t answer(Size size, Enqueue enqueue) const {
    if (asks_for_size) return static_cast<std::int64_t>(size());
    check(enqueue());
    return 0;
  }
};

// The flags are those of kernels/options.py.
inline Request request(std::int64_t stream, std::int64_t flags, std::int64_t scratch, std::int64_t scratch_bytes) {
  weft::Options options{.stream = at<std::remove_pointer_t<weft::Stream>>(stream),
                        .workspace = bytes(scratch, std::max<std::int64_t>(scratch_bytes, 0))};
  options.batch_invariant = (flags & 1) != 0;
  options.fast_math = (flags & 2) != 0;
  options.split_float = (flags & 4) != 0;
  return {options, scratch_bytes < 0};
}

inline std::size_t no_scratch() { return 0; }

template <class A, class B, class C, class Epilogue = weft::Identity>
std::int64_t gemm(const Request& request, const A& a, const B& b, const C& c, const Epilogue& epilogue = {}) {
  return request.answer([&] { return weft::workspace_size(a, b, c, request.options, epilogue); },
                        [&] { return weft::gemm(a, b, c, request.options, epilogue); });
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
std::int64_t grouped_gemm(const Request& request, const A& a, const B& b, const C& c, const std::int32_t* offsets,
                          std::int64_t groups) {
  const std::int64_t needed = gemm(request, weft::grouped(a, offsets), b, c);
  if (!request.asks_for_size) {
    check(weft::launch(clear_outside_groups<std::remove_pointer_t<decltype(c.data)>>,
                       {.blocks = 16, .threads = 256, .stream = request.options.stream}, c.data, c.rows, c.cols,
                       offsets, groups));
  }
  return needed;
}

template <class X, class Routing, class GateUp, class Down, class Y, class... Epilogue>
std::int64_t expert_layer(const Request& request, const X& x, const Routing& routing, const GateUp& gate_up,
                          const Down& down, const Y& y, const Epilogue&... epilogues) {
  return request.answer(
      [&] { return weft::workspace_size(x, routing, gate_up, down); },
      [&] { return weft::expert_layer(x, routing, gate_up, down, y, request.options, epilogues...); });
}

template <class X, class Codes, class Scales>
std::int64_t quantise_blocks(const Request& request, const X& x, const Codes& codes, const Scales& scales) {
  return request.answer(no_scratch, [&] { return weft::quantise_blocks(x, codes, scales, request.options.stream); });
}

// The scratch memory gets the packed bytes, and `record`, which is on the host, the record.
template <class Tensors>
std::int64_t pack(const Request& request, const Tensors& tensors, std::int64_t* record, std::int64_t fault) {
  const auto enqueue = [&] {
    const weft::Options& options = request.options;
    const auto packed = checked(weft::pack(tensors, options.workspace, options.stream, at<std::uint64_t>(fault)));
    const auto [version, family, element, group_size, rows, cols] = packed.record();
    std::ranges::copy(std::array<std::int64_t, 6>{version, family, element, group_size, rows, cols}, record);
    return weft::Status{};
  };
  return request.answer([&] { return weft::packed_size(tensors); }, enqueue);
}

template <class Packed, class Tensors>
std::int64_t unpack(const Request& request, const Packed& packed, const Tensors& tensors) {
  return request.answer(no_scratch, [&] { return weft::unpack(packed, tensors, request.options.stream); });
}

inline void raise_fault(std::int64_t word) { check(weft::fault_status(static_cast<std::uint64_t>(word))); }

}  // namespace binding
