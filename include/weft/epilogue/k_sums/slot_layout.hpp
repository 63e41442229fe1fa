// Where split-K's second kernel finds the partial accumulators of a square of 16 x 16.
#pragma once

#include <cstdint>
#include <type_traits>

#include <weft/arch/atoms.hpp>
#include <weft/epilogue/fusion/subtile_layout.hpp>

namespace weft::detail {

// Where KReduction has left the partials: by tiles, slices, warps and atoms, in vectors of 4 that lie as lanes hold
// them.
struct SlotLayout {
  bool swapped;
  int slices;
  int tile_columns;  // of the slots
  int lhs_warps;
  int lhs_atoms;   // of a tile
  int rhs_atoms;   // of a tile, as far as it is used; each has the least width
  int warp_atoms;  // across a warp's share
  int slot_atoms;

  // For a row and a column of atoms, in the first slice. There are few, so dividing costs little.
  WEFT_DEVICE std::int64_t atom_at(int row, int column) const {
    const int lhs_tile = row / lhs_atoms;
    const int rhs_tile = column / rhs_atoms;
    const int tile = swapped ? rhs_tile * tile_columns + lhs_tile : lhs_tile * tile_columns + rhs_tile;
    const int down = row % lhs_atoms;
    const int across = column % rhs_atoms;
    const int warp = down % lhs_warps + across / warp_atoms * lhs_warps;
    const int own = (warp * (lhs_atoms / lhs_warps) + down / lhs_warps) * warp_atoms + across % warp_atoms;
    return std::int64_t{tile} * slices * slot_atoms + own;
  }
};

// Each lane of the warp that adds a square takes two vectors. Under MatrixAccumulator the square is two atoms side by
// side. Under OuterProduct it is half of an atom's lanes, each of which has left four vectors.
template <class Atom>
struct SquareOf {
  static constexpr int side = 16;
  static constexpr bool is_half_an_atom = std::is_same_v<Atom, OuterProduct>;
  static constexpr bool possible = is_half_an_atom || std::is_same_v<Atom, MatrixAccumulator>;

  struct Place {
    int atom_row;
    int atom_column;
    int vector;  // within the atom, counting on through its lanes
  };

  WEFT_DEVICE static Place place_of(int down, int across, int vector) {
    if (!is_half_an_atom) return {down, 2 * across + vector, lane_index()};
    return {down / 2, across, (2 * vector + lane_index() / side) * warp_size + down % 2 * side + lane_index() % side};
  }

  // Where one of this lane's values lies in the square.
  WEFT_DEVICE static auto offset_of(int value) {
    using Layout = SubtileLayout<Atom, side, false>;
    if (!is_half_an_atom) return Layout::offset_of(lane_index(), value);
    return Layout::offset_of(lane_index() % side, value / 4 * 8 + lane_index() / side * 4 + value % 4);
  }
};

}  // namespace weft::detail
