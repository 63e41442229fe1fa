// A, B and C as a kernel sees them. A and B are both (rows, K), so everything below the grid treats them alike.
#pragma once

#include <cstddef>
#include <cstdint>
#include <type_traits>

#include <weft/arch/atoms.hpp>
#include <weft/core/matrix.hpp>
#include <weft/core/tensor.hpp>

namespace weft::detail {

// What a kernel asks of a strided operand.
struct Needs {
  int vector_bytes = 1;  // divides the address, the stride and the contiguous extent
  bool tma = false;
};

// A matrix as memory sees it: lines of contiguous elements, `stride` elements apart.
struct Lines {
  const void* data = nullptr;
  int element_bytes = 1;
  std::int64_t count = 0;
  std::int64_t length = 0;
  std::int64_t stride = 0;

  [[nodiscard]] bool empty() const { return count == 0 || length == 0; }
  [[nodiscard]] std::uintptr_t address() const { return reinterpret_cast<std::uintptr_t>(data); }
  [[nodiscard]] std::size_t span_bytes() const {
    return empty() ? 0 : static_cast<std::size_t>(((count - 1) * stride + length) * element_bytes);
  }

  [[nodiscard]] bool aligned_to(int bytes) const {
    return address() % static_cast<unsigned>(bytes) == 0 && stride * element_bytes % bytes == 0;
  }
  [[nodiscard]] bool within_tma_limits() const {
    return max(count, length) <= tma_max_extent && stride * element_bytes <= tma_max_stride_bytes;
  }
  [[nodiscard]] bool meets(Needs needs) const {
    return empty() || (aligned_to(needs.vector_bytes) && length * element_bytes % needs.vector_bytes == 0 &&
                       (!needs.tma || (aligned_to(tma_alignment) && within_tma_limits())));
  }
};

// A line is a row if RowsAreLines, and else a column. Its elements are contiguous.
template <class T, bool RowsAreLines, class OperationType = Identity>
struct StridedOperand {
  using Value = std::remove_const_t<T>;
  using Operation = OperationType;
  static constexpr bool packed = false;
  static constexpr bool rows_are_lines = RowsAreLines;

  T* data;
  std::int64_t lines;
  std::int64_t line_length;
  std::int64_t stride;
  Operation operation;

  [[nodiscard]] Lines memory() const { return {data, bytes_of<T>, lines, line_length, stride}; }

  // (line, element), guarded on all sides. The caller has checked that the operand meets Needs{Alignment}.
  template <int Alignment>
  WEFT_HOST_DEVICE auto by_lines() const {
    using Aligned = Multiple<max(Alignment / bytes_of<T>, 1)>;
    const auto matrix = strided(tuple(lines, Aligned{line_length}), tuple(Aligned{stride}, Constant<1>{}));
    return global_tensor<Alignment>(data, transform(matrix, pad(), pad()));
  }

  // (row, column), likewise.
  template <int Alignment>
  WEFT_HOST_DEVICE auto by_rows() const {
    const auto tensor = by_lines<Alignment>();
    return tensor.with(transpose_if<!RowsAreLines>(tensor.descriptor));
  }

  template <int Alignment, class Share>
  WEFT_HOST_DEVICE auto fragments() const {
    const auto tensor = by_rows<Alignment>();
    return tensor.with(Share::fragments(tensor.descriptor));
  }
};

// B as pack wrote it: the first-operand fragments of its 16 x 16 tiles, with zeros beyond its edges.
template <class T>
struct PackedOperand {
  using Value = std::remove_const_t<T>;
  using Operation = Identity;
  static constexpr bool packed = true;
  static constexpr bool rows_are_lines = true;

  T* data;
  std::int64_t row_tiles;
  std::int64_t k_steps;
  Identity operation;

  WEFT_HOST_DEVICE auto tiles() const {
    const auto all = dense(row_tiles, k_steps, Constant<warp_size>{}, Eight{});
    return global_tensor<16>(data, transform(all, pad(), pad(), pass_through<2>()));
  }

  template <int, class Share>
  WEFT_HOST_DEVICE auto fragments() const {
    static_assert(Share::is_first, "a packed B that is fed directly must be the first operand");
    return tiles();
  }

  // (row, K): MatrixLayouts::first, undone.
  template <int>
  WEFT_HOST_DEVICE auto by_lines() const {
    const auto split =
        transform(tiles().descriptor, pass_through<2>(), unmerge(Eight{}, Four{}), unmerge(Two{}, Two{}, Two{}));
    return tiles().with(transform(reorder<0, 5, 2, 1, 4, 3, 6>(split), merge<3>(), merge<4>()));
  }
};

}  // namespace weft::detail
