// A tensor that an epilogue has beside the accumulators, and the steps in which an epilogue uses one.
#pragma once

#include <cstdint>
#include <type_traits>

#include <weft/core/interface/groups.hpp>
#include <weft/core/interface/status.hpp>
#include <weft/epilogue/fusion/tensor_access.hpp>

namespace weft::detail {

// A column map says which of a tensor's columns goes with one of C's: (column - first) % period / block, where a period
// of 0 is none. Both are powers of two. Only a map that `covers_all` has a column for each of C's.
struct SameColumns {
  static constexpr int block = 1;
  static constexpr int period = 0;
  static constexpr bool covers_all = true;
  static constexpr std::int64_t first = 0;

  static Status check(const char* name, std::int64_t cols, std::int64_t n, const char* whose) {
    return cols == n ? Status{} : invalid_argument(name, " has ", cols, " columns, but ", whose, " has ", n);
  }
};

struct TensorTraits {
  bool written = false;
  bool reduces = false;    // It needs a workspace, and a kernel that follows the GEMM.
  bool sums_rows = false;  // in an order that depends on the kernel
  bool staged = false;     // It has of_row in place of open, and reaches a function through StagedRows.
  int alignment = 0;       // in bytes, beyond the element's own
};

struct NoState {};

// For each subtile, an epilogue makes a state with start, gives its function what open returns, and then calls close.
// This one is only read. Other kinds derive from it, and hide the members that differ.
//
// It is indexed as C is. A stride is Constant<0> where all of C's rows, or columns, share a value.
template <class T, class RowStride, class ColumnStride, class ColumnMap = SameColumns>
struct ExtraTensor {
  static_assert(sizeof(T) <= 4 || std::is_same_v<T, double>,
                "an epilogue's tensor has doubles, or elements of at most 4 bytes");
  using Value = T;
  using Number = std::conditional_t<std::is_integral_v<T>, T, RealOf<T>>;  // what a functor gets
  using Columns = ColumnMap;
  static constexpr bool by_row = !std::is_same_v<RowStride, Constant<0>>;
  static constexpr bool by_column = !std::is_same_v<ColumnStride, Constant<0>>;
  static constexpr bool row_major = !std::is_same_v<RowStride, Constant<1>>;
  static constexpr bool mapped = !std::is_same_v<ColumnMap, SameColumns>;
  static constexpr TensorTraits traits{};

  const T* data;
  std::int64_t rows;
  std::int64_t cols;
  RowStride row_stride;
  ColumnStride column_stride;
  ColumnMap columns{};
  bool batched = false;
  std::int64_t batches = 1;
  std::int64_t batch_stride = 0;

  template <class At>
  WEFT_DEVICE static NoState start(const At&) {
    return {};
  }
  template <class At>
  WEFT_DEVICE TensorReader<ExtraTensor, At> open(const At& at, NoState&) const {
    return {{}, {*this, at}};
  }
  template <class At>
  WEFT_DEVICE static void close(const At&, NoState&) {}

  // The block's threads ask for one element in each 32 bytes of a tile, of which C has `extent`.
  template <int Rows, int Width, int Threads>
  WEFT_DEVICE void prefetch(const PositionInC& corner, SubtileOffset extent) const {
    constexpr int sector = 32 / bytes_of<T>;
    constexpr int width = ceil_div(Columns::period > 0 ? Columns::period : Width, Columns::block);
    constexpr int row_step = !by_row ? Rows : row_major ? 1 : sector;
    constexpr int column_step = !by_column ? width : row_major ? sector : 1;
    constexpr int across = ceil_div(width, column_step);
    const std::int64_t left = Columns::period > 0 ? 0 : column_of(corner.column);
    const T* origin = at(corner.member, corner.row, left);
    const int least = Columns::covers_all ? 0 : near(-left);
    const int end = Columns::covers_all ? ahead(cols - left) : near(cols - left);
    WEFT_NO_UNROLL
    for (int i = fresh_thread_index(); i < ceil_div(Rows, row_step) * across; i += Threads) {
      const int row = divide(i, Constant<across>{}).quotient * row_step;
      const int column = divide(i, Constant<across>{}).remainder * column_step;
      prefetch_near(origin, offset(row, column),
                    both(!by_row || row < extent.row, !by_column || both(column >= least, column < end)));
    }
  }

