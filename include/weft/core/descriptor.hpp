// A descriptor maps an index to an offset in memory, through a chain of transforms. It offers:
//   Index, rank            the type of its indices and offsets, and its number of dimensions
//   length<Dim>()          a Constant where it is known at compile time
//   offset(index)          in elements
//   valid(index)           false in padding
//   distance(index, step)  offset(index + step) - offset(index), which linear transforms find from the step alone
//   run(dim)               the largest R such that R neighbours along `dim`, from any multiple of R, are contiguous in
//                          memory, start at an offset that R divides, and are all valid or all invalid
//
// A kernel inlines these thousands of times, and nvcc's time follows the number of temporaries in memory, used or not.
// So an index goes down the chain as integers, to offset_at and valid_at, and no further than is needed.
#pragma once

#include <cstdint>
#include <type_traits>

#include <weft/core/array.hpp>
#include <weft/core/integers.hpp>
#include <weft/core/transforms.hpp>

namespace weft {

template <class D>
concept Descriptor = requires(const D descriptor, Array<typename D::Index, D::rank> index) {
  descriptor.offset(index);
  descriptor.valid(index);
  descriptor.distance(index, index);
  D::run(0);
};

template <Descriptor D>
using IndexOf = Array<typename D::Index, D::rank>;

namespace detail {

// The root of every chain: an index is an offset.
template <class IndexType>
struct Memory {
  using Index = IndexType;
  static constexpr int rank = 1;
  static constexpr bool guards = false;
  static constexpr bool linear = true;

  WEFT_HOST_DEVICE static constexpr Index offset_at(Index index) { return index; }
  WEFT_HOST_DEVICE static constexpr int run(int) { return 1 << 10; }
};

// Applies a transform to the dimensions of Lower from At on. The others pass through.
template <class Lower, class Transform, int At, class Before = IndicesBelow<At>,
          class Uppers = IndicesBelow<Transform::upper_rank>, class Lowers = IndicesBelow<Transform::lower_rank>,
          class After = IndicesBelow<Lower::rank - At - Transform::lower_rank>>
struct Transformed;

template <class Lower, class Transform, int At, int... Before, int... Upper, int... Low, int... After>
struct Transformed<Lower, Transform, At, Indices<Before...>, Indices<Upper...>, Indices<Low...>, Indices<After...>> {
  using Index = typename Lower::Index;
  static constexpr int rank = Lower::rank - Transform::lower_rank + Transform::upper_rank;
  static constexpr bool guards = Lower::guards || Transform::guards;
  static constexpr bool linear = Lower::linear && Transform::linear;

  Lower lower;
  Transform transform;

  template <int Dim>
  WEFT_HOST_DEVICE constexpr auto length() const {
    if constexpr (Dim < At) {
      return lower.template length<Dim>();
    } else if constexpr (Dim < end) {
      return get<Dim - At>(transform.lengths());
    } else {
      return lower.template length<Dim - end + lower_end>();
    }
  }

  WEFT_HOST_DEVICE constexpr Index offset(const Array<Index, rank>& index) const {
    return offset_at(index.items[Before]..., index.items[At + Upper]..., index.items[end + After]...);
  }

  WEFT_HOST_DEVICE constexpr bool valid(const Array<Index, rank>& index) const {
    return valid_at(index.items[Before]..., index.items[At + Upper]..., index.items[end + After]...);
  }

  WEFT_HOST_DEVICE constexpr Index distance(const Array<Index, rank>& index, const Array<Index, rank>& step) const {
    if constexpr (linear) {
      return offset_at(step.items[Before]..., step.items[At + Upper]..., step.items[end + After]...);
    } else if constexpr (Transform::linear) {
      return lower.distance(lowered(index), lowered(step));
    } else {
      const bool same = Transform::same_everywhere(step.items[At + Upper]...);
      // With index.items here, nvcc 13.0 simplifies in another order and the widest fallback spills.
      const auto from = transform.template lower<Index>((same ? 0 : index[At + Upper])...);
      const auto to = transform.template lower<Index>(((same ? 0 : index[At + Upper]) + step.items[At + Upper])...);
      if constexpr (Lower::linear) {
        return lower.offset_at(step.items[Before]..., (to.items[Low] - from.items[Low])..., step.items[end + After]...);
      } else {
        return lower.distance(
            lowered(index), {step.items[Before]..., (to.items[Low] - from.items[Low])..., step.items[end + After]...});
      }
    }
  }

  WEFT_HOST_DEVICE constexpr Index offset_at(Each<Index, Before>... before, Each<Index, Upper>... upper,
                                             Each<Index, After>... after) const {
    const auto own = transform.template lower<Index>(upper...);
    return lower.offset_at(before..., own.items[Low]..., after...);
  }

