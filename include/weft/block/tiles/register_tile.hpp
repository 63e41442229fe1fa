// A tile in the registers of some warps, laid out as an MMA's accumulator is.
#pragma once

#include <cstdint>
#include <type_traits>

#include <weft/block/tiles/register_vector.hpp>

namespace weft {
namespace detail {

// Whether a layout is that of a tile which an epilogue's function gets.
template <class Layout>
inline constexpr bool is_subtile = false;

// These do not depend on a layout, so a mistake gives one error, and not one for each kernel.
template <bool Combines>
WEFT_HOST_DEVICE constexpr bool check_operand() {
  static_assert(Combines,
                "a tile combines with a tile of its own layout, a vector or a number. An epilogue's tensor gives its "
                "tile by load()");
  return true;
}

template <bool Whole>
WEFT_HOST_DEVICE constexpr bool check_whole() {
  static_assert(Whole,
                "an epilogue's tile has only a part of C's rows and columns: use at.reduce_blocks, row_reduction or "
                "column_reduction");
  return true;
}

}  // namespace detail

// Name one as Mma::Accumulator or Mma::Tile<T>. All the warps of the Mma make each call, and each thread works on its
// own elements.
template <class T, class Arrangement>
struct RegisterTile {
  using Value = T;
  using Layout = Arrangement;
  using RowAxis = typename Layout::RowAxis;
  using ColumnAxis = typename Layout::ColumnAxis;

  using PerRow = RegisterVector<T, RowAxis>;
  using PerColumn = RegisterVector<T, ColumnAxis>;
  using RowScratch = detail::ReductionScratch<T, RowAxis, ColumnAxis>;
  using ColumnScratch = detail::ReductionScratch<T, ColumnAxis, RowAxis>;

  static constexpr int rows = Layout::rows;
  static constexpr int columns = Layout::columns;

  Array<T, Layout::values> subtiles[Layout::repeats];

  WEFT_HOST_DEVICE constexpr auto& operator[](int repeat) { return subtiles[repeat]; }
  WEFT_HOST_DEVICE constexpr const auto& operator[](int repeat) const { return subtiles[repeat]; }

  WEFT_DEVICE static RegisterTile filled(T value) {
    RegisterTile result;
    for_each([&](int repeat, int i) { result.subtiles[repeat].items[i] = value; });
    return result;
  }

  // For map, whose function then gets each element's column.
  WEFT_DEVICE static RegisterVector<int, ColumnAxis> column_numbers() {
    RegisterVector<int, ColumnAxis> numbers{};
    numbers.visit([](int column, int& number) { number = column; });
    return numbers;
  }

  // Calls function(row, column, element) for each of this thread's elements. It may take the element by reference.
  template <class Function>
  WEFT_DEVICE void visit(const Function& function) {
    const int row = RowAxis::first();
    const int column = ColumnAxis::first();
    for_each([&](int repeat, int i) {
      function(row + RowAxis::distance(RowAxis::slot(repeat, i)),
               column + ColumnAxis::distance(ColumnAxis::slot(repeat, i)), subtiles[repeat].items[i]);
    });
  }

  // The tile of function(element, the others' elements...). Another may be a tile of this layout, a vector, which is
  // broadcast along its rows or columns, or a number.
  template <class Function, class... Others>
  WEFT_DEVICE auto map(const Function& function, const Others&... others) const {
    RegisterTile<decltype(function(subtiles[0][0], element(others, 0, 0)...)), Layout> result;
    for_each([&](int repeat, int i) {
      result.subtiles[repeat].items[i] = function(subtiles[repeat].items[i], element(others, repeat, i)...);
    });
    return result;
  }

  template <class U>
  WEFT_DEVICE RegisterTile<U, Layout> convert() const {
    return map([](T value) { return static_cast<U>(value); });
  }

  // Combines the elements of each row. The operation must commute, and the order is the same in every run.
  template <class Operation>
  WEFT_DEVICE PerRow reduce_rows(const Operation& operation) const {
    static_assert(ColumnAxis::warps == 1, "several warps share each row: pass a RowScratch and a NamedBarrier too");
    return reduce_in_warp<RowAxis>(operation);
  }

  template <class Operation>
  WEFT_DEVICE PerColumn reduce_columns(const Operation& operation) const {
    static_assert(RowAxis::warps == 1, "several warps share each column: pass a ColumnScratch and a NamedBarrier too");
    return reduce_in_warp<ColumnAxis>(operation);
  }

  // The same through shared memory, with a barrier for all of the tile's warps.
  template <class Operation>
  WEFT_DEVICE PerRow reduce_rows(const Operation& operation, RowScratch& scratch, const NamedBarrier& barrier) const {
    PerRow result = reduce_in_warp<RowAxis>(operation);
    detail::combine_warps<ColumnAxis>(result, operation, scratch, barrier);
    return result;
  }

  template <class Operation>
  WEFT_DEVICE PerColumn reduce_columns(const Operation& operation, ColumnScratch& scratch,
                                       const NamedBarrier& barrier) const {
    PerColumn result = reduce_in_warp<ColumnAxis>(operation);
    detail::combine_warps<RowAxis>(result, operation, scratch, barrier);
    return result;
  }

 private:
  template <class Function>
  WEFT_DEVICE static void for_each(const Function& function) {
    WEFT_UNROLL
    for (int repeat = 0; repeat < Layout::repeats; ++repeat) {
      WEFT_UNROLL
      for (int i = 0; i < Layout::values; ++i) function(repeat, i);
    }
  }

  template <class U>
  WEFT_DEVICE static U element(const RegisterTile<U, Layout>& tile, int repeat, int i) {
    return tile.subtiles[repeat].items[i];
  }

  template <class U>
    requires std::is_arithmetic_v<U>
  WEFT_DEVICE static U element(U number, int /*repeat*/, int /*i*/) {
    return number;
  }

  template <class U, class Axis>
  WEFT_DEVICE static U element(const RegisterVector<U, Axis>& vector, int repeat, int i) {
    static_assert(std::is_same_v<Axis, RowAxis> || std::is_same_v<Axis, ColumnAxis>,
                  "the vector is from a tile whose rows or columns fall on the warps in another way");
    return vector.values.items[Axis::slot(repeat, i)];
  }

  // With int arguments, the others match better.
  template <class Other>
  WEFT_DEVICE static T element(const Other&, std::int64_t /*repeat*/, std::int64_t /*i*/) {
    static_assert(detail::check_operand<sizeof(Other) == 0>());
    return {};
  }

  template <class Axis, class Operation>
  WEFT_DEVICE RegisterVector<T, Axis> reduce_in_warp(const Operation& operation) const {
    static_assert(detail::check_whole<!detail::is_subtile<Layout>>());
    static_assert(sizeof(T) == 4, "reduce a tile of float or of int32");
    using Across = std::conditional_t<std::is_same_v<Axis, RowAxis>, ColumnAxis, RowAxis>;
    RegisterVector<T, Axis> result{};
    for_each([&](int repeat, int i) {
      T& partial = result.values.items[Axis::slot(repeat, i)];
      const T value = subtiles[repeat].items[i];
      partial = Across::slot(repeat, i) == 0 ? value : operation(partial, value);
    });
    detail::combine_lanes(result, operation);
    return result;
  }
};

}  // namespace weft
