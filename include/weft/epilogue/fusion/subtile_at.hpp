// What an epilogue's function is told of its subtile: where it lies, and which of its elements C has.
#pragma once

#include <cstdint>

#include <weft/epilogue/fusion/subtile_shuffles.hpp>
#include <weft/schedule/work.hpp>
#include <weft/thread/fragment.hpp>

namespace weft::detail {

// An element of C, in one product of a batch or in one group. The row counts from that group's first.
struct PositionInC {
  Member member;
  std::int64_t row;
  std::int64_t column;
};

// What lies within a tile of a position is guarded in 32 bits. No tile starts this far beyond C, so a distance to C's
// end needs no bound below.
inline constexpr std::int64_t beyond_tile = 1 << 16;

WEFT_DEVICE int ahead(std::int64_t distance) { return static_cast<int>(min(distance, beyond_tile)); }
WEFT_DEVICE int near(std::int64_t distance) { return ahead(max(distance, -beyond_tile)); }

// Where StagedRows has left the values of a subtile's rows, for one tensor after another.
struct StagedValues {
  const float* first = nullptr;
  int pitch = 0;
};

// Rows and columns that are `int` count from the subtile's corner, as RegisterTile::visit gives them. The function may
// count on Columns neighbouring columns. Before a gate whose halves interleave, B's columns are ColumnStep apart.
template <class LayoutType, class ElementOfC, int Columns = 1, int ColumnStep = 1>
struct SubtileAt {
  using Layout = LayoutType;
  using Element = ElementOfC;
  static constexpr int column_step = ColumnStep;

  PositionInC corner;
  int rows;  // that C has from the corner on
  int columns;
  SubtileOffset own;  // of this lane's first element
  StagedValues staged;

  // The number of the product in a batch, or of the group.
  WEFT_DEVICE std::int64_t batch() const { return corner.member.index; }
  // In C. Rows count through all groups. Before a gate, the column is B's.
  WEFT_DEVICE std::int64_t row(int in_subtile = 0) const { return corner.member.first_row + corner.row + in_subtile; }
  WEFT_DEVICE std::int64_t column(int in_subtile = 0) const { return corner.column + in_subtile * ColumnStep; }

  WEFT_DEVICE bool valid(int row, int column) const { return both(row < rows, column < columns); }
  WEFT_DEVICE bool all_valid() const { return both(rows >= Layout::rows, columns >= Layout::columns); }

  // The tile with `fill` wherever C has no element.
  template <class T>
  WEFT_DEVICE RegisterTile<T, Layout> mask(RegisterTile<T, Layout> tile, std::type_identity_t<T> fill) const {
    if (!all_valid()) tile.visit([&](int row, int column, T& value) { value = valid(row, column) ? value : fill; });
    return tile;
  }

  // Column j of the result is column j ^ Distance of the tile.
  template <int Distance, class T>
  WEFT_DEVICE RegisterTile<T, Layout> neighbours(const RegisterTile<T, Layout>& tile) const {
    static_assert(Distance > 0 && (Distance & (Distance - 1)) == 0 && Distance < Columns,
                  "neighbours<Distance> takes a power of two below the Columns of on_tiles<Columns>");
    return swap_columns<Distance>(tile);
  }

  // Each element of the result combines the valid ones in its block of Width columns of its row.
  template <int Width, class T, class Operation>
  WEFT_DEVICE RegisterTile<T, Layout> reduce_blocks(const RegisterTile<T, Layout>& tile, const Operation& operation,
                                                    std::type_identity_t<T> identity) const {
    static_assert(Width > 0 && Columns % Width == 0,
                  "reduce_blocks<Width> takes a divisor of the Columns of on_tiles<Columns>");
    return combine_blocks<Width>(mask(tile, identity), operation);
  }

  template <int Promised, int Step = ColumnStep>
  WEFT_DEVICE SubtileAt<Layout, Element, Promised, Step> with_columns(std::int64_t first) const {
    return {{corner.member, corner.row, first}, rows, columns, own, staged};
  }

  // For a step that follows so many staged tensors.
  WEFT_DEVICE SubtileAt past_staged(int count) const {
    return {corner, rows, columns, own, {staged.first + count * staged.pitch, staged.pitch}};
  }
};

}  // namespace weft::detail
