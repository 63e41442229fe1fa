// Whether two strided matrices have a byte in common. Interleaved ones, such as column slices of one matrix, do not.
#pragma once

#include <cstdint>

#include <weft/operand/lines.hpp>

namespace weft::detail {

// The sum of floor((start + i * step) / modulus) for i below count, modulo 2^128, by Euclid's algorithm.
inline __uint128_t floor_sum(__uint128_t count, __uint128_t modulus, __uint128_t step, __uint128_t start) {
  const __uint128_t whole = count * (count - 1) / 2 * (step / modulus) + count * (start / modulus);
  const __uint128_t top = step % modulus * count + start % modulus;
  return top < modulus ? whole : whole + floor_sum(top / modulus, step % modulus, modulus, top % modulus);
}

inline bool planes_overlap(const Lines& x, const Lines& y) {
  if (x.empty() || y.empty()) return false;
  if (x.address() >= y.address() + y.span_bytes() || y.address() >= x.address() + x.span_bytes()) return false;

  // In bytes, from the start of y. Only the lines of x that reach into y's span count.
  const auto x_start = static_cast<std::int64_t>(x.address() - y.address());
  const std::int64_t x_length = x.length * x.element_bytes;
  const std::int64_t x_stride = x.stride * x.element_bytes;
  const std::int64_t first = x_start + x_length > 0 ? 0 : -(x_start + x_length) / x_stride + 1;
  const std::int64_t end = min(x.count, ceil_div(static_cast<std::int64_t>(y.span_bytes()) - x_start, x_stride));
  if (first >= end) return false;

  // Such a line meets y if its last byte comes less than `reach` after the start of one of y's lines.
  const auto wide = [](std::int64_t value) { return static_cast<__uint128_t>(value); };
  const std::int64_t period = y.stride * y.element_bytes;
  const std::int64_t reach = x_length + y.length * y.element_bytes - 1;
  if (reach >= period) return true;
  const std::int64_t last_byte = x_start + first * x_stride + x_length - 1 + period;
  return floor_sum(wide(end - first), wide(period), wide(x_stride), wide(last_byte)) !=
         floor_sum(wide(end - first), wide(period), wide(x_stride), wide(last_byte - reach));
}

// Two planes, each of which holds all of a batch. The first keeps the gaps between its lines, if the members lie below
// or beside one another, and the second those between its members.
inline Array<Lines, 2> hulls(const Lines& batch) {
  const auto [data, bytes, count, length, stride, planes, plane_stride] = batch;
  if (batch.empty() || planes == 1) return {batch, batch};
  const std::int64_t last = (planes - 1) * plane_stride;
  const Lines members = batch.span() <= plane_stride ? Lines{data, bytes, planes, batch.span(), plane_stride}
                                                     : Lines{data, bytes, 1, last + batch.span(), last + batch.span()};
  if (plane_stride % stride == 0) return {Lines{data, bytes, count + last / stride, length, stride}, members};
  return {last + length <= stride ? Lines{data, bytes, count, last + length, stride} : members, members};
}

// It never misses an overlap, but may see one where batches interleave in both ways at once.
inline bool overlap(const Lines& x, const Lines& y) {
  for (const Lines& around_x : hulls(x).items) {
    for (const Lines& around_y : hulls(y).items) {
      if (!planes_overlap(around_x, around_y)) return false;
    }
  }
  return true;
}

inline bool members_overlap(const Lines& batch) {
  if (batch.empty() || batch.planes == 1) return false;
  if (batch.plane_stride < batch.length) return true;
  if ((batch.planes - 1) * batch.plane_stride + batch.length <= batch.stride) return false;
  Lines other = batch;
  for (std::int64_t i = 1; i < batch.planes && i * batch.plane_stride < batch.span(); ++i) {
    other.data = static_cast<const char*>(batch.data) + i * batch.plane_stride * batch.element_bytes;
    if (planes_overlap(batch, other)) return true;
  }
  return false;
}

}  // namespace weft::detail
