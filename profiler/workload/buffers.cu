#include "profiler/workload/buffers.hpp"

#include <algorithm>

#include <weft/core/interface/block_scaled.hpp>

#include "profiler/workload/fill.hpp"
#include "profiler/workload/quantise.hpp"

namespace weft::profiler {
namespace {

// Every copy is as aligned as an allocation, which is what the peer's heuristic assumes.
std::size_t pitch_of(std::size_t bytes) {
  constexpr std::size_t alignment = support::DeviceBuffer::alignment;
  return (bytes + alignment - 1) / alignment * alignment;
}

int copies_to_rotate(const support::Formula& formula, std::size_t rotation_bytes) {
  constexpr std::size_t most = 200;
  const std::size_t bytes = std::max<std::size_t>(formula.b.bytes() / shrinkage(formula), 1);
  return rotation_bytes == 0 ? 1 : static_cast<int>(std::clamp<std::size_t>(rotation_bytes / bytes + 1, 2, most));
}

}  // namespace

Buffers::Buffers(const Workload& workload, const Extents& shape, std::size_t rotation_bytes, Stream stream)
    : first_(workload.formula(shape)), copies_(copies_to_rotate(first_, rotation_bytes)) {
  const auto allocate = [this](support::DenseMatrix& matrix, int copies = 1) {
    const std::size_t bytes = pitch_of(matrix.bytes()) * static_cast<std::size_t>(copies - 1) + matrix.bytes();
    if (bytes > 0) matrix.data = memory_.emplace_back(bytes).data();
  };
  allocate(first_.a);
  allocate(first_.b, copies_);
  allocate(first_.codes, first_.has_block_scales() ? copies_ : 1);  // Other codes are packed, once for each copy.
  for (support::DenseMatrix* matrix :
       {&first_.c, &first_.bias, &first_.a_scales, &first_.b_scales, &first_.offsets, &first_.group_scales,
        &first_.zero_points, &first_.global_scales, &first_.a_codes, &first_.a_block_scales}) {
    allocate(*matrix);
  }

  fill_normal(first_.a, 1, stream);
  quantise_blocks(first_.a, first_.a_codes, first_.a_block_scales, 1, stream);
  for (int copy = 0; copy < copies_; ++copy) {
    fill_normal(formula(copy).b, 2, stream);
    if (first_.quantisation) quantise(formula(copy), *first_.quantisation, stream);
    if (first_.has_block_scales()) {
      quantise_blocks(formula(copy).b, formula(copy).codes, first_.group_scales, scale_block_k, stream);
    }
  }
  fill_normal(first_.bias, 3, stream);
  fill_scales(first_.a_scales, 4, stream);
  fill_scales(first_.b_scales, 5, stream);
  if (is_grouped(first_.variant)) {
    const auto offsets = route(shape.m, workload.count, workload.routing);
    support::copy_to_device(first_.offsets.data, offsets.data(), first_.offsets.bytes());
  }
}

support::Formula Buffers::formula(int copy) const {
  support::Formula result = first_;
  const auto advance = [copy](support::DenseMatrix& matrix) {
    matrix.data = static_cast<std::byte*>(matrix.data) + pitch_of(matrix.bytes()) * static_cast<std::size_t>(copy);
  };
  advance(result.b);
  if (result.has_block_scales()) advance(result.codes);
  return result;
}

}  // namespace weft::profiler
