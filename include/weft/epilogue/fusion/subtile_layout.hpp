// Which lane of a warp holds which element of a subtile, in the rows and columns of C.
#pragma once

#include <type_traits>

#include <weft/block/tiles/register_tile.hpp>

namespace weft::detail {

struct SubtileOffset {
  int row = 0;
  int column = 0;
};

// A layout with an atom's accumulator interface. Four lanes share a row, and each has runs of Run columns.
template <int Run>
struct RowsOfFourLanes {
  static constexpr int rows = warp_size / 4;
  static constexpr int least_width = 4 * Run;

  template <int Width, Descriptor D>
  WEFT_HOST_DEVICE static constexpr auto accumulator(const D& d) {
    // tile down, row | tile across, run, lane in the row, element
    const auto split = transform(d, unmerge(Rest{}, Constant<rows>{}),
                                 unmerge(Rest{}, Constant<Width / least_width>{}, Constant<4>{}, Constant<Run>{}));
    return transform(reorder<0, 2, 1, 4, 3, 5>(split), pass_through<2>(), merge<2>(), merge<2>());
  }
};

// A register tile's layout for Atom::rows x Width accumulators, which are transposed if B is the MMA's left operand.
//
// Both extents are powers of two, and each bit of a lane's or a value's number stands for one bit of the row or of the
// column. So an element's offset is the sum of its lane's and its value's.
template <class AtomType, int Width, bool Swapped>
struct SubtileLayout {
  using Atom = AtomType;
  using RowAxis = TileAxis<Atom, Swapped ? 1 : 0, Swapped ? Width : Atom::rows, 1, 1>;
  using ColumnAxis = TileAxis<Atom, Swapped ? 0 : 1, Swapped ? Atom::rows : Width, 1, 1>;

  static constexpr int rows = Swapped ? Width : Atom::rows;
  static constexpr int columns = Swapped ? Atom::rows : Width;
  static constexpr int repeats = 1;
  static constexpr int values = rows * columns / warp_size;

  WEFT_HOST_DEVICE static constexpr SubtileOffset offset_of(int lane, int value) {
    const auto subtile = Atom::template accumulator<Width>(dense<int>(Constant<Atom::rows>{}, Constant<Width>{}));
    const auto [down, across] = divide(subtile.offset({0, 0, lane, value}), Constant<Width>{});
    return Swapped ? SubtileOffset{across, down} : SubtileOffset{down, across};
  }

  // Of each value from its lane's first.
  WEFT_HOST_DEVICE static constexpr Array<SubtileOffset, values> offsets() {
    Array<SubtileOffset, values> all{};
    for (int bit = 1; bit < values; bit *= 2) {
      const SubtileOffset step = offset_of(0, bit);
      for (int i = 0; i < bit; ++i) all[bit + i] = {all[i].row + step.row, all[i].column + step.column};
    }
    return all;
  }

  // The bit of a lane's number that moves it by `step`, or 0 if none does.
  WEFT_HOST_DEVICE static constexpr int lane_bit(SubtileOffset step) {
    for (int bit = 1; bit < warp_size; bit *= 2) {
      const SubtileOffset own = offset_of(bit, 0);
      if (own.row == step.row && own.column == step.column) return bit;
    }
    return 0;
  }

  // The same for a value's number.
  WEFT_HOST_DEVICE static constexpr int value_bit(SubtileOffset step) {
    for (int bit = 1; bit < values; bit *= 2) {
      const SubtileOffset own = offset_of(0, bit);
      if (own.row == step.row && own.column == step.column) return bit;
    }
    return 0;
  }
};

template <class Atom, int Width, bool Swapped>
inline constexpr bool is_subtile<SubtileLayout<Atom, Width, Swapped>> = true;

}  // namespace weft::detail
