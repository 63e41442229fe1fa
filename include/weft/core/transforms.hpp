// The transforms that descriptors are made of. Each maps an index of its upper dimensions to one of the lower
// dimensions that it was applied to, and offers:
//   lengths()        the upper lengths
//   lower(upper...)  the lower index
//   linear           whether lower(a + b) is lower(a) + lower(b)
//   same_everywhere(step...)  whether the step moves the lower index by the same amount wherever it starts
//   guards, valid()  whether some upper indices stand for no element, and which
//   run(dim, below)  the run of an upper dimension, given that of the last lower one (see descriptor.hpp)
#pragma once

#include <type_traits>

#include <weft/core/array.hpp>
#include <weft/core/integers.hpp>

namespace weft {

// As unmerge's first length: as many as it takes to cover the dimension.
struct Rest {};

namespace detail {

template <int LowerRank, int UpperRank, bool Linear, bool Guards = false>
struct TransformTraits {
  static constexpr int lower_rank = LowerRank;
  static constexpr int upper_rank = UpperRank;
  static constexpr bool linear = Linear;
  static constexpr bool guards = Guards;

  template <class... Index>
  WEFT_HOST_DEVICE static constexpr bool same_everywhere(Index...) {
    return LowerRank == 1;
  }
};

template <class Length, class Before, class After>
struct Pad : TransformTraits<1, 1, std::is_same_v<Before, Constant<0>>, true> {
  Length length;
  Before before;
  After after;

  WEFT_HOST_DEVICE constexpr auto lengths() const { return tuple(before + length + after); }

  template <class Index>
  WEFT_HOST_DEVICE constexpr Array<Index, 1> lower(Index upper) const {
    return {static_cast<Index>(upper - before)};
  }

  template <class Index>
  WEFT_HOST_DEVICE constexpr bool valid(Index upper) const {
    // A negative index wraps to a huge one, so one comparison guards both ends.
    using Unsigned = std::make_unsigned_t<Index>;
    return static_cast<Unsigned>(upper - before) < static_cast<Unsigned>(length);
  }

  WEFT_HOST_DEVICE static constexpr int run(int, int below) {
    return gcd(below, gcd(known_factor<Before>, known_factor<Length>));
  }
};

template <class Begin, class Length>
struct Slice : TransformTraits<1, 1, false> {
  Begin begin;
  Length length;

  WEFT_HOST_DEVICE constexpr auto lengths() const { return tuple(length); }

  template <class Index>
  WEFT_HOST_DEVICE constexpr Array<Index, 1> lower(Index upper) const {
    return {static_cast<Index>(upper + begin)};
  }

  WEFT_HOST_DEVICE static constexpr int run(int, int below) { return gcd(below, known_factor<Begin>); }
};

template <class Position>
struct Freeze : TransformTraits<1, 0, false> {
  Position position;

  template <class Index>
  WEFT_HOST_DEVICE constexpr Array<Index, 1> lower() const {
    return {static_cast<Index>(position)};
  }

  WEFT_HOST_DEVICE static constexpr int run(int, int) { return 1; }
};

template <class Lengths, class Strides>
struct Embed;

template <int... Dim, class Lengths, class... Strides>
struct Embed<Lengths, TupleItems<Indices<Dim...>, Strides...>> : TransformTraits<1, sizeof...(Dim), true> {
  Lengths upper_lengths;
  Tuple<Strides...> strides;

  WEFT_HOST_DEVICE constexpr Lengths lengths() const { return upper_lengths; }

  // By value, nvcc 13.0 adds the terms in another order and leaves more of them inside the loops of mma.sync kernels.
  template <class Index>
  WEFT_HOST_DEVICE constexpr Array<Index, 1> lower(const Each<Index, Dim>&... upper) const {
    if constexpr ((... && is_constant<Strides>)) {
      return {(... + (upper * Strides::value))};  // This spares the compiler two calls for each.
    } else {
      return {(... + (upper * static_cast<Index>(get<Dim>(strides))))};
    }
  }

