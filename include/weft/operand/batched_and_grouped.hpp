// Operands that differ between the products of a batched or grouped call. select() narrows one to a single product.
#pragma once

#include <cstddef>
#include <cstdint>

#include <weft/operand/operand.hpp>

namespace weft::detail {

template <class Operand>
struct BatchedOperand : Operand {
  std::int64_t batches;
  std::int64_t batch_stride;  // 0 if all products share one matrix

  [[nodiscard]] StridedMemory memory() const {
    StridedMemory all = Operand::memory();
    all.batches = batches;
    all.batch_stride = batch_stride;
    return all;
  }
  void move_to([[maybe_unused]] const StridedMemory& memory) {
    if constexpr (!IsDescribed<Operand>) {
      Operand::move_to(memory);
      batches = memory.batches;
      batch_stride = memory.batch_stride;
    }
  }

  WEFT_HOST_DEVICE void select(const Member& member) {
    if constexpr (IsDescribed<Operand>) {
      this->advance(member.index * batch_stride);
    } else {
      this->data += member.index * batch_stride;
    }
  }

  [[nodiscard]] auto boxes(BoxRequest request) const
    requires HasBoxes<Operand>
  {
    auto plan = Operand::boxes(request);
    plan.possible = plan.possible && (batch_stride == 0 ||
                                      plan.boxes.add_batch(plan.spec, batches, batch_stride * plan.spec.element_bytes));
    return plan;
  }
  WEFT_HOST_DEVICE BoxCorner corner_of(const Member& member) const {
    return {0, 0, batch_stride == 0 ? 0 : static_cast<int>(member.index)};
  }
};

// An operand of which each group has a range of the outer dimension. The next group follows, so a box runs on into
// that unless the operand is Bounded.
//
// A tensor map has one extent for all groups. So a bounded operand's map starts that far before the matrix, and has a
// third dimension with the same stride as the second. A box's coordinate along the third is its group's end, which
// thereby comes to lie at the end of the second, where TMA stops.
template <class Operand, bool Bounded>
struct GroupedOperand : Operand {
  static constexpr bool grouped = true;

  WEFT_HOST_DEVICE void select(const Member& member) { this->keep_outer(member.first_row, member.rows); }

  [[nodiscard]] auto boxes(BoxRequest request) const
    requires HasBoxes<Operand>
  {
    request.any_outer_start = true;
    auto plan = Operand::boxes(request);
    if constexpr (Bounded) {
      static_assert(Operand::strided);
      const auto span = static_cast<std::uintptr_t>(this->outer * plan.spec.stride_bytes[1]);
      // NOLINTNEXTLINE(performance-no-int-to-ptr): the address is outside any object, and is never read
      plan.spec.data = reinterpret_cast<const void*>(reinterpret_cast<std::uintptr_t>(plan.spec.data) - span);
      plan.boxes.add_batch(plan.spec, this->outer + 1, plan.spec.stride_bytes[1]);
    }
    return plan;
  }
  WEFT_HOST_DEVICE BoxCorner corner_of(const Member& member) const {
    if constexpr (Bounded) {
      return {0, static_cast<int>(this->outer) - member.rows, member.first_row + member.rows};
    } else {
      return {0, member.first_row};
    }
  }
};

template <class Operand>
concept IsGrouped = Operand::grouped;

}  // namespace weft::detail
