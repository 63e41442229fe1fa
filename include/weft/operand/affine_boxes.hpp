// TMA's view of a matrix that an affine descriptor describes: each mode of it is a dimension of the tensor map.
#pragma once

#include <cstddef>
#include <cstdint>
#include <limits>

#include <weft/operand/boxes.hpp>
#include <weft/operand/modes.hpp>

namespace weft::detail {

class AffineBoxes {
 public:
  // The map's dimensions are (outer, inner). A box must be a block of the modes, so the plan is impossible unless each
  // mode that a box spans divides the box, and the next one is divided by what is left of it.
  static BoxPlan<AffineBoxes> plan(const void* data, int element_bytes, const AffineMap<2>& map, BoxRequest request) {
    BoxPlan<AffineBoxes> plan{.spec = {.data = static_cast<const std::byte*>(data) + map.start * element_bytes,
                                       .element_bytes = element_bytes,
                                       .rank = tma_max_rank,
                                       .swizzled = request.swizzled}};
    const Modes& inner = map.dims[1];
    AffineBoxes& boxes = plan.boxes;
    const bool contiguous = map.exists && inner.count > 0 && inner.items[0].stride == 1;
    plan.possible = contiguous && reinterpret_cast<std::uintptr_t>(plan.spec.data) % tma_alignment == 0 &&
                    (inner.count == 1 || inner.items[0].length % request.inner == 0) &&
                    boxes.add(plan.spec, inner, request.inner, request.any_inner_start);
    boxes.first_outer_ = boxes.used_;
    plan.possible = plan.possible && boxes.add(plan.spec, map.dims[0], request.outer, request.any_outer_start);
    boxes.batch_ = boxes.used_;
    return plan;
  }

  bool add_batch(TensorMapSpec& spec, std::int64_t count, std::int64_t stride_bytes) {
    Modes batch;
    batch.append(Mode{count, stride_bytes / spec.element_bytes});
    return add(spec, batch, 1, false);
  }

  WEFT_DEVICE TensorCorner at(BoxCorner corner) const {
    TensorCorner result;
    int rest = corner.inner;
    WEFT_UNROLL
    for (int dim = 0; dim < tma_max_rank; ++dim) {
      rest = dim == first_outer_ ? corner.outer : dim == batch_ ? corner.batch : rest;
      const auto [slower, digit] = divide(rest, lengths_[dim]);
      result.at[dim] = digit;
      rest = slower;
    }
    return result;
  }

 private:
  // The slowest mode takes all that is left of an index, so a box that overhangs the matrix overhangs that mode.
  static constexpr BasicDivisor<int> unbounded{std::numeric_limits<int>::max()};

  bool add(TensorMapSpec& spec, const Modes& modes, int box, bool any_start) {
    const int count = max(modes.count, 1);
    if (used_ + count > tma_max_rank || (any_start && count > 1)) return false;
    std::int64_t extent = 1;
    for (int i = 0; i < count; ++i, ++used_) {
      const Mode mode = modes.count > 0 ? modes.items[i] : Mode{1, tma_alignment};
      const std::int64_t stride_bytes = mode.stride * spec.element_bytes;
      const bool takes_rest = i == count - 1 || mode.length % box == 0;
      if (mode.length > tma_max_extent / extent || (!takes_rest && box % mode.length != 0)) return false;
      if (used_ > 0 && (stride_bytes < 1 || stride_bytes > tma_max_stride_bytes || stride_bytes % tma_alignment != 0)) {
        return false;
      }
      extent *= mode.length;
      spec.extents[used_] = mode.length;
      spec.stride_bytes[used_] = used_ > 0 ? stride_bytes : 0;
      spec.box[used_] = takes_rest ? box : static_cast<int>(mode.length);
      box /= spec.box[used_];
      if (i < count - 1) lengths_[used_] = BasicDivisor<int>(static_cast<int>(mode.length));
    }
    return true;
  }

  Array<BasicDivisor<int>, tma_max_rank> lengths_{unbounded, unbounded, unbounded, unbounded, unbounded};
  int used_ = 0;
  int first_outer_ = 0;
  int batch_ = 0;
};

}  // namespace weft::detail
