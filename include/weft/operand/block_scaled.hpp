// A block-scaled operand: its matrix, and its scales as an operand of their own, under the same transforms.
#pragma once

#include <cstdint>

#include <weft/core/interface/block_scaled.hpp>
#include <weft/operand/batched_and_grouped.hpp>
#include <weft/operand/indexed.hpp>

namespace weft::detail {

// (the matrix's rows, blocks along K), where Width neighbouring rows are one row in memory.
template <int Width>
struct ScalesOperand {
  using Value = float;
  using Operation = Identity;
  static constexpr bool strided = false;
  static constexpr bool packed = false;
  static constexpr bool k_major = true;

  const float* data;
  std::int64_t rows;  // in memory
  std::int64_t blocks;
  std::int64_t row_stride;
  std::int64_t block_stride;
  bool contiguous_along_k;

  [[nodiscard]] StridedMemory memory() const {
    return contiguous_along_k ? StridedMemory{data, sizeof *data, rows, blocks, row_stride}
                              : StridedMemory{data, sizeof *data, blocks, rows, block_stride};
  }

  WEFT_HOST_DEVICE void keep_outer(int first, int count) {
    static_assert(Width == 1);
    data += first * row_stride;
    rows = count;
  }

  template <int>
  WEFT_HOST_DEVICE auto in_memory_order(Whole = {}) const {
    const auto repeated =
        weft::strided(tuple(rows, Constant<Width>{}, blocks), tuple(row_stride, Constant<0>{}, block_stride));
    return global_tensor(data, transform(transform(repeated, merge<2>(), pass_through()), pad(), pad()));
  }
};

template <class Operand, class Scales, int Width>
struct BlockScaledOperand : Operand {
  static constexpr int block_width = Width;

  Scales scales;
  ScalesOperand<Width> first_scales;  // of the first product, before any transform
};

// The scales, gathered and grouped as their matrix is.
template <class Operand, class Scales>
Scales transformed_as(const Operand&, const Scales& scales) {
  return scales;
}

template <class Matrix, FaultCause Cause, class Scales>
auto transformed_as(const IndexedOperand<Matrix, Cause>& operand, const Scales& scales) {
  return IndexedOperand<Scales, Cause>{scales, operand.rows, {}};
}

template <class Operand, bool Bounded, class Scales>
auto transformed_as(const GroupedOperand<Operand, Bounded>& operand, const Scales& scales) {
  const Operand& rows = operand;
  return GroupedOperand<decltype(transformed_as(rows, scales)), false>{transformed_as(rows, scales)};
}

}  // namespace weft::detail
