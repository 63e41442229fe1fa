// The views that make one call multiply several products.
#pragma once

#include <cstdint>

#include <weft/core/integers.hpp>
#include <weft/core/interface/matrix.hpp>
#include <weft/core/interface/status.hpp>

namespace weft {

template <class View>
struct Batch {
  View first{};
  std::int64_t count = 0;
  std::int64_t stride = 0;  // in elements
};

// `count` views like `first`, each `stride` elements after the one before. With a stride of 0 all are the same one.
template <class View>
Batch<View> batched(const View& first, std::int64_t count, std::int64_t stride) {
  return {first, count, stride};
}

// The same for matrices that follow one another.
template <class T, Layout Order>
Batch<Matrix<T, Order>> batched(const Matrix<T, Order>& first, std::int64_t count) {
  // Unsigned, so that extents which gemm will refuse cannot overflow here.
  const auto outer = static_cast<std::uint64_t>(Order == Layout::row_major ? first.rows : first.cols);
  const std::int64_t stride =
      outer == 1 ? detail::max(first.leading_dimension, detail::stride_of(first)) : detail::stride_of(first);
  return {first, count, static_cast<std::int64_t>(outer * static_cast<std::uint64_t>(stride))};
}

template <class View, class Operation>
Batch<Elementwise<View, Operation>> batched(const Elementwise<View, Operation>& first, std::int64_t count) {
  return {first, count, batched(first.view, count).stride};
}

// A call with this batch returns the Result's refusal, if it has one.
template <class View>
Batch<Result<View>> batched(const Result<View>& first, std::int64_t count) {
  return {first, count, batched(first.value(), count).stride};
}

template <class View>
struct Grouped {
  View rows{};
  const std::int32_t* offsets = nullptr;
};

// An A whose rows [offsets[g], offsets[g + 1]) are multiplied by matrix g of a batched B, into the same rows of C.
// The offsets are in device memory, and there is one more of them than there are groups. One that is below the one
// before it, or outside the rows, is a fault (see Options::fault). Rows that are in no group are not written.
template <class View>
Grouped<View> grouped(const View& a, const std::int32_t* offsets) {
  return {a, offsets};
}

template <class View>
struct GroupedAlongK {
  View columns{};
  const std::int32_t* offsets = nullptr;
};

// An A whose columns [offsets[g], offsets[g + 1]) are multiplied by the same rows of B, into matrix g of a batched C.
// The offsets are as for `grouped`. The product of an empty group is zero.
template <class View>
GroupedAlongK<View> grouped_along_k(const View& a, const std::int32_t* offsets) {
  return {a, offsets};
}

// An entry of grouped_gemm's list: the views of c = a * b.
template <class A, class B, class C>
struct Product {
  A a;
  B b;
  C c;
};

namespace detail {

template <class View>
inline constexpr bool is_batch = false;
template <class View>
inline constexpr bool is_batch<Batch<View>> = true;

// That of a batch of one is never stepped, and may be anything.
template <class View>
std::int64_t stride_of(const Batch<View>& batch) {
  return batch.count > 1 ? batch.stride : 0;
}

}  // namespace detail
}  // namespace weft