  WEFT_HOST_DEVICE constexpr bool valid_at(Each<Index, Before>... before, Each<Index, Upper>... upper,
                                           Each<Index, After>... after) const {
    bool result = true;
    if constexpr (Transform::guards) result = transform.valid(upper...);
    if constexpr (Lower::guards) {
      const auto own = transform.template lower<Index>(upper...);
      result = both(result, lower.valid_at(before..., own.items[Low]..., after...));
    }
    return result;
  }

  WEFT_HOST_DEVICE static constexpr int run(int dim) {
    if (dim < At) return Lower::run(dim);
    return dim < end ? Transform::run(dim - At, Lower::run(lower_end - 1)) : Lower::run(dim - end + lower_end);
  }

 private:
  static constexpr int end = At + Transform::upper_rank;
  static constexpr int lower_end = At + Transform::lower_rank;

  WEFT_HOST_DEVICE constexpr Array<Index, Lower::rank> lowered(const Array<Index, rank>& index) const {
    const auto own = transform.template lower<Index>(index.items[At + Upper]...);
    return {index.items[Before]..., own.items[Low]..., index.items[end + After]...};
  }
};

// Dimension i is dimension Order[i] of Lower.
template <class Lower, class Order, class Dims = IndicesBelow<Lower::rank>>
struct Reordered;

template <class Lower, int... Order, int... I>
struct Reordered<Lower, Indices<Order...>, Indices<I...>> {
  using Index = typename Lower::Index;
  static constexpr int rank = Lower::rank;
  static constexpr bool guards = Lower::guards;
  static constexpr bool linear = Lower::linear;
  static_assert(sizeof...(Order) == rank && (0 | ... | (1 << Order)) == (1 << rank) - 1,
                "reorder names each dimension once");

  Lower lower;

  template <int Dim>
  WEFT_HOST_DEVICE constexpr auto length() const {
    return lower.template length<source(Dim)>();
  }
  WEFT_HOST_DEVICE constexpr Index offset(const Array<Index, rank>& index) const {
    return lower.offset_at(index.items[place<I>]...);
  }
  WEFT_HOST_DEVICE constexpr bool valid(const Array<Index, rank>& index) const {
    return lower.valid_at(index.items[place<I>]...);
  }
  WEFT_HOST_DEVICE constexpr Index distance(const Array<Index, rank>& index, const Array<Index, rank>& step) const {
    return lower.distance({index.items[place<I>]...}, {step.items[place<I>]...});
  }
  WEFT_HOST_DEVICE constexpr Index offset_at(Each<Index, I>... index) const { return offset({index...}); }
  WEFT_HOST_DEVICE constexpr bool valid_at(Each<Index, I>... index) const { return valid({index...}); }
  WEFT_HOST_DEVICE static constexpr int run(int dim) { return Lower::run(source(dim)); }

 private:
  WEFT_HOST_DEVICE static constexpr int source(int dim) { return Array<int, rank>{Order...}[dim]; }

  // The inverse of source.
  template <int Dim>
  static constexpr int place = (0 + ... + (Order == Dim ? I : 0));
};

// A user's own descriptor, as the root of a chain. Tiles overhang a tensor, and its functions may read tables, so they
// are asked only about indices that it has. Any other is invalid, and has the offset 0.
template <class D, class Dims = IndicesBelow<D::rank>>
struct Foreign;

template <class D, int... I>
struct Foreign<D, Indices<I...>> {
  using Index = typename D::Index;
  static constexpr int rank = D::rank;
  static constexpr bool guards = true;
  static constexpr bool linear = false;

  D own;

  template <int Dim>
  WEFT_HOST_DEVICE constexpr auto length() const {
    return own.template length<Dim>();
  }

