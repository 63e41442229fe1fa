// A tensor that an epilogue reads beside the accumulators, and how a warp loads its values for a subtile of C.
#pragma once

#include <cstdint>
#include <type_traits>

#include <weft/core/descriptor.hpp>
#include <weft/schedule/work.hpp>
#include <weft/thread/fragment.hpp>

namespace weft::detail {

// Indexed as C is. A stride is Constant<0> where all of C's rows, or columns, share a value.
template <class T, class RowStride, class ColumnStride>
struct ExtraTensor {
  static_assert(sizeof(T) <= 4, "an epilogue's tensor has elements of at most 4 bytes");
  using Value = T;
  using Number = std::conditional_t<std::is_integral_v<T>, T, float>;  // what a functor gets
  static constexpr bool by_row = !std::is_same_v<RowStride, Constant<0>>;
  static constexpr bool by_column = !std::is_same_v<ColumnStride, Constant<0>>;
  static constexpr bool row_major = !std::is_same_v<RowStride, Constant<1>>;

  const T* data;
  std::int64_t rows;
  std::int64_t cols;
  RowStride row_stride;
  ColumnStride column_stride;
  bool batched = false;
  std::int64_t batches = 1;
  std::int64_t batch_stride = 0;
};

// An element of C, in one product of a batch or in one group.
struct PositionInC {
  Member member;
  std::int64_t row;
  std::int64_t column;
};

// An extra tensor from a position on. Elements that are near that position are addressed and guarded in 32 bits.
template <class Extra>
class ExtraFrom {
 public:
  WEFT_DEVICE ExtraFrom(const Extra& extra, const PositionInC& position)
      : extra_(extra),
        origin_(extra.data + position.member.index * extra.batch_stride +
                offset(position.member.first_row + position.row, position.column)),
        rows_(near((position.member.rows > 0 ? position.member.rows : extra.rows) - position.row)),
        columns_(near(extra.cols - position.column)) {}

  WEFT_DEVICE typename Extra::Number load(int row, int column) const {
    using Value = typename Extra::Value;
    const Fragment<Value, 1> element{load_global<bytes_of<Value>>(origin_, offset(row, column), has(row, column))};
    return values_of<typename Extra::Number>(element)[0];
  }

  // The block's threads ask for one element in each 32 bytes of a tile.
  template <int Rows, int Columns, int Threads>
  WEFT_DEVICE void prefetch() const {
    constexpr int sector = 32 / bytes_of<typename Extra::Value>;
    constexpr int row_step = !Extra::by_row ? Rows : Extra::row_major ? 1 : sector;
    constexpr int column_step = !Extra::by_column ? Columns : Extra::row_major ? sector : 1;
    constexpr int across = ceil_div(Columns, column_step);
    WEFT_NO_UNROLL
    for (int i = fresh_thread_index(); i < ceil_div(Rows, row_step) * across; i += Threads) {
      const int row = divide(i, Constant<across>{}).quotient * row_step;
      const int column = divide(i, Constant<across>{}).remainder * column_step;
      prefetch_near(origin_, offset(row, column), has(row, column));
    }
  }

 private:
  WEFT_DEVICE static int near(std::int64_t distance) { return static_cast<int>(min<std::int64_t>(distance, 1 << 16)); }

  WEFT_DEVICE std::int64_t offset(std::int64_t row, std::int64_t column) const {
    return row * extra_.row_stride + column * extra_.column_stride;
  }

  WEFT_DEVICE bool has(int row, int column) const {
    return both(!Extra::by_row || row < rows_, !Extra::by_column || column < columns_);
  }

  const Extra& extra_;
  const typename Extra::Value* origin_;
  int rows_;
  int columns_;
};

// Where in C a lane's accumulators of a subtile lie. A subtile is Atom::rows x Width, and is transposed if B is the
// left operand.
template <class Atom, int Width, bool Swapped>
class SubtileElements {
 public:
  static constexpr int size = Atom::rows * Width / warp_size;

  // Of this lane's first accumulator in the subtile at (down, across).
  WEFT_DEVICE static PositionInC first(const Member& member, std::int64_t down, std::int64_t across) {
    const Offset own = offset_of(fresh_lane_index(), 0);
    const std::int64_t top = down * Atom::rows;
    const std::int64_t left = across * Width;
    return {member, (Swapped ? left : top) + own.row, (Swapped ? top : left) + own.column};
  }

  // One value for each accumulator. Accumulators that share a value share its load.
  template <class Extra>
  WEFT_DEVICE static Array<typename Extra::Number, size> load(const Extra& extra, const PositionInC& first) {
    constexpr Array<Offset, size> offsets = distances(Extra::by_row, Extra::by_column);
    const ExtraFrom<Extra> from(extra, first);
    Array<typename Extra::Number, size> values;
    WEFT_UNROLL
    for (int i = 0; i < size; ++i) {
      values[i] = offsets[i].twin < i ? values[offsets[i].twin] : from.load(offsets[i].row, offsets[i].column);
    }
    return values;
  }

 private:
  struct Offset {
    int row = 0;
    int column = 0;
    int twin = 0;  // the first accumulator with the same offset
  };

  WEFT_HOST_DEVICE static constexpr Offset offset_of(int lane, int value) {
    const auto subtile = Atom::template accumulator<Width>(dense<int>(Constant<Atom::rows>{}, Constant<Width>{}));
    const auto [down, across] = divide(subtile.offset({0, 0, lane, value}), Constant<Width>{});
    return Swapped ? Offset{across, down} : Offset{down, across};
  }

  // From a lane's first accumulator. They are the same in every lane.
  WEFT_HOST_DEVICE static constexpr Array<Offset, size> distances(bool by_row, bool by_column) {
    Array<Offset, size> offsets{};
    for (int i = 0; i < size; ++i) {
      const Offset whole = offset_of(0, i);
      Offset& own = offsets[i] = {by_row ? whole.row : 0, by_column ? whole.column : 0};
      while (offsets[own.twin].row != own.row || offsets[own.twin].column != own.column) ++own.twin;
    }
    return offsets;
  }
};

}  // namespace weft::detail
