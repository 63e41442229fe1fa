// A, B and C as a kernel sees them. A and B are both (rows, K), so everything below the grid treats them alike.
//
// An operand is a tensor: in_memory_order<Alignment>() gives it as (outer, inner), guarded on all sides. There are
// three kinds of memory behind one: a strided matrix, a packed B, and a user's descriptor. Gathers, batches, groups and
// zips each wrap another operand and transform its tensor. An operand that TMA may be able to move also has
// boxes(request) and corner_of(member), which the same wrappers transform: see boxes.hpp.
#pragma once

#include <cstdint>
#include <type_traits>
#include <utility>

#include <weft/arch/atoms.hpp>
#include <weft/core/interface/matrix.hpp>
#include <weft/core/tensor.hpp>
#include <weft/operand/boxes.hpp>
#include <weft/operand/strided_memory.hpp>
#include <weft/schedule/work.hpp>

namespace weft::detail {

// Where a buffer starts in an operand's in_memory_order. It is the same in all lanes of a warp.
struct Origin {
  std::int64_t outer;
  std::int64_t inner;
};

// Stands for no origin: the tensor is the whole operand, with 64-bit offsets.
struct Whole {};

template <bool Buffered>
WEFT_HOST_DEVICE constexpr auto start_at(std::int64_t outer, std::int64_t inner) {
  if constexpr (Buffered) {
    return Origin{outer, inner};
  } else {
    return Whole{};
  }
}

template <class Operand>
inline constexpr bool is_unchanged = std::is_same_v<typename Operand::Operation, Identity>;

// Whether a copy engine can move it: it is a strided matrix whose elements are multiplied just as they lie in memory.
template <class Operand>
inline constexpr bool is_plain = is_unchanged<Operand> && Operand::strided;

template <class Operand>
concept IsDescribed = Operand::described;
template <class Operand>
concept IsIndexed = Operand::indexed;
template <class Operand>
concept InStrips = Operand::in_strips;

// Whether a narrowed tile ends before this column of its kernel's widest.
template <class Operand>
WEFT_DEVICE bool is_beyond_strip(std::int64_t column, const Member& strip) {
  return InStrips<Operand> && column >= strip.rows;
}
template <class Operand>
concept IsListed = Operand::listed;
template <class Operand>
concept IsBlockScaled = Operand::block_width > 0;

// The rows that share a scale, or 0 for an operand that has no block scales.
template <class Operand>
inline constexpr int block_width_of = 0;
template <IsBlockScaled Operand>
inline constexpr int block_width_of<Operand> = Operand::block_width;

// Whether it is not plain, but a producer can still copy it as it lies: by TMA if the call allows, and else by threads,
// 16 bytes at a time.
template <class Operand>
constexpr bool needs_producers() {
  if constexpr (IsDescribed<Operand>) {
    using Guarded = decltype(std::declval<Operand>().template in_memory_order<0>());
    return Guarded::vector_width(1) * bytes_of<typename Operand::Value> == 16;
  } else {
    return is_unchanged<Operand> && (IsIndexed<Operand> || (IsListed<Operand> && HasBoxes<Operand>));
  }
}

// (rows, K). It takes an Origin too, if the operand does.
template <int Alignment, class Operand>
WEFT_HOST_DEVICE auto by_rows(const Operand& operand, auto... origin) {
  const auto tensor = operand.template in_memory_order<Alignment>(origin...);
  return tensor.with(transpose_if<!Operand::k_major>(tensor.descriptor));
}

// An operand that reorders its rows keeps them together in runs of so many, which no box may cross. It then also has
// order<Ratio>(other) and rows_multiple(alignment). For any other operand this is 0.
template <class Operand>
inline constexpr int row_run = 0;

template <class Operand, int Rows>
inline constexpr int runs_in = row_run<Operand> > 0 ? Rows / max(row_run<Operand>, 1) : 1;

// `other` has a row for every Ratio of the operand's, as its scales do. This gives them the operand's order.
template <int Ratio, class Operand, class Other>
auto in_order_of([[maybe_unused]] const Operand& operand, const Other& other) {
  if constexpr (row_run < Operand >> 0) {
    return operand.template order<Ratio>(other);
  } else {
    return other;
  }
}

// AMD's buffer loads check only the buffer's end and move whole vectors. They do not tell an element-wise operation
// which elements lay beyond that end.
template <class Operand, int Alignment>
inline constexpr bool reads_by_buffers = for_amd && Alignment == 16 && is_unchanged<Operand> &&
                                         (Operand::strided || Operand::packed) && row_run<Operand> == 0;

template <class Operand>
Operand moved(Operand operand, const StridedMemory& memory) {
  operand.move_to(memory);
  return operand;
}

// Whether the operand differs between the products of a call.
template <class Operand>
concept BatchedOrGrouped = requires(Operand operand, Member member) { operand.select(member); };

template <class Operand>
WEFT_DEVICE decltype(auto) narrowed(const Operand& operand, const Member& member) {
  if constexpr (BatchedOrGrouped<Operand>) {
    Operand selected = operand;
    selected.select(member);
    return selected;
  } else {
    return (operand);
  }
}

}  // namespace weft::detail

namespace weft {

// The matrix of an operand that a work belongs to, as a tensor that is guarded on all sides. For A and B it is (rows,
// K), and for C (the left operand's rows, the right one's). Alignment is what the caller knows it to have, in bytes.
template <int Alignment = 0, class Operand>
WEFT_DEVICE auto tensor_of(const Operand& operand, const Work& work) {
  return detail::by_rows<Alignment>(detail::narrowed(operand, work.member));
}

}  // namespace weft
