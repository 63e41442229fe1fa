// An operand as the host checks it: where its bytes lie, and what a kernel asks of that.
#pragma once

#include <cstddef>
#include <cstdint>

#include <weft/arch/types.hpp>
#include <weft/core/integers.hpp>

namespace weft::detail {

// What a kernel asks of a strided operand.
struct Needs {
  int vector_bytes = 1;  // divides the address, the strides and the contiguous extent
  bool tma = false;
  int buffer_lines = 0;  // how many lines a buffer must span
};

// A matrix as memory sees it: lines of contiguous elements, `stride` elements apart. A batch has several such planes.
struct Lines {
  const void* data = nullptr;
  int element_bytes = 1;
  std::int64_t count = 0;
  std::int64_t length = 0;
  std::int64_t stride = 0;
  std::int64_t planes = 1;
  std::int64_t plane_stride = 0;

  friend bool operator==(const Lines&, const Lines&) = default;

  [[nodiscard]] bool empty() const { return count == 0 || length == 0 || planes == 0; }
  [[nodiscard]] std::uintptr_t address() const { return reinterpret_cast<std::uintptr_t>(data); }

  // Of one plane, in elements.
  [[nodiscard]] std::int64_t span() const { return empty() ? 0 : (count - 1) * stride + length; }
  [[nodiscard]] std::size_t span_bytes() const { return static_cast<std::size_t>(span() * element_bytes); }

  [[nodiscard]] bool aligned_to(int bytes) const {
    return address() % static_cast<unsigned>(bytes) == 0 && stride * element_bytes % bytes == 0 &&
           plane_stride * element_bytes % bytes == 0;
  }
  [[nodiscard]] bool within_tma_limits() const {
    return max(max(count, length), planes) <= tma_max_extent &&
           max(stride, plane_stride) * element_bytes <= tma_max_stride_bytes;
  }
  [[nodiscard]] bool fits_buffer(int lines) const {
    return lines == 0 || stride <= max_buffer_bytes / lines / element_bytes;
  }
  [[nodiscard]] bool meets(Needs needs) const {
    return empty() ||
           (aligned_to(needs.vector_bytes) && length * element_bytes % needs.vector_bytes == 0 &&
            (!needs.tma || (aligned_to(tma_alignment) && within_tma_limits())) && fits_buffer(needs.buffer_lines));
  }
};

}  // namespace weft::detail
