// A view with its type erased, and the checks that it makes sense by itself.
#pragma once

#include <cstddef>
#include <cstdint>

#include <weft/core/interface/status.hpp>
#include <weft/operand/strided_memory.hpp>

namespace weft::detail {

// Far beyond any GPU's memory, and small enough that a tile which overhangs a matrix cannot overflow a 64-bit offset.
inline constexpr std::int64_t max_span_bytes = std::int64_t{1} << 50;

// K blocks are counted in 32 bits, and none is shorter than 16 but a float's, for which `admit` checks again.
inline constexpr std::int64_t max_k = (std::int64_t{1} << 35) - 4096;

// As the caller gave it.
struct AnyView {
  std::int64_t rows = 0;
  std::int64_t cols = 0;
  StridedMemory memory{};
  bool batched = false;
  int described_alignment = 0;                 // of a view that is a descriptor, whose memory is only a pointer
  Status refusal{};                            // from the function that should have made it
  std::int64_t buffer_bytes = max_span_bytes;  // from its pointer on, where that is known
  bool reordered = false;                      // a quantised B, for which A's columns are reordered first
};

inline Status check_view(const char* name, const AnyView& view) {
  if (!view.refusal.ok()) return view.refusal;
  const StridedMemory& memory = view.memory;
  if (view.rows < 0 || view.cols < 0) {
    return invalid_argument(name, " is ", view.rows, " x ", view.cols, ", but an extent must be at least 0");
  }
  if (memory.stride < memory.inner) {
    return invalid_argument("the leading dimension of ", name, " is ", memory.stride, ", but must be at least ",
                            memory.inner);
  }
  const bool empty = view.rows == 0 || view.cols == 0 || memory.batches == 0;
  if (memory.batches < 0 || (memory.batch_stride < 0 && !empty)) {
    return invalid_argument(name, " is a batch of ", memory.batches, " with a stride of ", memory.batch_stride,
                            ", but both must be at least 0");
  }
  if (empty) return {};
  const std::int64_t max_elements = max_span_bytes / memory.element_bytes;
  if (!memory.empty() &&
      (memory.inner > max_elements || memory.outer - 1 > (max_elements - memory.inner) / memory.stride)) {
    return invalid_argument(name, " is ", view.rows, " x ", view.cols, " with a leading dimension of ", memory.stride,
                            ", which overflows the limit of 2^50 bytes");
  }
  if (memory.batch_stride > 0 && memory.batches - 1 > (max_elements - memory.span()) / memory.batch_stride) {
    return invalid_argument(name, " is a batch of ", memory.batches, " with a stride of ", memory.batch_stride,
                            ", which overflows the limit of 2^50 bytes");
  }
  if (const std::int64_t bytes = ((memory.batches - 1) * memory.batch_stride + memory.span()) * memory.element_bytes;
      bytes > view.buffer_bytes) {
    return invalid_argument(name, " is a batch of ", memory.batches, " that needs ", bytes,
                            " bytes, but the buffer that open_packed was given has ", view.buffer_bytes);
  }
  if (memory.data == nullptr) {
    return invalid_argument(name, " is ", view.rows, " x ", view.cols, ", so its pointer must not be null");
  }
  if (memory.address() % static_cast<unsigned>(memory.element_bytes) != 0) {
    return invalid_argument("the pointer to ", name, " must be aligned to its element's ", memory.element_bytes,
                            " bytes");
  }
  if (memory.address() % static_cast<unsigned>(max(view.described_alignment, 1)) != 0) {
    return invalid_argument("the pointer to ", name, " must be aligned to the ", view.described_alignment,
                            " bytes that its type promises");
  }
  if (memory.batch_stride * memory.element_bytes % max(view.described_alignment, 1) != 0) {
    return invalid_argument("the batch stride of ", name, " must be a multiple of the ", view.described_alignment,
                            " bytes that its type promises");
  }
  return {};
}

// A stride that is never stepped, because its extent is 1, is replaced by one that every kernel accepts.
inline StridedMemory normalised(StridedMemory memory) {
  if (memory.empty()) return {nullptr, memory.element_bytes};
  if (memory.outer == 1) memory.stride = round_up(memory.inner, 16);
  if (memory.batches == 1 || memory.batch_stride == 0) {
    memory.batches = 1;
    memory.batch_stride = 0;
  }
  return memory;
}

// `buffer` is a span of bytes. To copy or convert one outside a template would make every file that includes this check
// the standard's concepts of ranges, which takes longer than most of Weft's headers.
inline StridedMemory memory_of(const auto& buffer) {
  const auto bytes = static_cast<std::int64_t>(min<std::size_t>(buffer.size(), max_span_bytes));
  return {buffer.data(), 1, 1, bytes, bytes};
}

}  // namespace weft::detail
