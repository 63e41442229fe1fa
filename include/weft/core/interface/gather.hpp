// Rows that a table of indices picks from a matrix: the views, and the transform that a kernel sees them through.
#pragma once

#include <cstdint>

#include <weft/core/descriptor.hpp>

namespace weft {

template <class View, bool Written>
struct Indexed {
  View matrix{};
  const std::int32_t* indices = nullptr;
  std::int64_t count = 0;
};

// An A of `count` rows, of which row i is row indices[i] of a row-major matrix. The indices are in device memory. One
// that the matrix does not have is a fault (see Options::fault).
template <class View>
Indexed<View, false> gather(const View& matrix, const std::int32_t* indices, std::int64_t count) {
  return {matrix, indices, count};
}

// The same for C. Other rows of the matrix are not written. No index may occur twice.
template <class View>
Indexed<View, true> scatter(const View& matrix, const std::int32_t* indices, std::int64_t count) {
  return {matrix, indices, count};
}

namespace detail {

// It guards its own table: beyond that it gives -1. The dimension below it has a pad, which makes that invalid, and any
// bad index too.
struct Gather : TransformTraits<1, 1, false> {
  const std::int32_t* table;
  std::int64_t count;

  WEFT_HOST_DEVICE constexpr auto lengths() const { return tuple(count); }

  // This is a plain load, so that the compiler makes one of all those that ask for the same index.
  template <class Index>
  WEFT_HOST_DEVICE constexpr Array<Index, 1> lower(Index upper) const {
    return {static_cast<std::uint64_t>(upper) < static_cast<std::uint64_t>(count) ? table[upper] : -1};
  }

  template <class Index>
  WEFT_HOST_DEVICE static constexpr bool same_everywhere(Index step) {
    return step == 0;
  }

  WEFT_HOST_DEVICE static constexpr int run(int, int) { return 1; }
};

}  // namespace detail
}  // namespace weft
