// An operand as the host checks it: where its bytes lie, and what a kernel asks of that.
#pragma once

#include <cstddef>
#include <cstdint>

#include <weft/arch/types.hpp>
#include <weft/core/integers.hpp>

namespace weft {

// What a kernel asks of a strided operand.
struct Needs {
  int vector_bytes = 1;  // divides the address, the strides and the contiguous extent
  bool tma = false;
  int buffer_outer = 0;  // how much of the outer dimension a 32-bit offset must span
};

}  // namespace weft

namespace weft::detail {

// A matrix as memory sees it: `outer` runs of `inner` contiguous elements, `stride` elements apart. A batch has several
// such matrices.
struct StridedMemory {
  const void* data = nullptr;
  int element_bytes = 1;
  std::int64_t outer = 0;
  std::int64_t inner = 0;
  std::int64_t stride = 0;
  std::int64_t batches = 1;
  std::int64_t batch_stride = 0;

  friend bool operator==(const StridedMemory&, const StridedMemory&) = default;

  [[nodiscard]] bool empty() const { return outer == 0 || inner == 0 || batches == 0; }
  [[nodiscard]] std::uintptr_t address() const { return reinterpret_cast<std::uintptr_t>(data); }

  // Of one matrix, in elements.
  [[nodiscard]] std::int64_t span() const { return empty() ? 0 : (outer - 1) * stride + inner; }
  [[nodiscard]] std::size_t span_bytes() const { return static_cast<std::size_t>(span() * element_bytes); }

  [[nodiscard]] bool aligned_to(int bytes) const {
    return address() % static_cast<unsigned>(bytes) == 0 && stride * element_bytes % bytes == 0 &&
           batch_stride * element_bytes % bytes == 0;
  }
  [[nodiscard]] bool within_tma_limits() const {
    return max(max(outer, inner), batches) <= tma_max_extent &&
           max(stride, batch_stride) * element_bytes <= tma_max_stride_bytes;
  }
  [[nodiscard]] bool fits_buffer(int spanned_outer) const {
    return spanned_outer == 0 || stride <= max_buffer_bytes / spanned_outer / element_bytes;
  }
  [[nodiscard]] bool meets(Needs needs) const {
    return empty() ||
           (aligned_to(needs.vector_bytes) && inner * element_bytes % needs.vector_bytes == 0 &&
            (!needs.tma || (aligned_to(tma_alignment) && within_tma_limits())) && fits_buffer(needs.buffer_outer));
  }
};

}  // namespace weft::detail
