// Rewrites B once, so that the direct feed loads it 16 contiguous bytes a lane.
#pragma once

#include <cstddef>
#include <span>

#include <weft/device/call/overlap.hpp>
#include <weft/device/call/views.hpp>
#include <weft/device/launch/device_kernels.hpp>
#include <weft/formats/packed/matrix.hpp>
#include <weft/formats/packed/pack_kernel.hpp>

namespace weft {
namespace detail {

inline Result<std::size_t> packed_bytes(const AnyView& b) {
  return packed_bytes(b.rows, b.cols, b.memory.element_bytes, b.memory.batches);
}

Status check_pack(const AnyView& b, const auto& buffer) {
  if (Status status = check_view("B", b); !status.ok()) return status;
  if (Status status = check_packed_buffer(b.rows, b.cols, packed_bytes(b), buffer); !status.ok()) return status;
  if (overlap(memory_of(buffer.first(packed_bytes(b).value())), normalised(b.memory))) {
    return invalid_argument("the buffer must not overlap B");
  }
  return {};
}

template <class Source>
static Status launch_pack(const Source& from, const AnyView& b, std::span<std::byte> buffer, Stream stream) {
  static_assert(!Source::packed, "this B is packed already");
  static_assert(!IsBlockScaled<Source>,
                "pack would lose these block scales: give gemm the view as it is, or pack weft::block_fp8");
  using Body = PackKernel<Source>;
  if (Status status = check_pack(b, buffer); !status.ok() || b.memory.empty()) return status;
  const Result<LoadedKernel> kernel = load_for<Body>(stream);
  if (!kernel.ok()) return kernel.status();

  StridedMemory to = packed_memory(buffer.data(), b.rows, b.cols, b.memory.element_bytes);
  const Divisor row_tiles(to.outer);
  to.outer *= b.memory.batches;
  const auto packed = moved(PackedOperand<typename Source::Value>{}, to);
  const auto blocks = static_cast<int>(
      min<std::int64_t>(ceil_div(packed.row_tiles * packed.k_steps, Body::warps), kernel.value().resident_clusters[1]));
  const typename Body::Arguments arguments{moved(from, normalised(b.memory)), packed, row_tiles,
                                           Divisor(packed.k_steps), blocks};
  return kernel.value().launch(blocks, 1, stream, &arguments);
}

template <class B>
using PackedFrom = PackedMatrix<typename decltype(operand_of<Role::b>(std::declval<B>()))::Value>;

// The first matrix, if `b` is a batch.
template <class B>
static Result<PackedFrom<B>> pack_all(const B& b, std::span<std::byte> buffer, Stream stream) {
  const AnyView view = erase(b);
  Status status = launch_pack(operand_of<Role::b>(b), view, buffer, stream);
  if (status.ok() && view.memory.batches == 0) status = invalid_argument("a batch to pack must not be empty");
  return PackedFrom<B>::written(view.rows, view.cols, buffer, status);
}

}  // namespace detail

// The bytes that pack writes, or 0 for a B that it would refuse for its extents.
template <class B>
std::size_t packed_size(const B& b) {
  return detail::packed_bytes(detail::erase(b)).value();
}

// Enqueues the packing of the k x n matrix `b` into `buffer`: device memory, aligned to 16 bytes.
template <class B>
static Result<detail::PackedFrom<B>> pack(const B& b, std::span<std::byte> buffer, Stream stream = nullptr) {
  return detail::pack_all(b, buffer, stream);
}

// The same for a batch, in one launch. The packed matrices follow one another, and share one record.
template <class B>
static Result<Batch<detail::PackedFrom<B>>> pack(const Batch<B>& b, std::span<std::byte> buffer,
                                                 Stream stream = nullptr) {
  const auto first = detail::pack_all(b, buffer, stream);
  return {batched(first.value(), b.count), first.status()};
}

}  // namespace weft
