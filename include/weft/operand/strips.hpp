// An operand of a narrowed tile, which is a strip along M or N: see schedule/narrowed_tiles.hpp.
#pragma once

#include <cstdint>

#include <weft/operand/operand.hpp>

namespace weft::detail {

// A plain A or B. A box may run on into the next strip, whose products nothing stores.
template <class Operand>
struct InputInStrips : Operand {
  static constexpr bool in_strips = true;

  WEFT_HOST_DEVICE static BoxCorner corner_of(const Member& strip) {
    return Operand::k_major ? BoxCorner{0, strip.first_row} : BoxCorner{strip.first_row, 0};
  }
};

// A plain C, in strips of up to Widest of its columns, which are the rows of the MMA's right operand.
//
// TMA must stop at a strip's end. So the tensor map is Widest long there and starts that far before the matrix, and its
// third dimension moves it along until its end is the strip's.
template <class Operand, int Widest, bool AlongM>
struct OutputInStrips : Operand {
  static constexpr bool in_strips = true;
  static constexpr bool along_m = AlongM;

  WEFT_HOST_DEVICE void select(const Member& strip) {
    if constexpr (Operand::k_major) {
      this->data += strip.first_row;
      this->inner = strip.rows;
    } else {
      this->keep_outer(strip.first_row, strip.rows);
    }
  }

  [[nodiscard]] auto boxes(BoxRequest request) const {
    auto plan = Operand::boxes(request);
    const std::int64_t column_bytes = Operand::k_major ? plan.spec.element_bytes : plan.spec.stride_bytes[1];
    const auto start = reinterpret_cast<std::uintptr_t>(plan.spec.data);
    // NOLINTNEXTLINE(performance-no-int-to-ptr): the address is outside any object, and is never read
    plan.spec.data = reinterpret_cast<const void*>(start - static_cast<std::uintptr_t>(Widest * column_bytes));
    std::int64_t& columns = plan.spec.extents[Operand::k_major ? 0 : 1];
    plan.boxes.add_batch(plan.spec, columns / unit + 1, unit * column_bytes);
    columns = Widest;
    return plan;
  }

  WEFT_HOST_DEVICE static BoxCorner corner_of(const Member& strip) {
    const int start = Widest - strip.rows;
    BoxCorner corner = Operand::k_major ? BoxCorner{start, 0} : BoxCorner{0, start};
    if (strip.rows > 0) corner.batch = divide(strip.first_row + strip.rows, Constant<unit>{}).quotient;
    return corner;
  }

 private:
  // A stride is a multiple of 16 bytes, and so is a contiguous extent that TMA stores.
  static constexpr int unit = Operand::k_major ? tma_alignment / bytes_of<typename Operand::Value> : 1;
};

}  // namespace weft::detail
