// Operands that differ between the products of a batched or grouped call. select() narrows one to a single product.
#pragma once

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
  void move_to(const StridedMemory& memory) {
    Operand::move_to(memory);
    batches = memory.batches;
    batch_stride = memory.batch_stride;
  }

  WEFT_HOST_DEVICE void select(const Member& member) { this->data += member.index * batch_stride; }
  WEFT_HOST_DEVICE BoxCorner corner_of(const Member& member) const {
    return {0, 0, batch_stride == 0 ? 0 : static_cast<int>(member.index)};
  }
};

// A row-major A or C, of which each group has some rows.
template <class Operand>
struct GroupedOperand : Operand {
  static constexpr bool grouped = true;

  WEFT_HOST_DEVICE void select(const Member& member) {
    this->data += member.first_row * this->stride;
    this->outer = member.rows;
  }
  WEFT_HOST_DEVICE BoxCorner corner_of(const Member& member) const { return {0, member.first_row}; }
};

// The rows that follow a group's are the next group's, so TMA does not stop at a group's end.
template <class Operand>
concept IsGrouped = Operand::grouped;

}  // namespace weft::detail
