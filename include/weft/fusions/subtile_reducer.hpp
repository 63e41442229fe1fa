// The part of a reduction that one warp does: it combines the valid elements of one subtile.
#pragma once

#include <type_traits>

#include <weft/epilogue/subtile_at.hpp>

namespace weft::detail {

// One value for each of the subtile's rows, for each of its columns, or for all of it. Until `total`, a lane combines
// only its own elements.
template <class Number, class At, bool ByRow, bool ByColumn>
struct SubtilePartials {
  using Layout = typename At::Layout;
  using Axis = std::conditional_t<ByColumn, typename Layout::ColumnAxis, typename Layout::RowAxis>;
  static constexpr bool single = !ByRow && !ByColumn;

  RegisterVector<Number, Axis> values;

  template <class Operation>
  WEFT_DEVICE void add(const RegisterTile<Number, Layout>& tile, const Operation& operation) {
    WEFT_UNROLL
    for (int i = 0; i < Layout::values; ++i) {
      Number& value = values.values[Axis::slot(0, i)];
      value = operation(value, tile[0][i]);
    }
  }

  // Calls write(row or column of the subtile, its total, wanted). One lane is `wanted` for each total that C has a part
  // in.
  template <class Operation, class Write>
  WEFT_DEVICE void total(const At& at, const Operation& operation, const Write& write) {
    if constexpr (single) {
      Number all = values.values[0];
      WEFT_UNROLL
      for (int slot = 1; slot < Axis::size; ++slot) all = operation(all, values.values[slot]);
      WEFT_UNROLL
      for (int bit = 1; bit < warp_size; bit *= 2) all = operation(all, shuffle_xor(all, bit));
      write(0, all, both(lane_index() == 0, at.valid(0, 0)));
    } else {
      combine_lanes(values, operation);
      const bool leads = (lane_index() & ~Axis::lane_bits) == 0;
      values.visit([&](int index, Number value) {
        write(index, value, both(leads, ByRow ? at.valid(index, 0) : at.valid(0, index)));
      });
    }
  }
};

// What an epilogue's function gets for a reduction. It may call reduce any number of times.
template <class Partials, class At, class Operation, class Number>
struct SubtileReducer {
  Partials& partials;
  const At& at;
  const Operation& operation;
  Number identity;

  template <class T>
  WEFT_DEVICE void reduce(const RegisterTile<T, typename At::Layout>& tile) const {
    static_assert(std::is_integral_v<T> || !std::is_integral_v<Number>, "a reduction to int32 must be given integers");
    partials.add(at.mask(tile.template convert<Number>(), identity), operation);
  }
};

}  // namespace weft::detail
