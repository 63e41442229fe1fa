// The part of a reduction that one warp does: it combines the valid elements of one subtile.
#pragma once

#include <type_traits>

#include <weft/epilogue/fusion/subtile_at.hpp>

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
      scatter<1, Axis::size>(Axis::first(), true, operation, [&](int index, Number value, bool leads) {
        write(index, value, both(leads, ByRow ? at.valid(index, 0) : at.valid(0, index)));
      });
    }
  }

 private:
  // Combines the lanes that share their slots, from Bit on. While two have several, each keeps half of them, which
  // halves the shuffles of the next step.
  template <int Bit, int Slots, class Operation, class Write>
  WEFT_DEVICE void scatter(int first, bool leads, const Operation& operation, const Write& write) {
    auto& own = values.values;
    const bool upper = (lane_index() & Bit) != 0;
    if constexpr (Bit == warp_size) {
      WEFT_UNROLL
      for (int slot = 0; slot < Slots; ++slot) write(first + Axis::distance(slot), own[slot], leads);
    } else if constexpr ((Axis::lane_bits & Bit) != 0) {
      scatter<2 * Bit, Slots>(first, leads, operation, write);
    } else if constexpr (Slots == 1) {
      own[0] = operation(own[0], shuffle_xor(own[0], Bit));
      scatter<2 * Bit, 1>(first, both(leads, !upper), operation, write);
    } else {
      constexpr int half = Slots / 2;
      WEFT_UNROLL
      for (int slot = 0; slot < half; ++slot) {
        transpose_with_lane<Bit>(own[slot], own[half + slot]);
        own[slot] = operation(own[slot], own[half + slot]);
      }
      scatter<2 * Bit, half>(first + (upper ? Axis::distance(half) : 0), leads, operation, write);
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
