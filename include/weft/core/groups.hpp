// The views that make one call multiply several products.
#pragma once

#include <cstdint>

#include <weft/core/matrix.hpp>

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
  const auto lines = static_cast<std::uint64_t>(Order == Layout::row_major ? first.rows : first.cols);
  return {first, count, static_cast<std::int64_t>(lines * static_cast<std::uint64_t>(first.leading_dimension))};
}

template <class View, class Operation>
Batch<Elementwise<View, Operation>> batched(const Elementwise<View, Operation>& first, std::int64_t count) {
  return {first, count, batched(first.view, count).stride};
}

template <class View>
struct Grouped {
  View rows{};
  const std::int32_t* offsets = nullptr;
};

// An A whose rows [offsets[g], offsets[g + 1]) are multiplied by matrix g of a batched B, into the same rows of C.
// The offsets are in device memory, and there is one more of them than there are groups. Each is raised to the one
// before it and lowered to the number of rows. Rows that are in no group are not written.
template <class View>
Grouped<View> grouped(const View& a, const std::int32_t* offsets) {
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

}  // namespace detail
}  // namespace weft