  WEFT_HOST_DEVICE constexpr bool valid(const Array<Index, rank>& index) const {
    return (... && (index.items[I] >= 0 && index.items[I] < length<I>())) && own.valid(index);
  }
  WEFT_HOST_DEVICE constexpr Index offset(const Array<Index, rank>& index) const {
    return valid(index) ? own.offset(index) : 0;
  }
  WEFT_HOST_DEVICE constexpr Index distance(const Array<Index, rank>& index, const Array<Index, rank>& step) const {
    return offset({(index.items[I] + step.items[I])...}) - offset(index);
  }
  WEFT_HOST_DEVICE constexpr Index offset_at(Each<Index, I>... index) const { return offset({index...}); }
  WEFT_HOST_DEVICE constexpr bool valid_at(Each<Index, I>... index) const { return valid({index...}); }
  WEFT_HOST_DEVICE static constexpr int run(int dim) { return D::run(dim); }
};

// Weft's own descriptors. A user's type that derives from one may hide its functions, so it does not count.
template <class D>
inline constexpr bool is_chain = false;
template <class Lower, class Transform, int At, class... Dims>
inline constexpr bool is_chain<Transformed<Lower, Transform, At, Dims...>> = true;
template <class Lower, class Order, class Dims>
inline constexpr bool is_chain<Reordered<Lower, Order, Dims>> = true;
template <class D, class Dims>
inline constexpr bool is_chain<Foreign<D, Dims>> = true;

// Whether every index is known to be valid.
template <class D>
concept Unguarded = is_chain<D> && !D::guards;

template <int At, class Lower, class Transform>
WEFT_HOST_DEVICE constexpr Transformed<Lower, Transform, At> layer(const Lower& lower, const Transform& transform) {
  return {lower, transform};
}

template <int At, class D>
WEFT_HOST_DEVICE constexpr D apply_from(const D& descriptor) {
  static_assert(At == D::rank, "every dimension needs a transform: use pass_through for the rest");
  return descriptor;
}

template <int At, class D, int... I, class Bind, class... Others>
WEFT_HOST_DEVICE constexpr auto apply_from(const D& descriptor, const Unbound<Indices<I...>, Bind>& next,
                                           const Others&... others);

template <int At, class D, int Count, class... Others>
WEFT_HOST_DEVICE constexpr auto apply_from(const D& descriptor, PassThrough<Count>, const Others&... others) {
  return apply_from<At + Count>(descriptor, others...);
}

template <int At, class D, int... I, class Bind, class... Others>
WEFT_HOST_DEVICE constexpr auto apply_from(const D& descriptor, const Unbound<Indices<I...>, Bind>& next,
                                           const Others&... others) {
  static_assert(At + sizeof...(I) <= D::rank, "the transforms take more dimensions than the descriptor has");
  using Transform = decltype(next.bind(descriptor.template length<At + I>()...));
  return apply_from<At + Transform::upper_rank>(
      Transformed<D, Transform, At>{descriptor, next.bind(descriptor.template length<At + I>()...)}, others...);
}

}  // namespace detail

// Memory with the given lengths and strides, in elements. Shared memory is small enough for Index = int.
template <class Index = std::int64_t, class Lengths, class Strides>
WEFT_HOST_DEVICE constexpr auto strided(Lengths lengths, Strides strides) {
  return detail::layer<0>(detail::Memory<Index>{}, detail::Embed<Lengths, Strides>{{}, lengths, strides});
}

// Memory with no gaps, in which the last dimension varies fastest.
template <class Index = std::int64_t, class... Lengths>
WEFT_HOST_DEVICE constexpr auto dense(Lengths... lengths) {
  return detail::layer<0>(detail::Memory<Index>{}, detail::dense_embed(tuple(lengths...)));
}

// Applies the transforms to the descriptor's dimensions, from left to right.
template <Descriptor D, class... Transforms>
WEFT_HOST_DEVICE constexpr auto transform(const D& descriptor, const Transforms&... transforms) {
  if constexpr (detail::is_chain<D>) {
    return detail::apply_from<0>(descriptor, transforms...);
  } else {
    return detail::apply_from<0>(detail::Foreign<D>{descriptor}, transforms...);
  }
}

// Dimension i of the result is dimension Order[i] of the descriptor.
template <int... Order, Descriptor D>
WEFT_HOST_DEVICE constexpr auto reorder(const D& descriptor) {
  using Lower = std::conditional_t<detail::is_chain<D>, D, detail::Foreign<D>>;
  return detail::Reordered<Lower, detail::Indices<Order...>>{Lower{descriptor}};
}

// An index with its offset. Stepping never divides.
template <Descriptor D>
class Coordinate {
 public:
  Coordinate() = default;
  WEFT_HOST_DEVICE constexpr Coordinate(const D& descriptor, const IndexOf<D>& index)
      : descriptor_(descriptor), index_(index), offset_(descriptor.offset(index)) {}

  WEFT_HOST_DEVICE constexpr const IndexOf<D>& index() const { return index_; }
  WEFT_HOST_DEVICE constexpr typename D::Index offset() const { return offset_; }
  WEFT_HOST_DEVICE constexpr bool valid() const { return descriptor_.valid(index_); }

  WEFT_HOST_DEVICE constexpr void step(const IndexOf<D>& by) {
    offset_ += descriptor_.distance(index_, by);
    add(by, detail::IndicesBelow<D::rank>{});
  }

 private:
  template <int... Dim>
  WEFT_HOST_DEVICE constexpr void add(const IndexOf<D>& by, detail::Indices<Dim...>) {
    ((index_.items[Dim] += by.items[Dim]), ...);
  }

  D descriptor_{};
  IndexOf<D> index_{};
  typename D::Index offset_{};
};

namespace detail {

template <bool Swap, Descriptor D>
WEFT_HOST_DEVICE constexpr auto transpose_if(const D& descriptor) {
  if constexpr (Swap) {
    return reorder<1, 0>(descriptor);
  } else {
    return descriptor;
  }
}

}  // namespace detail
}  // namespace weft
