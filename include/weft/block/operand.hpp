// A, B and C as a kernel sees them. A and B are both (rows, K), so everything below the grid treats them alike.
#pragma once

#include <cstdint>
#include <type_traits>

#include <weft/arch/atoms.hpp>
#include <weft/block/lines.hpp>
#include <weft/block/work.hpp>
#include <weft/core/matrix.hpp>
#include <weft/core/tensor.hpp>

namespace weft::detail {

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

template <class Operand>
inline constexpr bool is_unchanged = std::is_same_v<typename Operand::Operation, Identity>;

// Whether a copy engine can move it: its elements are lines in memory, just as they are multiplied.
template <class Operand>
inline constexpr bool is_plain = is_unchanged<Operand> && Operand::strided;

// The run in which a gated B's halves take turns, or 0 for any other operand.
template <class Operand>
inline constexpr int gate_run = 0;

// Buffers move whole vectors of neighbouring lines, and do not tell an element-wise operation which of those were
// beyond their end.
template <class Operand, int Alignment>
inline constexpr bool reads_by_buffers = for_amd && Alignment == 16 && is_unchanged<Operand> &&
                                         (Operand::strided || Operand::packed) && gate_run<Operand> == 0;

// Whether the operand differs between the products of a call.
template <class Operand>
concept HasMembers = requires(Operand operand, Member member) { operand.select(member); };

template <class Operand>
WEFT_DEVICE decltype(auto) member_of(const Operand& operand, const Member& member) {
  if constexpr (HasMembers<Operand>) {
    Operand selected = operand;
    selected.select(member);
    return selected;
  } else {
    return (operand);
  }
}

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

// B as pack wrote it: the fragments of PackedLayouts' tiles, with zeros beyond its edges.
template <class T>
struct PackedOperand {
  using Value = std::remove_const_t<T>;
  using Operation = Identity;
  static constexpr bool strided = false;
  static constexpr bool packed = true;
  static constexpr bool rows_are_lines = true;
  using Layouts = PackedLayouts<Value>;
  using Values = Constant<16 / bytes_of<T>>;  // in a lane
  static constexpr int tile_size = warp_size * Values::value;

  T* data;
  std::int64_t row_tiles;
  std::int64_t k_steps;
  Identity operation;

  // In memory, a line is a row of tiles.
  [[nodiscard]] Lines memory() const {
    return {data, bytes_of<T>, row_tiles, k_steps * tile_size, k_steps * tile_size};
  }
  void move_to(const Lines& memory) {
    data = static_cast<T*>(const_cast<void*>(memory.data));
    row_tiles = memory.count, k_steps = memory.length / tile_size;
  }
  static constexpr int lines_of(int tile_lines) { return tile_lines / packed_rows; }

  // (tile down, K step, lane, value)
  WEFT_HOST_DEVICE auto tiles(Whole = {}) const {
    const auto all = dense(row_tiles, k_steps, Constant<warp_size>{}, Values{});
    return global_tensor<16>(data, transform(all, pad(), pad(), pass_through<2>()));
  }

  // The origin is the corner of a tile.
  WEFT_HOST_DEVICE auto tiles(Origin origin) const {
    const StridedOperand<T, true> memory{data, row_tiles, k_steps * tile_size, k_steps * tile_size, {}};
    const auto rest = memory.template by_lines<16>(
        {divide(origin.line, Constant<packed_rows>{}).quotient, origin.element * packed_rows});
    return rest.with(transform(rest.descriptor, pass_through(), unmerge(Rest{}, Constant<warp_size>{}, Values{})));
  }

  // (row, K)
  template <int>
  WEFT_HOST_DEVICE auto by_lines(auto... origin) const {
    const auto tensor = tiles(origin...);
    return tensor.with(Layouts::undo_first(tensor.descriptor));
  }

  template <int, class Share>
  WEFT_HOST_DEVICE auto fragments(auto... origin) const {
    static_assert(Share::is_first || for_amd, "a packed B that is fed directly must be the first operand");
    const auto tensor = tiles(origin...);
    if constexpr (!std::is_base_of_v<Layouts, typename Share::Atom>) {
      return tensor.with(Share::fragments(Layouts::undo_first(tensor.descriptor)));
    } else if constexpr (Share::is_first) {
      return tensor;
    } else {
      return tensor.with(Share::Atom::template side_by_side<Share::tile_rows>(tensor.descriptor));
    }
  }
};

// A user's (rows, K) tensor. Its type says how wide a vector may be, whatever an instance asks for.
template <class TensorType>
struct DescribedOperand {
  using Value = typename TensorType::Value;
  using Operation = Identity;
  static constexpr bool strided = false;
  static constexpr bool packed = false;
  static constexpr bool rows_are_lines = TensorType::vector_width(1) >= TensorType::vector_width(0);

  TensorType tensor;
  Identity operation;

  void move_to(const Lines&) {}

  static constexpr int lines_of(int tile_lines) { return tile_lines; }

  template <int>
  WEFT_HOST_DEVICE auto by_lines(Whole = {}) const {
    return tensor.with(transpose_if<!rows_are_lines>(guarded()));
  }

  template <int, class Share>
  WEFT_HOST_DEVICE auto fragments(Whole = {}) const {
    return tensor.with(Share::fragments(guarded()));
  }

 private:
  WEFT_HOST_DEVICE auto guarded() const { return transform(tensor.descriptor, pad(), pad()); }
};

}  // namespace weft::detail
