// A tile in shared memory, swizzled as TMA writes it and as wgmma and ldmatrix read it.
#pragma once

#include <weft/block/blockwise_copy.hpp>
#include <weft/block/tiles/swizzled_layout.hpp>
#include <weft/block/tiles/tile_at.hpp>

namespace weft {
namespace detail {

// The copy of a tile of a (row, column) tensor into a SharedTile.
template <int Threads, class Tile, class TensorType>
WEFT_DEVICE auto tile_copy(Tile& tile, const TensorType& tensor, TileAt at, int thread) {
  using Swizzle = typename Tile::Swizzle;
  auto copy = blockwise_copy<Threads, Swizzle::outer, Swizzle::inner>(
      tensor.with(transpose_if<!Swizzle::k_major>(tensor.descriptor)), Swizzle::in_memory_order(elements_of(tile)),
      thread);
  copy.move_source(Swizzle::k_major ? at.down : at.across, Swizzle::k_major ? at.across : at.down);
  return copy;
}

}  // namespace detail

// Declare one in a kernel's Shared, or in a ring's stage.
//
// On Hopper, threads and the copy engines reach shared memory by different paths, and a fence must come between them.
// So the elements are private, and each way to them makes that fence.
template <class T, int Rows, int Columns, Layout Order = Layout::row_major>
class alignas(detail::for_amd ? 16 : detail::shared_alignment) SharedTile {
  static constexpr bool by_rows = Order == Layout::row_major;

 public:
  using Value = T;
  using Swizzle = detail::SwizzledLayout<T, Rows, Columns, by_rows>;
  using Transposed = SharedTile<T, Columns, Rows, by_rows ? Layout::col_major : Layout::row_major>;
  static constexpr int rows = Rows;
  static constexpr int columns = Columns;
  static constexpr Layout order = Order;

  // The same bytes, with rows and columns exchanged.
  WEFT_DEVICE const Transposed& transposed() const { return *reinterpret_cast<const Transposed*>(this); }

  // Calls function(tensor) with a (row, column) tensor of the elements, for this thread to load or store.
  template <class Function>
  WEFT_DEVICE void access(const Function& function) const {
    function(Swizzle::by_rows(elements_of(*this)));
    detail::fence_any_async_proxy();
  }

  // Copies a tile of a (row, column) tensor into this one. The threads 0 to Threads - 1 share the work, and others see
  // it after a barrier.
  template <int Threads, class TensorType>
  WEFT_DEVICE void load(const TensorType& tensor, TileAt at = {}, int thread = thread_index()) {
    detail::tile_copy<Threads>(*this, tensor, at, thread).template copy<4>();
    detail::fence_any_async_proxy();
  }

 private:
  // For Weft's own parts, which make the fences that they need.
  friend WEFT_DEVICE T* elements_of(const SharedTile& tile) { return const_cast<T*>(tile.elements_); }

  T elements_[Swizzle::size];
};

// A (row, column) tensor over Rows * Columns elements of shared memory, swizzled so that BlockwiseCopy and an Mma meet
// few bank conflicts. `data` is aligned to 16 bytes.
template <int Rows, int Columns, class T>
WEFT_HOST_DEVICE constexpr auto swizzled_tile(T* data) {
  return detail::SwizzledLayout<T, Rows, Columns, true>::by_rows(data);
}

namespace detail {

template <class>
inline constexpr bool is_shared_tile = false;
template <class T, int Rows, int Columns, Layout Order>
inline constexpr bool is_shared_tile<SharedTile<T, Rows, Columns, Order>> = true;

}  // namespace detail
}  // namespace weft
