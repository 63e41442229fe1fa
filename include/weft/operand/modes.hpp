// What a descriptor is to a copy engine. Each dimension of an affine one is some modes: digits of its index, each with
// a length and a stride in memory. The host finds them by going through the chain of transforms.
#pragma once

#include <cstdint>
#include <limits>

#include <weft/core/descriptor.hpp>

namespace weft::detail {

struct Mode {
  std::int64_t length = 1;
  std::int64_t stride = 0;
};

// From the fastest to the slowest. None has a length of 1, and none continues the one before it.
struct Modes {
  static constexpr int capacity = 12;

  Array<Mode, capacity> items{};
  int count = 0;

  // False if there is no room.
  constexpr bool append(Mode mode) {
    if (mode.length == 1) return true;
    if (count > 0 && mode.stride == items[count - 1].length * items[count - 1].stride) {
      items[count - 1].length *= mode.length;
      return true;
    }
    if (count == capacity) return false;
    items[count++] = mode;
    return true;
  }

  constexpr bool append(const Modes& slower) {
    bool fits = true;
    for (int i = 0; i < slower.count; ++i) fits = fits && append(slower.items[i]);
    return fits;
  }
};

template <int Rank>
struct AffineMap {
  bool exists = false;  // The descriptor is affine, and all its indices are valid.
  std::int64_t start = 0;
  Array<Modes, Rank> dims{};
};

// Each of these takes a transform's lower dimensions to its upper ones, and is false if the result is not affine.
template <class Transform>
constexpr bool lift(const Transform&, const Modes*, Modes*, std::int64_t&) {
  return false;
}

template <class Length, class Before, class After>
constexpr bool lift(const Pad<Length, Before, After>& pad, const Modes* lower, Modes* upper, std::int64_t&) {
  *upper = *lower;
  return pad.before == 0 && pad.after == 0;
}

template <class Begin, class Length>
constexpr bool lift(const Slice<Begin, Length>& slice, const Modes* lower, Modes* upper, std::int64_t& start) {
  // A slice of several modes is affine if it takes whole steps of the slowest.
  Modes kept = *lower;
  const Mode slowest = kept.count > 0 ? kept.items[--kept.count] : Mode{};
  std::int64_t step = 1;
  for (int i = 0; i < kept.count; ++i) step *= kept.items[i].length;
  const std::int64_t begin = slice.begin;
  const std::int64_t length = slice.length;
  if (step < 1 || length < 1 || begin < 0 || begin % step != 0 || length % step != 0 ||
      (begin + length) / step > slowest.length)
    return false;
  start += begin / step * slowest.stride;
  *upper = kept;
  return upper->append(Mode{length / step, slowest.stride});
}

template <class Position>
constexpr bool lift(const Freeze<Position>& freeze, const Modes* lower, Modes*, std::int64_t& start) {
  std::int64_t rest = freeze.position;
  for (int i = 0; i < lower->count && rest > 0; ++i) {
    if (lower->items[i].length < 1) return false;
    start += rest % lower->items[i].length * lower->items[i].stride;
    rest /= lower->items[i].length;
  }
  return rest == 0;
}

template <class Lengths, int... Dim, class... Strides>
constexpr bool lift(const Embed<Lengths, TupleItems<Indices<Dim...>, Strides...>>& embed, const Modes* lower,
                    Modes* upper, std::int64_t&) {
  const Mode below = lower->items[0];
  const Mode own[] = {Mode{get<Dim>(embed.upper_lengths), get<Dim>(embed.strides)}...};
  std::int64_t last = 0;
  for (const Mode& mode : own) {
    if (mode.length < 1 || (mode.length > 1 && mode.stride < 0)) return false;
    last += (mode.length - 1) * mode.stride;
    (upper++)->append(Mode{mode.length, mode.length > 1 ? mode.stride * below.stride : 0});
  }
  return lower->count <= 1 && last < below.length;
}

template <class Outer, class... Inner>
constexpr bool lift(const Merge<Outer, Inner...>&, const Modes* lower, Modes* upper, std::int64_t&) {
  bool fits = true;
  for (int dim = sizeof...(Inner); dim >= 0; --dim) fits = fits && upper->append(lower[dim]);
  return fits;
}

template <class D>
struct AffineOf {
  static constexpr AffineMap<D::rank> find(const D&) { return {}; }
};

template <class D>
constexpr AffineMap<D::rank> affine_map(const D& descriptor) {
  return AffineOf<D>::find(descriptor);
}

template <class Index>
struct AffineOf<Memory<Index>> {
  static constexpr AffineMap<1> find(const Memory<Index>&) {
    AffineMap<1> all{.exists = true};
    all.dims[0].append(Mode{std::numeric_limits<std::int64_t>::max(), 1});
    return all;
  }
};

template <class Lower, class Transform, int At, class... Dims>
struct AffineOf<Transformed<Lower, Transform, At, Dims...>> {
  using D = Transformed<Lower, Transform, At, Dims...>;

  static constexpr AffineMap<D::rank> find(const D& descriptor) {
    const AffineMap<Lower::rank> lower = affine_map(descriptor.lower);
    AffineMap<D::rank> upper{.start = lower.start};
    for (int dim = 0; dim < At; ++dim) upper.dims[dim] = lower.dims[dim];
    for (int dim = At + Transform::lower_rank; dim < Lower::rank; ++dim) {
      upper.dims[dim - Transform::lower_rank + Transform::upper_rank] = lower.dims[dim];
    }
    upper.exists =
        lower.exists && lift(descriptor.transform, lower.dims.items + At, upper.dims.items + At, upper.start);
    return upper;
  }
};

template <class Lower, int... Order, class Dims>
struct AffineOf<Reordered<Lower, Indices<Order...>, Dims>> {
  static constexpr AffineMap<Lower::rank> find(const Reordered<Lower, Indices<Order...>, Dims>& descriptor) {
    const AffineMap<Lower::rank> lower = affine_map(descriptor.lower);
    return {lower.exists, lower.start, {lower.dims[Order]...}};
  }
};

}  // namespace weft::detail
