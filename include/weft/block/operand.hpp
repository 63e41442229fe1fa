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
  int buffer_lines = 0;  // how many lines a buffer must span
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
  [[nodiscard]] bool fits_buffer(int lines) const {
    return lines == 0 || stride <= max_buffer_bytes / lines / element_bytes;
  }
  [[nodiscard]] bool meets(Needs needs) const {
    return empty() ||
           (aligned_to(needs.vector_bytes) && length * element_bytes % needs.vector_bytes == 0 &&
            (!needs.tma || (aligned_to(tma_alignment) && within_tma_limits())) && fits_buffer(needs.buffer_lines));
  }
};

// Where a buffer starts in an operand's by_lines. It is the same in all lanes of a warp.
struct Origin {
  std::int64_t line;
  std::int64_t element;
};

// Stands for no origin: the tensor is the whole operand, with 64-bit offsets.
struct Whole {};

template <bool Buffered>
WEFT_HOST_DEVICE constexpr auto start_at(std::int64_t line, std::int64_t element) {
  if constexpr (Buffered) {
    return Origin{line, element};
  } else {
    return Whole{};
  }
}

// Buffers move whole vectors, and do not tell an element-wise operation which lines were beyond their end.
template <class Operand, int Alignment>
inline constexpr bool reads_by_buffers =
    for_amd && Alignment == 16 && std::is_same_v<typename Operand::Operation, Identity>;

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

  static constexpr int lines_of(int tile_lines) { return tile_lines; }

  // (line, element), guarded on all sides. The caller has checked that the operand meets Needs{Alignment}.
  template <int Alignment>
  WEFT_HOST_DEVICE auto by_lines(Whole = {}) const {
    using Aligned = Multiple<max(Alignment / bytes_of<T>, 1)>;
    const auto matrix = strided(tuple(lines, Aligned{line_length}), tuple(Aligned{stride}, Constant<1>{}));
    return global_tensor<Alignment>(data, transform(matrix, pad(), pad()));
  }

  // The same from `origin` on, as a buffer that ends where the matrix does. So the hardware guards the lines.
  template <int Alignment>
  WEFT_HOST_DEVICE auto by_lines(Origin origin) const {
    using Aligned = Multiple<max(Alignment / bytes_of<T>, 1)>;
    const auto within_buffer = [](std::int64_t elements) {
      return min(max<std::int64_t>(elements, 0), max_buffer_bytes / bytes_of<T>);
    };
    const std::int64_t span = (lines - 1) * stride + line_length;
    const std::int64_t start = min(origin.line * stride + origin.element, span);
    const Buffer<T> rest{data + start, static_cast<std::uint32_t>(within_buffer(span - start) * bytes_of<T>)};
    const auto matrix = strided<int>(tuple(lines - origin.line, Aligned{within_buffer(line_length - origin.element)}),
                                     tuple(Aligned{stride}, Constant<1>{}));
    const auto guarded = transform(matrix, pass_through(), pad());
    return Tensor<T, std::remove_const_t<decltype(guarded)>, Space::buffer, Alignment>{rest, guarded};
  }

  // (row, column). This and the next take an Origin too.
  template <int Alignment>
  WEFT_HOST_DEVICE auto by_rows(auto... origin) const {
    const auto tensor = by_lines<Alignment>(origin...);
    return tensor.with(transpose_if<!RowsAreLines>(tensor.descriptor));
  }

  template <int Alignment, class Share>
  WEFT_HOST_DEVICE auto fragments(auto... origin) const {
    const auto tensor = by_rows<Alignment>(origin...);
    return tensor.with(Share::fragments(tensor.descriptor));
  }
};

// B as pack wrote it: the fragments of PackedLayouts' tiles, with zeros beyond its edges.
template <class T>
struct PackedOperand {
  using Value = std::remove_const_t<T>;
  using Operation = Identity;
  static constexpr bool packed = true;
  static constexpr bool rows_are_lines = true;
  static constexpr int tile_size = PackedLayouts::rows * PackedLayouts::k;

  T* data;
  std::int64_t row_tiles;
  std::int64_t k_steps;
  Identity operation;

  // In memory, a line is a row of tiles.
  static constexpr int lines_of(int tile_lines) { return tile_lines / PackedLayouts::rows; }

  // (tile down, K step, lane, value)
  WEFT_HOST_DEVICE auto tiles(Whole = {}) const {
    const auto all = dense(row_tiles, k_steps, Constant<warp_size>{}, Eight{});
    return global_tensor<16>(data, transform(all, pad(), pad(), pass_through<2>()));
  }

  // The origin is the corner of a tile.
  WEFT_HOST_DEVICE auto tiles(Origin origin) const {
    const StridedOperand<T, true> memory{data, row_tiles, k_steps * tile_size, k_steps * tile_size, {}};
    const auto rest = memory.template by_lines<16>(
        {divide(origin.line, Constant<PackedLayouts::rows>{}).quotient, origin.element * PackedLayouts::rows});
    return rest.with(transform(rest.descriptor, pass_through(), unmerge(Rest{}, Constant<warp_size>{}, Eight{})));
  }

  // (row, K)
  template <int>
  WEFT_HOST_DEVICE auto by_lines(auto... origin) const {
    const auto tensor = tiles(origin...);
    return tensor.with(PackedLayouts::undo_first(tensor.descriptor));
  }

  template <int, class Share>
  WEFT_HOST_DEVICE auto fragments(auto... origin) const {
    static_assert(Share::is_first || for_amd, "a packed B that is fed directly must be the first operand");
    const auto tensor = tiles(origin...);
    if constexpr (!std::is_base_of_v<PackedLayouts, typename Share::Atom>) {
      return tensor.with(Share::fragments(PackedLayouts::undo_first(tensor.descriptor)));
    } else if constexpr (Share::is_first) {
      return tensor;
    } else {
      return tensor.with(Share::Atom::template side_by_side<Share::tile_rows>(tensor.descriptor));
    }
  }
};

}  // namespace weft::detail