  // A dimension with stride 1 keeps as much of the run as the other strides leave aligned.
  WEFT_HOST_DEVICE static constexpr int run(int dim, int below) {
    if (!(... || (Dim == dim && std::is_same_v<Strides, Constant<1>>))) return 1;
    ((below = Dim == dim ? below : gcd(below, known_factor<Strides>)), ...);
    return below;
  }
};

template <class Length>
using DivisorFor = std::conditional_t<is_constant<Length>, Length, Divisor>;

// The outermost length divides nothing, so it needs no Divisor.
template <class Outer, class... Inner>
struct Merge : TransformTraits<1 + sizeof...(Inner), 1, false> {
  static constexpr int inner_count = sizeof...(Inner);

  decltype(product(Outer{}, Inner{}...)) length;
  Tuple<DivisorFor<Inner>...> inner;

  WEFT_HOST_DEVICE constexpr auto lengths() const { return tuple(length); }

  template <class Index>
  WEFT_HOST_DEVICE constexpr Array<Index, 1 + inner_count> lower(Index upper) const {
    Array<Index, 1 + inner_count> digits{};
    split<inner_count>(upper, digits);
    return digits;
  }

  WEFT_HOST_DEVICE static constexpr int run(int, int below) {
    const int factors[] = {known_factor<Outer>, known_factor<Inner>...};
    return gcd(below, factors[inner_count]);
  }

 private:
  template <int Last, class Index>
  WEFT_HOST_DEVICE constexpr void split(Index value, Array<Index, 1 + inner_count>& digits) const {
    if constexpr (Last == 0) {
      digits.items[0] = value;
    } else {
      const Division<Index> division = divide(value, get<Last - 1>(inner));
      digits.items[Last] = division.remainder;
      split<Last - 1>(division.quotient, digits);
    }
  }
};

// The same where the inner lengths are constants. Every access to a swizzled tile has one, and this is a third of the
// code to inline.
template <class Outer, class Dims, int... Inner>
struct ConstantMerge;

template <class Outer, int... Dim, int... Inner>
struct ConstantMerge<Outer, Indices<Dim...>, Inner...> : Merge<Outer, Constant<Inner>...> {
  template <class Index>
  WEFT_HOST_DEVICE static constexpr Array<Index, 1 + sizeof...(Inner)> lower(Index upper) {
    const auto value = static_cast<std::make_unsigned_t<Index>>(upper);
    return {static_cast<Index>(value / stride<-1>), static_cast<Index>(value / stride<Dim> % Inner)...};
  }

 private:
  template <int Of>
  static constexpr unsigned stride = (1 * ... * (Dim > Of ? Inner : 1));
};

template <class Rows, int Columns, int Period>
struct XorSwizzle : TransformTraits<2, 2, false> {
  static_assert(Columns > 0 && (Columns & (Columns - 1)) == 0, "xor_swizzle permutes a power of two of columns");

  Rows rows;

  WEFT_HOST_DEVICE constexpr auto lengths() const { return tuple(rows, Constant<Columns>{}); }

  // By reference for the same reason as Embed.
  template <class Index>
  WEFT_HOST_DEVICE constexpr Array<Index, 2> lower(const Index& row, const Index& column) const {
    return {row, column ^ static_cast<Index>(static_cast<std::make_unsigned_t<Index>>(row) / Period % Columns)};
  }

  // The pattern repeats.
  template <class Index>
  WEFT_HOST_DEVICE static constexpr bool same_everywhere(Index down, Index across) {
    return down % (Period * Columns) == 0 && across == 0;
  }

