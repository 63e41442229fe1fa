// A descriptor maps an index to an offset in memory, through a chain of transforms. It offers:
//   Index, rank            the type of its indices and offsets, and its number of dimensions
//   length<Dim>()          a Constant where it is known at compile time
//   offset(index)          in elements
//   valid(index)           false in padding
//   distance(index, step)  offset(index + step) - offset(index), which linear transforms find from the step alone
//   run(dim)               the largest R such that R neighbours along `dim`, from any multiple of R, are contiguous in
//                          memory, start at an offset that R divides, and are all valid or all invalid
//
// A kernel inlines these thousands of times, and nvcc's time follows the number of calls, used or not. So descriptors
// and transforms reach into an Array's items, and lower no index that the layer below would ignore.
#pragma once

#include <cstdint>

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

  WEFT_HOST_DEVICE constexpr Index offset(const Array<Index, 1>& index) const { return index.items[0]; }
  WEFT_HOST_DEVICE constexpr bool valid(const Array<Index, 1>&) const { return true; }
  WEFT_HOST_DEVICE constexpr Index distance(const Array<Index, 1>&, const Array<Index, 1>& step) const {
    return step.items[0];
  }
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
    return lower.offset(lowered(index));
  }

  WEFT_HOST_DEVICE constexpr bool valid(const Array<Index, rank>& index) const {
    bool result = true;
    if constexpr (Transform::guards) result = transform.valid(Own{index.items[At + Upper]...});
    if constexpr (Lower::guards) result = both(result, lower.valid(lowered(index)));
    return result;
  }

  WEFT_HOST_DEVICE constexpr Index distance(const Array<Index, rank>& index, const Array<Index, rank>& step) const {
    if constexpr (linear) {
      return offset(step);
    } else if constexpr (Transform::linear) {
      return lower.distance(lowered(index), lowered(step));
    } else {
      const bool same = Transform::same_everywhere(Own{step.items[At + Upper]...});
      // With index.items here, nvcc 13.0 simplifies in another order and the widest fallback spills.
      const auto from = transform.lower(Own{(same ? 0 : index[At + Upper])...});
      const auto to = transform.lower(Own{((same ? 0 : index[At + Upper]) + step.items[At + Upper])...});
      const Below move{step.items[Before]..., (to.items[Low] - from.items[Low])..., step.items[end + After]...};
      if constexpr (Lower::linear) {
        return lower.offset(move);
      } else {
        return lower.distance(lowered(index), move);
      }
    }
  }

  WEFT_HOST_DEVICE static constexpr int run(int dim) {
    if (dim < At) return Lower::run(dim);
    return dim < end ? Transform::run(dim - At, Lower::run(lower_end - 1)) : Lower::run(dim - end + lower_end);
  }

 private:
  using Own = Array<Index, Transform::upper_rank>;
  using Below = Array<Index, Lower::rank>;
  static constexpr int end = At + Transform::upper_rank;
  static constexpr int lower_end = At + Transform::lower_rank;

  WEFT_HOST_DEVICE constexpr Below lowered(const Array<Index, rank>& index) const {
    const auto own = transform.lower(Own{index.items[At + Upper]...});
    return {index.items[Before]..., own.items[Low]..., index.items[end + After]...};
  }
};

// Dimension i is dimension Order[i] of Lower.
template <class Lower, int... Order>
struct Reordered {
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
    return lower.offset(lowered(index));
  }
  WEFT_HOST_DEVICE constexpr bool valid(const Array<Index, rank>& index) const { return lower.valid(lowered(index)); }
  WEFT_HOST_DEVICE constexpr Index distance(const Array<Index, rank>& index, const Array<Index, rank>& step) const {
    return lower.distance(lowered(index), lowered(step));
  }
  WEFT_HOST_DEVICE static constexpr int run(int dim) { return Lower::run(source(dim)); }

 private:
  WEFT_HOST_DEVICE static constexpr int source(int dim) { return Array<int, rank>{Order...}[dim]; }

  WEFT_HOST_DEVICE static constexpr Array<Index, rank> lowered(const Array<Index, rank>& index) {
    Array<Index, rank> result{};
    int dim = 0;
    ((result.items[Order] = index.items[dim++]), ...);
    return result;
  }
};

template <int At, class Lower, class Transform>
WEFT_HOST_DEVICE constexpr Transformed<Lower, Transform, At> layer(const Lower& lower, const Transform& transform) {
  return {lower, transform};
}

template <int At, class D, class Bind, int... I>
WEFT_HOST_DEVICE constexpr auto bind_at(const D& descriptor, const Bind& bind, Indices<I...>) {
  static_assert(At + sizeof...(I) <= D::rank, "the transforms take more dimensions than the descriptor has");
  return layer<At>(descriptor, bind(descriptor.template length<At + I>()...));
}

template <int At, class D>
WEFT_HOST_DEVICE constexpr D apply_from(const D& descriptor) {
  static_assert(At == D::rank, "every dimension needs a transform: use pass_through for the rest");
  return descriptor;
}

template <int At, class D, int LowerRank, class Bind, class... Others>
WEFT_HOST_DEVICE constexpr auto apply_from(const D& descriptor, const Unbound<LowerRank, Bind>& next,
                                           const Others&... others);

template <int At, class D, int Count, class... Others>
WEFT_HOST_DEVICE constexpr auto apply_from(const D& descriptor, PassThrough<Count>, const Others&... others) {
  return apply_from<At + Count>(descriptor, others...);
}

template <int At, class D, int LowerRank, class Bind, class... Others>
WEFT_HOST_DEVICE constexpr auto apply_from(const D& descriptor, const Unbound<LowerRank, Bind>& next,
                                           const Others&... others) {
  const auto result = bind_at<At>(descriptor, next.bind, IndicesBelow<LowerRank>{});
  return apply_from<At + LowerRank + decltype(result)::rank - D::rank>(result, others...);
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
  return detail::apply_from<0>(descriptor, transforms...);
}

// Dimension i of the result is dimension Order[i] of the descriptor.
template <int... Order, Descriptor D>
WEFT_HOST_DEVICE constexpr detail::Reordered<D, Order...> reorder(const D& descriptor) {
  return {descriptor};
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
