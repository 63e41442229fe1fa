// Operands that differ between the products of a call. select() narrows one to a member.
#pragma once

#include <cstdint>

#include <weft/operand/operand.hpp>

namespace weft::detail {

template <class Operand>
struct BatchedOperand : Operand {
  std::int64_t planes;
  std::int64_t plane_stride;  // 0 if all members are the same

  [[nodiscard]] Lines memory() const {
    Lines lines = Operand::memory();
    lines.planes = planes, lines.plane_stride = plane_stride;
    return lines;
  }
  void move_to(const Lines& memory) {
    Operand::move_to(memory);
    planes = memory.planes, plane_stride = memory.plane_stride;
  }

  WEFT_HOST_DEVICE void select(const Member& member) { this->data += member.index * plane_stride; }
  WEFT_HOST_DEVICE BoxCorner corner_of(const Member& member) const {
    return {0, 0, plane_stride == 0 ? 0 : static_cast<int>(member.index)};
  }
};

// A row-major A or C, of which each group has some lines.
template <class Operand>
struct GroupedOperand : Operand {
  static constexpr bool shares_lines = true;

  WEFT_HOST_DEVICE void select(const Member& member) {
    this->data += member.first_row * this->stride;
    this->lines = member.rows;
  }
  WEFT_HOST_DEVICE BoxCorner corner_of(const Member& member) const { return {0, member.first_row}; }
};

// Whether the lines that follow a member's are another's, so that TMA does not stop at its end.
template <class Operand>
concept SharesLines = Operand::shares_lines;

}  // namespace weft::detail
