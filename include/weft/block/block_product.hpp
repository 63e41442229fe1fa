// An Mma that waits for each product, for the simplest kernels.
#pragma once

#include <weft/block/mma/mma.hpp>
#include <weft/block/tiles/register_tile_copy.hpp>

namespace weft {

// The accumulators of one Tile.m x Tile.n tile, spread over the registers of a block of `threads` threads. It has no
// barriers.
template <class T, Shape Tile, int WarpsM = 2, int WarpsN = 2>
class BlockProduct {
  using Product = Mma<T, Tile, WarpsM, WarpsN>;

 public:
  static constexpr int threads = Product::threads;

  // Adds a product of two tiles of tensors. `a` is (M, K) and `b` is (N, K). Each lane loads its own fragments, so an
  // operand in global memory skips shared memory. Guard one with pad() if tiles overhang it.
  template <class A, class B>
  WEFT_DEVICE void accumulate(const A& a, TileAt in_a, const B& b, TileAt in_b) {
    accumulate(tile_in(a, in_a), tile_in(b, in_b));
  }

  // The same for any operands of an Mma. Two SharedTiles get wgmma if WarpsM is a multiple of 4.
  template <class A, class B>
  WEFT_DEVICE void accumulate(const A& a, const B& b) {
    product_.accumulate(a, b);
    product_.wait();
  }

  // Writes operation(accumulator) to a tile of the (M, N) tensor `c`.
  template <class C, class Operation = Identity>
  WEFT_DEVICE void store(const C& c, TileAt at, const Operation& operation = {}) {
    store_tile(c, product_.wait().map(operation), at);
  }

 private:
  Product product_{thread_index() / warp_size};
};

}  // namespace weft
