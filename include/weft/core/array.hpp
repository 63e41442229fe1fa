// An array and a tuple that device code can use.
#pragma once

#include <utility>

#include <weft/core/integers.hpp>
#include <weft/core/qualifiers.hpp>

namespace weft {

template <class T, int Size>
struct Array {
  static constexpr int size = Size;

  T items[Size > 0 ? Size : 1];

  WEFT_HOST_DEVICE constexpr T& operator[](int i) { return items[i]; }
  WEFT_HOST_DEVICE constexpr const T& operator[](int i) const { return items[i]; }

  friend bool operator==(const Array&, const Array&) = default;
};

namespace detail {

template <int... I>
using Indices = std::integer_sequence<int, I...>;

template <int Count>
using IndicesBelow = std::make_integer_sequence<int, Count>;

// Each<T, I>... is as many Ts as there are Is.
template <class T, int>
using Each = T;

template <int I, class T>
struct TupleItem {
  T value;
};

// A constant takes no room, so copying a descriptor copies only what is known at run time.
template <int I, int N>
struct TupleItem<I, Constant<N>> {
  TupleItem() = default;
  WEFT_HOST_DEVICE constexpr TupleItem(Constant<N>) {}
};

template <class Sequence, class... Ts>
struct TupleItems;

template <int... I, class... Ts>
struct TupleItems<Indices<I...>, Ts...> : TupleItem<I, Ts>... {};

template <class... Ts>
using Tuple = TupleItems<IndicesBelow<sizeof...(Ts)>, Ts...>;

template <int I, class T>
WEFT_HOST_DEVICE constexpr T get(const TupleItem<I, T>& item) {
  return item.value;
}

template <int I, int N>
WEFT_HOST_DEVICE constexpr Constant<N> get(const TupleItem<I, Constant<N>>&) {
  return {};
}

}  // namespace detail

// The lengths or the strides of several dimensions, each a constant or a run-time value.
template <class... Ts>
WEFT_HOST_DEVICE constexpr detail::Tuple<Ts...> tuple(Ts... values) {
  return {{values}...};
}

}  // namespace weft
