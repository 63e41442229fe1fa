// Register tiles from and to tensors and shared tiles: by ldmatrix and stmatrix where the layouts allow, and else by
// the widest vectors. The elements are converted on the way.
#pragma once

#include <type_traits>

#include <weft/block/tiles/register_tile.hpp>
#include <weft/block/tiles/shared_fragment.hpp>
#include <weft/block/tiles/shared_tile.hpp>

namespace weft {
namespace detail {

// Calls function(repeat, place) for each of this warp's subtiles, where `place` has read() and write<target>().
template <class Layout, class TensorType, class Function>
WEFT_DEVICE void for_each_subtile(const TensorType& tensor, TileAt at, const Function& function) {
  using Index = typename TensorType::Layout::Index;
  using Rows = typename Layout::RowAxis;
  using Columns = typename Layout::ColumnAxis;
  constexpr bool transposed = !has_matrix_rows<TensorType, 1>;
  constexpr bool by_matrices = std::is_same_v<typename Layout::Atom, MatrixAccumulator> &&
                               is_half<typename TensorType::Value> && (!transposed || has_matrix_rows<TensorType, 0>);
  const auto subtiles = tensor.with(Layout::Atom::template accumulator<Layout::width>(tensor.descriptor));
  const Index across = static_cast<Index>(at.across) * Columns::warps + Columns::warp();
  WEFT_UNROLL
  for (int repeat = 0; repeat < Layout::repeats; ++repeat) {
    const Index down = (static_cast<Index>(at.down) * Layout::repeats + repeat) * Rows::warps + Rows::warp();
    function(repeat, shared_fragment<by_matrices, transposed>(subtiles, down, across, lane_index()));
  }
}

template <class Tile, class Shared>
WEFT_HOST_DEVICE constexpr void check_same_extents() {
  static_assert(Tile::rows == Shared::rows && Tile::columns == Shared::columns,
                "the register tile and the shared tile have different extents");
}

}  // namespace detail

// A tile of a (row, column) tensor, in global or shared memory. What pad() guards reads as zero.
template <class Tile, class T, class D, Space InSpace, int Alignment>
WEFT_DEVICE Tile load_tile(const Tensor<T, D, InSpace, Alignment>& tensor, TileAt at = {}) {
  Tile tile;
  detail::for_each_subtile<typename Tile::Layout>(tensor, at, [&](int repeat, const auto& place) {
    const auto fragment = place.read();
    WEFT_UNROLL
    for (int i = 0; i < fragment.size; ++i) tile[repeat][i] = static_cast<typename Tile::Value>(fragment.get(i));
  });
  return tile;
}

template <class Value, class Layout, class T, class D, Space InSpace, int Alignment>
WEFT_DEVICE void store_tile(const Tensor<T, D, InSpace, Alignment>& tensor, const RegisterTile<Value, Layout>& tile,
                            TileAt at = {}) {
  detail::for_each_subtile<Layout>(tensor, at, [&](int repeat, const auto& place) {
    place.template write<detail::pass_target>(detail::fragment_of<T>(tile[repeat]));
  });
}

template <class Tile, class T, int Rows, int Columns, Layout Order>
WEFT_DEVICE Tile load_tile(const SharedTile<T, Rows, Columns, Order>& shared) {
  detail::check_same_extents<Tile, SharedTile<T, Rows, Columns, Order>>();
  Tile tile;
  shared.access([&](const auto& tensor) { tile = load_tile<Tile>(tensor); });
  return tile;
}

template <class Tile, class T, int Rows, int Columns, Layout Order>
WEFT_DEVICE void store_tile(SharedTile<T, Rows, Columns, Order>& shared, const Tile& tile) {
  detail::check_same_extents<Tile, SharedTile<T, Rows, Columns, Order>>();
  shared.access([&](const auto& tensor) { store_tile(tensor, tile); });
}

}  // namespace weft
