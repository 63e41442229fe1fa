// A row-major or column-major matrix as a kernel sees it.
#pragma once

#include <cstdint>
#include <type_traits>

#include <weft/operand/operand.hpp>

namespace weft::detail {

// A line is a row if RowsAreLines, and else a column. Its elements are contiguous.
template <class T, bool RowsAreLines, class OperationType = Identity>
struct StridedOperand {
  using Value = std::remove_const_t<T>;
  using Operation = OperationType;
  static constexpr bool strided = true;
  static constexpr bool packed = false;
  static constexpr bool rows_are_lines = RowsAreLines;

  T* data;
  std::int64_t lines;
  std::int64_t line_length;
  std::int64_t stride;
  Operation operation;

  [[nodiscard]] Lines memory() const { return {data, bytes_of<T>, lines, line_length, stride}; }
  void move_to(const Lines& memory) {
    data = static_cast<T*>(const_cast<void*>(memory.data));
    lines = memory.count, line_length = memory.length, stride = memory.stride;
  }

  // Whether it can be moved in vectors of so many bytes.
  WEFT_HOST_DEVICE bool takes_vectors(int bytes) const {
    const auto lengths = static_cast<std::uintptr_t>(line_length | stride) * sizeof(T);
    return (reinterpret_cast<std::uintptr_t>(data) | lengths) % static_cast<unsigned>(bytes) == 0;
  }

  // Where a member starts in the tensor map of memory().
  WEFT_HOST_DEVICE BoxCorner corner_of(const Member&) const { return {}; }

  static constexpr int lines_of(int tile_lines) { return tile_lines; }

  // (line, element), guarded on all sides. The caller has checked that the operand meets Needs{Alignment}.
  template <int Alignment>
  WEFT_HOST_DEVICE auto by_lines(Whole = {}) const {
    using Aligned = Multiple<max(Alignment / bytes_of<T>, 1)>;
    const auto matrix = weft::strided(tuple(lines, Aligned{line_length}), tuple(Aligned{stride}, Constant<1>{}));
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
    const auto matrix =
        weft::strided<int>(tuple(lines - origin.line, Aligned{within_buffer(line_length - origin.element)}),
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

}  // namespace weft::detail
