// Why an operand does not meet a kernel's needs.
#pragma once

#include <cstdint>

#include <weft/core/interface/status.hpp>
#include <weft/operand/strided_memory.hpp>

namespace weft::detail {

inline Status check_operand(const char* kernel, const char* name, const StridedMemory& operand, Needs needs) {
  if (operand.meets(needs)) return {};
  if (needs.tma && !operand.within_tma_limits()) {
    return unsupported(kernel, " copies ", name, " by TMA, which takes extents up to ", tma_max_extent,
                       " and strides up to ", tma_max_stride_bytes, " bytes");
  }
  if (!operand.fits_buffer(needs.buffer_outer)) {
    return unsupported(kernel, " reads ", name, " by 32-bit offsets, which take strides up to ",
                       max_buffer_bytes / needs.buffer_outer, " bytes");
  }
  const int alignment = needs.tma ? max(tma_alignment, needs.vector_bytes) : needs.vector_bytes;
  if (const auto excess = operand.address() % static_cast<unsigned>(alignment); excess != 0) {
    return unsupported(kernel, " needs the pointer to ", name, " to be aligned to ", alignment, " bytes, but it is ",
                       excess, " bytes past such an address");
  }
  const auto no_multiple = [&](const char* what, std::int64_t elements, int bytes) {
    return unsupported(kernel, " needs the ", what, " of ", name, " to be a multiple of ",
                       bytes / operand.element_bytes, " elements (", bytes, " bytes), but it is ", elements);
  };
  if (operand.batch_stride * operand.element_bytes % alignment != 0)
    return no_multiple("batch stride", operand.batch_stride, alignment);
  return operand.aligned_to(alignment) ? no_multiple("contiguous extent", operand.inner, needs.vector_bytes)
                                       : no_multiple("leading dimension", operand.stride, alignment);
}

}  // namespace weft::detail