  WEFT_HOST_DEVICE constexpr std::int64_t offset(std::int64_t row, std::int64_t column) const {
    return row * row_stride + column * column_stride;
  }

  WEFT_DEVICE const T* at(const Member& member, std::int64_t row, std::int64_t column) const {
    return data + member.index * batch_stride + offset(member.first_row + row, column);
  }

  WEFT_DEVICE std::int64_t column_of(std::int64_t column) const { return folded(column) - columns.first; }

  // The map without its start. It is additive over numbers that have no bit in common.
  template <class Index>
  WEFT_HOST_DEVICE static constexpr Index folded(Index column) {
    return divide(column & (Columns::period - 1), Constant<Columns::block>{}).quotient;
  }
};

// From the views that callers give to the tensors.
template <class View>
struct TensorOf {
  static_assert(
      requires { View::traits.written; },
      "an epilogue's tensor comes from per_row, per_column, scalar, row_major or col_major, or from one of the "
      "functions in <weft/epilogues.hpp>");
  static View from(const View& tensor) { return tensor; }

  template <class Map>
  static auto from(const View& vector, Map map) {
    using Value = typename View::Value;
    static_assert(std::is_same_v<View, ExtraTensor<Value, Constant<0>, Constant<1>>>,
                  "only a matrix, or the tensor of per_column, can be narrower than C");
    return ExtraTensor<Value, Constant<0>, Constant<1>, Map>{vector.data, 1, vector.cols, {}, {}, map};
  }
};

template <class View>
auto extra_of(const View& view) {
  return TensorOf<View>::from(view);
}

template <class T, Layout Order>
struct TensorOf<Matrix<T, Order>> {
  template <class Map = SameColumns>
  static auto from(const Matrix<T, Order>& matrix, Map map = {}) {
    using Value = std::remove_const_t<T>;
    const auto [data, rows, cols, leading] = matrix;
    if constexpr (Order == Layout::row_major) {
      return ExtraTensor<Value, std::int64_t, Constant<1>, Map>{data, rows, cols, stride_of(matrix), {}, map};
    } else {
      return ExtraTensor<Value, Constant<1>, std::int64_t, Map>{data, rows, cols, {}, stride_of(matrix), map};
    }
  }
};

template <class View>
struct TensorOf<Batch<View>> {
  static_assert(!is_batch<View>, "a batch is made of single tensors");

  static auto from(const Batch<View>& batch, auto... map) {
    auto extra = TensorOf<View>::from(batch.first, map...);
    extra.batched = true;
    extra.batches = batch.count;
    extra.batch_stride = stride_of(batch);
    return extra;
  }
};

}  // namespace weft::detail

namespace weft {

// These three, a matrix of C's extents, and a batch of any of them are tensors. They lie in device memory.
template <class T>
auto per_row(const T* data, std::int64_t rows) {
  using Value = detail::Element<T>;
  return detail::ExtraTensor<Value, Constant<1>, Constant<0>>{reinterpret_cast<const Value*>(data), rows, 1};
}

template <class T>
auto per_column(const T* data, std::int64_t cols) {
  using Value = detail::Element<T>;
  return detail::ExtraTensor<Value, Constant<0>, Constant<1>>{reinterpret_cast<const Value*>(data), 1, cols};
}

template <class T>
auto scalar(const T* data) {
  using Value = detail::Element<T>;
  return detail::ExtraTensor<Value, Constant<0>, Constant<0>>{reinterpret_cast<const Value*>(data), 1, 1};
}

// Vectors, or results of reductions, that follow one another.
template <class Tensor>
  requires requires { Tensor::traits.written; } && (!Tensor::by_row || !Tensor::by_column)
Batch<Tensor> batched(const Tensor& first, std::int64_t count) {
  // Unsigned, so that extents which gemm will refuse cannot overflow here.
  const auto size = static_cast<std::uint64_t>(first.rows) * static_cast<std::uint64_t>(first.cols);
  return {first, count, static_cast<std::int64_t>(size)};
}

}  // namespace weft
