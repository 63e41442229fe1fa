// The codes and the scales of a quantised B, each as a matrix of its own: a plane.
//
// A line of a plane stands for 16 columns of B, and a step along it for one load of each lane.
#pragma once

#include <cstdint>
#include <type_traits>

#include <weft/block/tiled_atom.hpp>
#include <weft/formats/quantised/layout.hpp>
#include <weft/operand/gated_operand.hpp>
#include <weft/operand/member_operands.hpp>
#include <weft/operand/strided.hpp>

namespace weft::detail {

// The bytes [first, end) of each of B's lines, in Units. It is batched and gated as B is.
template <class Unit, class B>
auto plane_of(const B& b, std::int64_t first, std::int64_t end) {
  using Units = StridedOperand<const Unit, true>;
  constexpr int unit = bytes_of<Unit>;
  std::conditional_t<HasMembers<B>, BatchedOperand<Units>, Units> plane{};
  static_cast<Units&>(plane) = {
      reinterpret_cast<const Unit*>(b.data + first), b.lines, (end - first) / unit, b.line_bytes / unit, {}};
  if constexpr (HasMembers<B>) plane.planes = b.planes, plane.plane_stride = b.plane_stride / unit;
  if constexpr (gate_run<B> > 0) {
    return GatedOperand<decltype(plane), gate_run<B> / packed_rows>{plane, b.half / packed_rows};
  } else {
    return plane;
  }
}

// How a block walks along a plane. A step stands for StepK of B's K. What a warp loads there is an item, which serves
// for ItemK of it, or for all if that is 0.
template <class TiledAtom, int StepK, int ItemK, int ItemBytes, int LaneBytes>
struct PlaneWalk {
  using Tiled = TiledAtom;

  static constexpr int step_k = StepK;
  static constexpr int item_bytes = ItemBytes;
  static constexpr int lane_bytes = LaneBytes;
  static constexpr int steps_in_item = ItemK / StepK;

  static constexpr int lines = Tiled::B::rows / packed_rows;  // of a tile
  static constexpr int repeats = Tiled::repeats;
  static constexpr int k_steps = Tiled::tile_k / Tiled::k_warps / StepK;  // of a warp, in a K block
  static constexpr int block_steps = Tiled::k_warps * k_steps;

  // Of a K block, or 0 if that is not made of whole items.
  static constexpr int tile_bytes = ItemK > 0 && Tiled::tile_k % max(ItemK, 1) == 0
                                        ? lines* Tiled::tile_k / max(ItemK, 1) * ItemBytes
                                        : 0;

  WEFT_DEVICE static int line(WarpPlace place, int repeat) { return place.first + repeat * Tiled::first_warps; }

  // In bytes along a line, of step `first + step`. Only `first` is a run-time value.
  template <class Offset>
  WEFT_DEVICE static Offset offset(int first, int step) {
    if constexpr (steps_in_item <= 1) {
      return (Offset{first} + step) * (steps_in_item * ItemBytes);
    } else {
      return Offset{divide(first + step, Constant<steps_in_item>{}).quotient} * ItemBytes;
    }
  }
};

// What a lane has of a K block, by repeat and step.
template <class Walk>
using Held = Array<Array<Words<Walk::lane_bytes>, Walk::k_steps>, Walk::repeats>;

template <class Tiled, class B, class Layout = QuantisedLayout<B::quantisation>>
struct CodePlane : PlaneWalk<Tiled, Layout::chunk_k, Layout::chunk_k, 16 * warp_size, 16> {
  static constexpr bool ends_in_zeros = false;

  template <class Unit>
  static auto of(const B& b) {
    return plane_of<Unit>(b, 0, b.code_bytes);
  }

  WEFT_DEVICE static int lane_offset() { return lane_index() * 16; }
};

// A step is a group, or as much of one as a warp has in a K block. No step crosses the end of the codes.
template <class Tiled, class B, class Layout = QuantisedLayout<B::quantisation>>
struct ScalePlane : PlaneWalk<Tiled, gcd(gcd(Layout::group_size, Layout::k_multiple), Tiled::tile_k / Tiled::k_warps),
                              Layout::group_size, Layout::entries * Layout::entry_bytes, Layout::entry_bytes> {
  static constexpr bool ends_in_zeros = true;

  template <class Unit>
  static auto of(const B& b) {
    return plane_of<Unit>(b, b.code_bytes, b.line_bytes);
  }

  WEFT_DEVICE static int lane_offset() { return Layout::column_of(lane_index(), 0) * Layout::entry_bytes; }
};

}  // namespace weft::detail
