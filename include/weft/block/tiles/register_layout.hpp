// Which thread holds which element of a register tile. All of it follows from an atom's accumulator layout.
#pragma once

#include <weft/arch/arch.hpp>
#include <weft/core/descriptor.hpp>

namespace weft::detail {

// The rows (Dim 0) or the columns (Dim 1) of a register tile. A thread has `size` of them, which are its slots. Warps
// interleave their rows an atom at a time, and each has a run of the columns.
template <class Atom, int Dim, int Extent, int Warps, int WarpStride>
struct TileAxis {
  static constexpr int extent = Extent;
  static constexpr int warps = Warps;

 private:
  static constexpr int atom_extent = Dim == 0 ? Atom::rows : Atom::least_width;
  static constexpr int atom_values = Atom::rows * Atom::least_width / warp_size;

  WEFT_HOST_DEVICE static constexpr int in_atom(int lane, int value) {
    constexpr auto tile = strided<int>(tuple(Constant<Atom::rows>{}, Constant<Atom::least_width>{}),
                                       tuple(Constant<1 - Dim>{}, Constant<Dim>{}));
    constexpr auto layout = Atom::template accumulator<Atom::least_width>(tile);
    return layout.offset({0, 0, lane, value});
  }

  WEFT_HOST_DEVICE static constexpr int moving_bits(int count, int in_lane, int in_value) {
    int bits = 0;
    for (int bit = 1; bit < count; bit *= 2) bits |= in_atom(bit * in_lane, bit * in_value) != 0 ? bit : 0;
    return bits;
  }

  // The bits of a value's number that move it along this axis are adjacent in every atom.
  static constexpr int value_bits = moving_bits(atom_values, 0, 1);
  static constexpr int value_step = max(value_bits & -value_bits, 1);
  static constexpr int atom_slots = value_bits / value_step + 1;
  static_assert((atom_slots & (atom_slots - 1)) == 0);

 public:
  static constexpr int size = Extent / Warps / atom_extent * atom_slots;

  // Lanes that differ only in the other bits have the same slots.
  static constexpr int lane_bits = moving_bits(warp_size, 1, 0);

  WEFT_HOST_DEVICE static constexpr int slot(int repeat, int value) {
    return (Dim == 0 ? repeat : value / atom_values) * atom_slots + (value & value_bits) / value_step;
  }

  WEFT_DEVICE static int warp() {
    return divide(divide(thread_index(), Constant<warp_size * WarpStride>{}).quotient, Constant<Warps>{}).remainder;
  }

  // A slot is row or column first() + distance(slot) of the tile.
  WEFT_DEVICE static int first() {
    return warp() * (Dim == 0 ? atom_extent : Extent / Warps) + in_atom(lane_index(), 0);
  }

  WEFT_HOST_DEVICE static constexpr int distance(int slot) {
    return slot / atom_slots * atom_extent * (Dim == 0 ? Warps : 1) + in_atom(0, slot % atom_slots * value_step);
  }
};

// A warp holds `repeats` subtiles of Atom::rows x width, and a lane `values` elements of each.
template <class AtomType, int Rows, int Columns, int RowWarps, int ColumnWarps>
struct RegisterLayout {
  using Atom = AtomType;
  using RowAxis = TileAxis<Atom, 0, Rows, RowWarps, 1>;
  using ColumnAxis = TileAxis<Atom, 1, Columns, ColumnWarps, RowWarps>;

  static constexpr int rows = Rows;
  static constexpr int columns = Columns;
  static constexpr int repeats = Rows / (RowWarps * Atom::rows);
  static constexpr int width = Columns / ColumnWarps;
  static constexpr int values = Atom::rows * width / warp_size;
};

}  // namespace weft::detail