  WEFT_HOST_DEVICE static constexpr int run(int, int) { return 1; }
};

template <int Count>
struct PassThrough {};

// A transform that is waiting for the lengths of the dimensions that it will be applied to, which Dims counts.
template <class Dims, class Bind>
struct Unbound {
  Bind bind;
};

template <int LowerRank, class Bind>
WEFT_HOST_DEVICE constexpr Unbound<IndicesBelow<LowerRank>, Bind> unbound(Bind bind) {
  return {bind};
}

// The distance between neighbours along dimension Dim when nothing lies between the elements.
template <int Dim, int... I, class... Lengths>
WEFT_HOST_DEVICE constexpr auto dense_stride(const TupleItems<Indices<I...>, Lengths...>& lengths) {
  if constexpr ((... && (I <= Dim || is_constant<Lengths>))) {
    return Constant<(1 * ... * (I > Dim ? known_factor<Lengths> : 1))>{};
  } else {
    return product(get<Dim + 1>(lengths), dense_stride<Dim + 1>(lengths));
  }
}

template <int... Dim, class... Lengths>
WEFT_HOST_DEVICE constexpr auto dense_embed(const TupleItems<Indices<Dim...>, Lengths...>& lengths) {
  const auto strides = tuple(dense_stride<Dim>(lengths)...);
  return Embed<Tuple<Lengths...>, std::remove_const_t<decltype(strides)>>{{}, lengths, strides};
}

}  // namespace detail

// Leaves Count dimensions as they are.
template <int Count = 1>
WEFT_HOST_DEVICE constexpr detail::PassThrough<Count> pass_through() {
  return {};
}

// Adds invalid indices before and after a dimension. Every index further out is invalid too, so pad() with no
// arguments guards a dimension against tiles that overhang it.
template <class Before = Constant<0>, class After = Constant<0>>
WEFT_HOST_DEVICE constexpr auto pad(Before before = {}, After after = {}) {
  return detail::unbound<1>(
      [=](auto length) { return detail::Pad<decltype(length), Before, After>{{}, length, before, after}; });
}

// Keeps the indices [begin, begin + length) of a dimension.
template <class Begin, class Length>
WEFT_HOST_DEVICE constexpr auto slice(Begin begin, Length length) {
  return detail::unbound<1>([=](auto) { return detail::Slice<Begin, Length>{{}, begin, length}; });
}

// Removes a dimension by fixing its index.
template <class Position>
WEFT_HOST_DEVICE constexpr auto freeze(Position position) {
  return detail::unbound<1>([=](auto) { return detail::Freeze<Position>{{}, position}; });
}

// Replaces a dimension with several, whose indices are weighted by `strides` and summed. They may overlap.
template <class Lengths, class Strides>
WEFT_HOST_DEVICE constexpr auto embed(Lengths lengths, Strides strides) {
  return detail::unbound<1>([=](auto) { return detail::Embed<Lengths, Strides>{{}, lengths, strides}; });
}

// Splits a dimension into several, the last of which varies fastest.
template <class... Lengths>
WEFT_HOST_DEVICE constexpr auto unmerge(Lengths... lengths) {
  return detail::unbound<1>([=](auto) { return detail::dense_embed(tuple(lengths...)); });
}

template <class... Inner>
WEFT_HOST_DEVICE constexpr auto unmerge(Rest, Inner... inner) {
  return detail::unbound<1>([=](auto length) {
    return detail::dense_embed(tuple(detail::ceil_div(length, detail::product(inner...)), inner...));
  });
}

// Joins Count dimensions into one, in which the last varies fastest.
template <int Count>
WEFT_HOST_DEVICE constexpr auto merge() {
  return detail::unbound<Count>([](auto outer, auto... inner) {
    const detail::Merge<decltype(outer), decltype(inner)...> merged{
        {}, detail::product(outer, inner...), tuple(detail::DivisorFor<decltype(inner)>(inner)...)};
    if constexpr ((... && detail::is_constant<decltype(inner)>)) {
      return detail::ConstantMerge<decltype(outer), detail::IndicesBelow<Count - 1>, decltype(inner)::value...>{merged};
    } else {
      return merged;
    }
  });
}

// Over (row, column): permutes each row's columns by xor with row / Period, which spreads a column over the banks.
template <int Period = 1>
WEFT_HOST_DEVICE constexpr auto xor_swizzle() {
  return detail::unbound<2>([](auto rows, auto columns) {
    return detail::XorSwizzle<decltype(rows), decltype(columns)::value, Period>{{}, rows};
  });
}

}  // namespace weft
