// One thread's copies between a window and its registers, in the widest vectors that the descriptor allows.
// A vector is valid or invalid as a whole. An invalid one is never accessed, and reads as zeros.
#pragma once

#include <cstdint>
#include <type_traits>

#include <weft/arch/arch.hpp>
#include <weft/core/interface/matrix.hpp>
#include <weft/core/tensor.hpp>
#include <weft/thread/fragment.hpp>

namespace weft {

template <class W>
using FragmentOf = Fragment<typename W::Value, W::size>;

namespace detail {

template <class W>
inline constexpr int vector_bytes = W::vector_width * bytes_of<typename W::Value>;

// Unless `wanted`, the whole window counts as invalid. That is a predicate, where an `if` would be a branch.
template <Reuse Policy, class W>
WEFT_DEVICE FragmentOf<W> load_if(bool wanted, const W& window) {
  FragmentOf<W> fragment{};
  WEFT_UNROLL
  for (int i = 0; i < W::size; i += W::vector_width) {
    const auto at = window.vector(i);
    const bool valid = both(wanted, at.valid());
    Words<vector_bytes<W>> vector{};
    if constexpr (W::space != Space::shared) {
      vector = load_global<vector_bytes<W>, Policy>(window.data(), at.offset(), valid);
    } else if (valid) {
      vector = load_shared<vector_bytes<W>>(window.data() + at.offset());
    }
    fragment.template set_vector<W::vector_width>(i, vector);
  }
  return fragment;
}

// The elements [vector * Width, (vector + 1) * Width) of a matrix's row.
template <int Width, class TensorType>
WEFT_DEVICE auto vector_window(const TensorType& matrix, std::int64_t row, std::int64_t vector) {
  return Window(matrix.with(transform(matrix.descriptor, pass_through(), unmerge(Rest{}, Constant<Width>{}))), row,
                vector);
}

// Asks the L2 for a window of global memory, and waits for nothing.
template <class W>
WEFT_DEVICE void prefetch_window(const W& window) {
  WEFT_UNROLL
  for (int i = 0; i < W::size; i += W::vector_width) {
    const auto at = window.vector(i);
    prefetch_global(window.data(), at.offset(), at.valid());
  }
}

// Applies an element-wise operation to a fragment loaded from `window`. Invalid elements stay zero.
template <class W, class Operation>
WEFT_DEVICE void apply(const Operation& operation, const W& window, FragmentOf<W>& fragment) {
  if constexpr (!std::is_same_v<Operation, Identity>) {
    using Real = RealOf<typename W::Value>;
    Array<Real, W::size> values = values_of<Real>(fragment);
    WEFT_UNROLL
    for (int i = 0; i < W::size; ++i) {
      values[i] = window.vector(i - i % W::vector_width).valid() ? static_cast<Real>(operation(values[i])) : 0;
    }
    fragment = fragment_of<typename W::Value>(values);
  }
}

}  // namespace detail

// The operation takes and gives a float, or a double if the elements are.
template <class TensorType, class Operation = Identity>
WEFT_DEVICE FragmentOf<Window<TensorType>> load(const Window<TensorType>& window, const Operation& operation = {}) {
  auto fragment = detail::load_if<detail::Reuse::expected>(true, window);
  detail::apply(operation, window, fragment);
  return fragment;
}

template <class TensorType>
WEFT_DEVICE void store(const Window<TensorType>& window, const FragmentOf<Window<TensorType>>& fragment) {
  using W = Window<TensorType>;
  WEFT_UNROLL
  for (int i = 0; i < W::size; i += W::vector_width) {
    const auto at = window.vector(i);
    const auto vector = fragment.template vector<W::vector_width>(i);
    if constexpr (W::space != Space::shared) {
      detail::store_global<detail::vector_bytes<W>>(window.data(), at.offset(), at.valid(), vector);
    } else if (at.valid()) {
      detail::store_shared<detail::vector_bytes<W>>(window.data() + at.offset(), vector);
    }
  }
}

template <class From, class To, class Operation = Identity>
WEFT_DEVICE void threadwise_copy(const Window<From>& from, const Window<To>& to, const Operation& operation = {}) {
  store(to, load(from, operation));
}

}  // namespace weft
