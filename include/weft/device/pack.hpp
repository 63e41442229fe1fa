// Rewrites B once, so that the direct feed loads it 16 contiguous bytes a lane.
#pragma once

#include <cstddef>
#include <span>

#include <weft/device/instantiate.hpp>
#include <weft/device/packed.hpp>
#include <weft/grid/pack_kernel.hpp>

namespace weft {
namespace detail {

template <class View>
using PackSource = typename Input<View>::template Operand<true>;

inline Status check_pack(const AnyView& b, std::span<std::byte> buffer) {
  if (Status status = check_view("B", b); !status.ok()) return status;
  if (Status status = check_packed_buffer(b.rows, b.cols, buffer); !status.ok()) return status;
  if (overlap(as_lines(buffer.first(packed_bytes(b.rows, b.cols).value())), normalised(b.memory))) {
    return invalid_argument("the buffer must not overlap B");
  }
  return {};
}

template <class Source, class Unit>
Status launch_pack(const Source& from, const Lines& to, Stream stream) {
  using Body = PackKernel<Source>;
  const Result<DeviceKernels*> device = DeviceKernels::current();
  if (!device.ok()) return device.status();
  const Result<LoadedKernel> kernel = device.value()->load(kernel_of<Body, Unit>());
  if (!kernel.ok()) return kernel.status();

  const auto packed = make_operand<PackedOperand<typename Source::Value>>(to, {});
  const auto blocks = static_cast<int>(
      min<std::int64_t>(ceil_div(packed.row_tiles * packed.k_steps, Body::warps), kernel.value().resident_clusters[1]));
  const typename Body::Arguments arguments{from, packed, Divisor(packed.k_steps), blocks};
  return launch_kernel(kernel.value(), blocks, 1, stream, &arguments);
}

}  // namespace detail

// The bytes that pack writes, or 0 for a B that it would refuse for its extents.
template <class B>
std::size_t packed_size(const B& b) {
  const detail::AnyView view = detail::erase(b);
  return detail::packed_bytes(view.rows, view.cols).value();
}

// Enqueues the packing of the k x n matrix `b` into `buffer`: device memory, aligned to 16 bytes.
template <class B, class Unit = detail::ThisUnit>
Result<PackedMatrix<typename detail::PackSource<B>::Value>> pack(const B& b, std::span<std::byte> buffer,
                                                                 Stream stream = nullptr) {
  using Source = detail::PackSource<B>;
  using Value = typename Source::Value;
  static_assert(!Source::packed, "this B is packed already");

  const detail::AnyView view = detail::erase(b);
  if (Status status = detail::check_pack(view, buffer); !status.ok()) return status;
  if (!view.memory.empty()) {
    const auto from = detail::make_operand<Source>(detail::normalised(view.memory), detail::Input<B>::operation(b));
    const detail::Lines to = detail::packed_lines(buffer.data(), view.rows, view.cols);
    if (Status status = detail::launch_pack<Source, Unit>(from, to, stream); !status.ok()) return status;
  }
  PackedRecord record = PackedMatrix<Value>{}.record();
  record.rows = view.rows;
  record.cols = view.cols;
  return open_packed<Value>(record, buffer);
}

}  // namespace weft
