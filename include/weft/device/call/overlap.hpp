// Whether two strided matrices have a byte in common. Interleaved ones, such as column slices of one matrix, do not.
#pragma once

#include <cstdint>

#include <weft/operand/strided_memory.hpp>

namespace weft::detail {

// The sum of floor((start + i * step) / modulus) for i below count, modulo 2^128, by Euclid's algorithm.
inline __uint128_t floor_sum(__uint128_t count, __uint128_t modulus, __uint128_t step, __uint128_t start) {
  const __uint128_t whole = count * (count - 1) / 2 * (step / modulus) + count * (start / modulus);
  const __uint128_t top = step % modulus * count + start % modulus;
  return top < modulus ? whole : whole + floor_sum(top / modulus, step % modulus, modulus, top % modulus);
}

inline bool matrices_overlap(const StridedMemory& x, const StridedMemory& y) {
  if (x.empty() || y.empty()) return false;
  if (x.address() >= y.address() + y.span_bytes() || y.address() >= x.address() + x.span_bytes()) return false;

  // In bytes, from the start of y. A run is the contiguous elements at one outer index, and only the runs of x that
  // reach into y's span count.
  const auto x_start = static_cast<std::int64_t>(x.address() - y.address());
  const std::int64_t x_inner = x.inner * x.element_bytes;
  const std::int64_t x_stride = x.stride * x.element_bytes;
  const std::int64_t first = x_start + x_inner > 0 ? 0 : -(x_start + x_inner) / x_stride + 1;
  const std::int64_t end = min(x.outer, ceil_div(static_cast<std::int64_t>(y.span_bytes()) - x_start, x_stride));
  if (first >= end) return false;

  // Such a run meets y if its last byte comes less than `reach` after the start of one of y's runs.
  const auto wide = [](std::int64_t value) { return static_cast<__uint128_t>(value); };
  const std::int64_t period = y.stride * y.element_bytes;
  const std::int64_t reach = x_inner + y.inner * y.element_bytes - 1;
  if (reach >= period) return true;
  const std::int64_t last_byte = x_start + first * x_stride + x_inner - 1 + period;
  return floor_sum(wide(end - first), wide(period), wide(x_stride), wide(last_byte)) !=
         floor_sum(wide(end - first), wide(period), wide(x_stride), wide(last_byte - reach));
}

// Two matrices, each of which covers all of a batch. The first keeps the gaps that the leading dimension leaves, if the
// batch's matrices lie below or beside one another. The second keeps the gaps between those matrices.
inline Array<StridedMemory, 2> hulls(const StridedMemory& batch) {
  const auto [data, bytes, outer, inner, stride, batches, batch_stride] = batch;
  if (batch.empty() || batches == 1) return {batch, batch};
  const std::int64_t last = (batches - 1) * batch_stride;
  const StridedMemory by_batch = batch.span() <= batch_stride
                                     ? StridedMemory{data, bytes, batches, batch.span(), batch_stride}
                                     : StridedMemory{data, bytes, 1, last + batch.span(), last + batch.span()};
  if (batch_stride % stride == 0) return {StridedMemory{data, bytes, outer + last / stride, inner, stride}, by_batch};
  return {last + inner <= stride ? StridedMemory{data, bytes, outer, last + inner, stride} : by_batch, by_batch};
}

// It never misses an overlap, but may see one where batches interleave in both ways at once.
inline bool overlap(const StridedMemory& x, const StridedMemory& y) {
  for (const StridedMemory& around_x : hulls(x).items) {
    for (const StridedMemory& around_y : hulls(y).items) {
      if (!matrices_overlap(around_x, around_y)) return false;
    }
  }
  return true;
}

inline bool batch_overlaps_itself(const StridedMemory& batch) {
  if (batch.empty() || batch.batches == 1) return false;
  if (batch.batch_stride < batch.inner) return true;
  if ((batch.batches - 1) * batch.batch_stride + batch.inner <= batch.stride) return false;
  StridedMemory other = batch;
  for (std::int64_t i = 1; i < batch.batches && i * batch.batch_stride < batch.span(); ++i) {
    other.data = static_cast<const char*>(batch.data) + i * batch.batch_stride * batch.element_bytes;
    if (matrices_overlap(batch, other)) return true;
  }
  return false;
}

}  // namespace weft::detail
