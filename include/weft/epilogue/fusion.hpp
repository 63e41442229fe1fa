// How a call says what to do with each element of C before it is stored.
//
// A functor gets alpha * a * b + beta * c as a float, or as an int32 if C is, and then one value of each tensor: a
// float, unless the tensor holds integers. It runs once for each element, after any reduction over K. It may also run
// for places beyond C's edges, and then its result is dropped.
#pragma once

#include <cstdint>
#include <type_traits>

#include <weft/core/groups.hpp>
#include <weft/epilogue/extra_tensor.hpp>

namespace weft {

// These three, a matrix of C's extents, and a batch of any of them are the tensors. They lie in device memory.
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

namespace detail {

template <class T, class RowStride, class ColumnStride>
auto extra_of(const ExtraTensor<T, RowStride, ColumnStride>& tensor) {
  return tensor;
}

template <class T, Layout Order>
auto extra_of(const Matrix<T, Order>& matrix) {
  using Value = std::remove_const_t<T>;
  if constexpr (Order == Layout::row_major) {
    return ExtraTensor<Value, std::int64_t, Constant<1>>{matrix.data, matrix.rows, matrix.cols, stride_of(matrix)};
  } else {
    return ExtraTensor<Value, Constant<1>, std::int64_t>{matrix.data, matrix.rows, matrix.cols, {}, stride_of(matrix)};
  }
}

template <class View>
auto extra_of(const Batch<View>& batch) {
  static_assert(!is_batch<View>, "a batch is made of single tensors");
  auto extra = extra_of(batch.first);
  extra.batched = true;
  extra.batches = batch.count;
  extra.batch_stride = stride_of(batch);
  return extra;
}

// Every epilogue comes to this.
template <class Function, class... Extras>
struct Fused {
  Function function;
  Tuple<Extras...> extras;
};

// gate(x, y), where x and y are the results of `Before` for the two halves of B.
template <class Gate, class Before>
struct Gated : Before {
  Gate gate;
};

template <class Fusion>
inline constexpr bool is_gated = false;
template <class Gate, class Before>
inline constexpr bool is_gated<Gated<Gate, Before>> = true;

template <class Fusion>
inline constexpr bool has_tensors = !std::is_same_v<decltype(Fusion::extras), Tuple<>>;

template <class Function>
auto as_fused(const Function& function) {
  if constexpr (requires { function.extras, function.function; }) {
    return function;
  } else {
    return Fused<Function>{function, {}};
  }
}

// The first functor takes the values Early, and the second the values Late.
template <class First, class Second, class Early, class Late>
struct Chained;

template <class First, class Second, int... Early, int... Late>
struct Chained<First, Second, Indices<Early...>, Indices<Late...>> {
  First first;
  Second second;

  template <class Number, class... Values>
  WEFT_DEVICE auto operator()(Number x, Values... values) const {
    [[maybe_unused]] const auto all = tuple(values...);
    return second(first(x, get<Early>(all)...), get<int{sizeof...(Early)} + Late>(all)...);
  }
};

template <class F, class G, int... I, int... J, class... Xs, class... Ys>
auto join(const F& f, const TupleItems<Indices<I...>, Xs...>& xs, const G& g,
          const TupleItems<Indices<J...>, Ys...>& ys) {
  return Fused<Chained<F, G, Indices<I...>, Indices<J...>>, Xs..., Ys...>{{f, g}, tuple(get<I>(xs)..., get<J>(ys)...)};
}

}  // namespace detail

// c = function(x, one value of each tensor)
template <class Function, class... Tensors>
auto fuse(const Function& function, const Tensors&... tensors) {
  return detail::Fused<Function, decltype(detail::extra_of(tensors))...>{function, tuple(detail::extra_of(tensors)...)};
}

// Each epilogue gets the result of the one before it, unrounded.
template <class First, class... Others>
auto chain(const First& first, const Others&... others) {
  const auto head = detail::as_fused(first);
  static_assert(!detail::is_gated<First>, "a gated epilogue cannot be chained: give gated() what comes before it");
  if constexpr (sizeof...(Others) == 0) {
    return head;
  } else {
    const auto tail = chain(others...);
    return detail::join(head.function, head.extras, tail.function, tail.extras);
  }
}

// For a B whose left half is the gate and whose right half is "up". C has half as many columns as B, and is
// gate(x, y) of the two halves' products. Each has first gone through `before`, whose tensors have B's columns.
template <class Gate, class Before = Identity>
auto gated(const Gate& gate, const Before& before = {}) {
  return detail::Gated<Gate, decltype(chain(before))>{chain(before), gate};
}

}  // namespace weft
