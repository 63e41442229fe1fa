// Where a lane's elements of a subtile lie in one of an epilogue's tensors, and how it loads them.
#pragma once

#include <cstdint>

#include <weft/epilogue/fusion/subtile_at.hpp>

namespace weft::detail {

// One of a lane's values, seen from its first.
struct TensorStep {
  SubtileOffset in_subtile;
  SubtileOffset in_tensor;
  int twin;  // the first value that has the same element of the tensor
};

template <class Extra, class At>
class TensorAccess {
 public:
  using Layout = typename At::Layout;
  using Value = typename Extra::Value;

  WEFT_DEVICE TensorAccess(const Extra& extra, const At& at)
      : extra_(extra), at_(at), left_(extra.column_of(at.corner.column)) {}

  WEFT_HOST_DEVICE static constexpr Array<TensorStep, Layout::values> steps() {
    const auto offsets = Layout::offsets();
    int shared_bits = 0;
    for (int bit = 1; bit < Layout::values; bit *= 2) {
      const SubtileOffset step = in_tensor(offsets[bit]);
      shared_bits |= step.row == 0 && step.column == 0 ? bit : 0;
    }
    Array<TensorStep, Layout::values> all{};
    for (int i = 0; i < Layout::values; ++i) all[i] = {offsets[i], in_tensor(offsets[i]), i & ~shared_bits};
    return all;
  }

  // So many steps along the tensor's contiguous dimension.
  WEFT_HOST_DEVICE static constexpr SubtileOffset along(int count) {
    return Extra::row_major ? SubtileOffset{0, count} : SubtileOffset{count, 0};
  }

  // How many of a lane's values at a time are neighbours in a matrix.
  WEFT_HOST_DEVICE static constexpr int run() {
    if (!Extra::by_row || !Extra::by_column || Extra::Columns::block > 1 || At::column_step > 1) return 1;
    int count = 1;
    while (count * bytes_of<Value> < 16 && count != Extra::Columns::period &&
           Layout::value_bit(along(count)) == count) {
      count *= 2;
    }
    return count;
  }

  // Whether the tensor has the whole subtile, in vectors of so many bytes. All lanes get the same answer.
  WEFT_DEVICE bool takes_vectors(int bytes) const {
    const std::int64_t leading = Extra::row_major ? extra_.offset(1, 0) : extra_.offset(0, 1);
    const auto places =
        reinterpret_cast<std::uintptr_t>(origin({})) | static_cast<std::uintptr_t>(leading) * sizeof(Value);
    return at_.all_valid() && covers(0) && covers(Layout::columns - 1) && places % static_cast<unsigned>(bytes) == 0;
  }

  WEFT_DEVICE const Value* origin(SubtileOffset in_subtile) const {
    const SubtileOffset step = in_tensor(in_subtile);
    return extra_.at(at_.corner.member, at_.corner.row + step.row, left_ + step.column);
  }

  WEFT_DEVICE SubtileOffset own() const { return at_.own; }
  WEFT_DEVICE std::int64_t own_column() const { return at_.column(at_.own.column); }
  WEFT_DEVICE std::int64_t offset(const TensorStep& step) const {
    return extra_.offset(step.in_tensor.row, step.in_tensor.column);
  }

  // Whether both C and the tensor have this value's element.
  WEFT_DEVICE bool has(const TensorStep& step) const {
    return both(!Extra::by_row || step.in_subtile.row < at_.rows - at_.own.row,
                !Extra::by_column || both(step.in_subtile.column < at_.columns - at_.own.column,
                                          covers(at_.own.column + step.in_subtile.column)));
  }

 private:
  WEFT_HOST_DEVICE static constexpr SubtileOffset in_tensor(SubtileOffset offset) {
    return {Extra::by_row ? offset.row : 0, Extra::by_column ? Extra::folded(offset.column * At::column_step) : 0};
  }

  WEFT_DEVICE bool covers([[maybe_unused]] int column) const {
    if constexpr (Extra::Columns::covers_all) {
      return true;
    } else {
      return both(column >= near(-left_), column < near(extra_.cols - left_));
    }
  }

  const Extra& extra_;
  const At& at_;
  std::int64_t left_;  // the tensor's column at the subtile's corner
};

template <bool Written>
WEFT_HOST_DEVICE constexpr bool check_written() {
  static_assert(Written, "this tensor is only read: to store to a matrix, give on_tiles output(matrix)");
  return true;
}

// Its store is there only to say what is wrong.
struct OnlyRead {
  template <class Any>
  WEFT_DEVICE static void store(const Any&) {
    static_assert(check_written<sizeof(Any) == 0>());
  }
};

// What an epilogue's function gets for a tensor that is staged.
template <class Layout>
struct StagedReader : OnlyRead {
  const float* own;  // the value of this lane's first row

  WEFT_DEVICE RegisterTile<float, Layout> load() const {
    using Axis = typename Layout::RowAxis;
    RegisterVector<float, Axis> by_row;
    WEFT_UNROLL
    for (int i = 0; i < Axis::size; ++i) by_row.values[i] = bit_cast<float>(load_shared<4>(own + Axis::distance(i))[0]);
    return RegisterTile<float, Layout>{}.map([](float, float value) { return value; }, by_row);
  }
};

// What an epilogue's function gets for any other tensor that is read.
template <class Extra, class At>
struct TensorReader : OnlyRead {
  using Access = TensorAccess<Extra, At>;
  using Value = typename Extra::Value;
  using Number = typename Extra::Number;
  using Tile = RegisterTile<Number, typename At::Layout>;

  Access access;

  // Elements that share a value share its load.
  WEFT_DEVICE Tile load() const {
    constexpr auto steps = Access::steps();
    constexpr int run = Access::run();
    const Value* origin = access.origin(access.own());
    Tile tile;
    if constexpr (run > 1) {
      if (access.takes_vectors(run * bytes_of<Value>)) {
        WEFT_UNROLL
        for (int i = 0; i < steps.size; i += run) {
          const auto loaded =
              steps[i].twin < i ? Array<Number, run>{} : vector<run>(origin, access.offset(steps[i]), true);
          WEFT_UNROLL
          for (int j = 0; j < run; ++j) tile[0][i + j] = steps[i].twin < i ? tile[0][steps[i].twin + j] : loaded[j];
        }
        return tile;
      }
    }
    WEFT_UNROLL
    for (int i = 0; i < steps.size; ++i) {
      tile[0][i] = steps[i].twin < i ? tile[0][steps[i].twin]
                                     : vector<1>(origin, access.offset(steps[i]), access.has(steps[i]))[0];
    }
    return tile;
  }

 private:
  template <int Count>
  WEFT_DEVICE static Array<Number, Count> vector(const Value* origin, std::int64_t offset, bool valid) {
    return values_of<Number>(Fragment<Value, Count>{load_global<Count * bytes_of<Value>>(origin, offset, valid)});
  }
};

}  // namespace weft::detail
