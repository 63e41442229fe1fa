// A view with its type erased, and the checks that it makes sense by itself.
#pragma once

#include <cstddef>
#include <cstdint>
#include <span>

#include <weft/core/status.hpp>
#include <weft/operand/lines.hpp>

namespace weft::detail {

// Far beyond any GPU's memory, and small enough that a tile which overhangs a matrix cannot overflow a 64-bit offset.
inline constexpr std::int64_t max_span_bytes = std::int64_t{1} << 50;

// K blocks are counted in 32 bits, and none is shorter than 16 but a float's, for which `admit` checks again.
inline constexpr std::int64_t max_k = (std::int64_t{1} << 35) - 4096;

// As the caller gave it.
struct AnyView {
  std::int64_t rows = 0;
  std::int64_t cols = 0;
  Lines memory{};
  bool batched = false;
  int described_alignment = 0;                 // of a view that is a descriptor, whose memory is only a pointer
  Status refusal{};                            // from the function that should have made it
  std::int64_t buffer_bytes = max_span_bytes;  // from its pointer on, where that is known
};

inline Status check_view(const char* name, const AnyView& view) {
  if (!view.refusal.ok()) return view.refusal;
  const Lines& memory = view.memory;
  if (view.rows < 0 || view.cols < 0) {
    return invalid_argument(name, " is ", view.rows, " x ", view.cols, ", but an extent must be at least 0");
  }
  if (memory.stride < memory.length) {
    return invalid_argument("the leading dimension of ", name, " is ", memory.stride, ", but must be at least ",
                            memory.length);
  }
  const bool empty = view.rows == 0 || view.cols == 0 || memory.planes == 0;
  if (memory.planes < 0 || (memory.plane_stride < 0 && !empty)) {
    return invalid_argument(name, " is a batch of ", memory.planes, " with a stride of ", memory.plane_stride,
                            ", but both must be at least 0");
  }
  if (empty) return {};
  const std::int64_t max_elements = max_span_bytes / memory.element_bytes;
  if (!memory.empty() &&
      (memory.length > max_elements || memory.count - 1 > (max_elements - memory.length) / memory.stride)) {
    return invalid_argument(name, " is ", view.rows, " x ", view.cols, " with a leading dimension of ", memory.stride,
                            ", which overflows the limit of 2^50 bytes");
  }
  if (memory.plane_stride > 0 && memory.planes - 1 > (max_elements - memory.span()) / memory.plane_stride) {
    return invalid_argument(name, " is a batch of ", memory.planes, " with a stride of ", memory.plane_stride,
                            ", which overflows the limit of 2^50 bytes");
  }
  if (const std::int64_t bytes = ((memory.planes - 1) * memory.plane_stride + memory.span()) * memory.element_bytes;
      bytes > view.buffer_bytes) {
    return invalid_argument(name, " is a batch of ", memory.planes, " that needs ", bytes,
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
  return {};
}

// A single line has no stride to speak of, so it gets one that stands in no kernel's way. So does a single plane.
inline Lines normalised(Lines memory) {
  if (memory.empty()) return {nullptr, memory.element_bytes};
  if (memory.count == 1) memory.stride = round_up(memory.length, 16);
  if (memory.planes == 1 || memory.plane_stride == 0) memory.planes = 1, memory.plane_stride = 0;
  return memory;
}

inline Lines as_lines(std::span<const std::byte> buffer) {
  const auto bytes = static_cast<std::int64_t>(min<std::size_t>(buffer.size(), max_span_bytes));
  return {buffer.data(), 1, 1, bytes, bytes};
}

}  // namespace weft::detail
