// Matrices for an epilogue that are narrower than C: a range of its columns, one column for each block of them, or a
// few that repeat.
#pragma once

#include <cstdint>

#include <weft/epilogue/fusion/extra_tensor.hpp>

namespace weft {
namespace detail {

struct ColumnRange : SameColumns {
  static constexpr bool covers_all = false;

  std::int64_t first;

  Status check(const char* name, std::int64_t cols, std::int64_t n, const char* /*whose*/) const {
    if (first >= 0 && first <= n && cols <= n - first) return {};
    return invalid_argument(name, " has ", cols, " columns from column ", first, " on, but C has ", n);
  }
};

template <int Block, int Period>
struct FoldedColumns : SameColumns {
  static_assert(Block > 0 && (Block & (Block - 1)) == 0 && (Period & (Period - 1)) == 0 && Period % Block == 0,
                "a block of columns, and the period of those that repeat, are powers of two");
  static constexpr int block = Block;
  static constexpr int period = Period;

  static Status check(const char* name, std::int64_t cols, std::int64_t n, const char* /*whose*/) {
    const std::int64_t wanted = ceil_div(Period > 0 ? std::int64_t{Period} : n, Block);
    return cols == wanted ? Status{} : invalid_argument(name, " has ", cols, " columns, but must have ", wanted);
  }
};

template <class View, class Map>
struct MappedView {
  View matrix;
  Map map;
};

template <class View, class Map>
struct TensorOf<MappedView<View, Map>> {
  static auto from(const MappedView<View, Map>& view) { return TensorOf<View>::from(view.matrix, view.map); }
};

}  // namespace detail

// The matrix goes with C's columns from `first` on. For the others it reads as zero, and is not written.
template <class View>
detail::MappedView<View, detail::ColumnRange> from_column(std::int64_t first, const View& matrix) {
  return {matrix, {{}, first}};
}

// The matrix has a column for each Block of C's. As an output, it gets the first of each block.
template <int Block, class View>
detail::MappedView<View, detail::FoldedColumns<Block, 0>> per_block(const View& matrix) {
  return {matrix, {}};
}

// The matrix has Period / Block columns, each for Block of C's, and starts again after Period of those.
template <int Period, int Block = 1, class View>
detail::MappedView<View, detail::FoldedColumns<Block, Period>> repeated(const View& matrix) {
  static_assert(Period > 0, "the period of repeated columns is a power of two");
  return {matrix, {}};
}

}  // namespace weft
