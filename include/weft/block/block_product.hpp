// The block GEMM for a user's own kernel.
#pragma once

#include <cstdint>
#include <type_traits>

#include <weft/block/block_gemm.hpp>
#include <weft/block/shared_tile.hpp>

namespace weft {

// A (row, column) tensor over Rows * Columns elements of shared memory, swizzled so that BlockwiseCopy and BlockProduct
// meet few bank conflicts. `data` is aligned to 16 bytes.
template <int Rows, int Columns, class T>
WEFT_HOST_DEVICE constexpr auto swizzled_tile(T* data) {
  return detail::SharedTile<T, Rows, Columns, true>::by_rows(data);
}

// Which tile of a tensor, counted in tiles.
struct TileAt {
  std::int64_t down = 0;
  std::int64_t across = 0;
};

// The accumulators of one Tile.m x Tile.n tile, spread over the registers of a block of `threads` threads.
//
// Its operands are tensors of T, in shared or global memory. Each lane takes its own fragments by threadwise copy, so
// an operand in global memory skips shared memory. Guard one with pad() if tiles overhang it. It has no barriers.
template <class T, Shape Tile, int WarpsM = 2, int WarpsN = 2>
class BlockProduct {
  static_assert(detail::is_half<T> || detail::is_int8<T> || std::is_same_v<T, float>,
                "T is weft::bf16, weft::f16, std::int8_t or float");
  static_assert(Tile.k * sizeof(T) % 64 == 0, "the tile's K is a multiple of 64 bytes");

  static constexpr Instruction instruction = detail::for_amd  ? Instruction::mfma_16x16
                                             : sizeof(T) == 4 ? Instruction::fma
                                                              : Instruction::mma_sync;
  using Atom = detail::AtomFor<instruction, T, T, true>;
  using Tiled = detail::TiledAtom<Config{.tile = Tile, .warps = {WarpsM, WarpsN, 1}}, Atom, false>;

 public:
  static constexpr int threads = Tiled::threads;

  // Adds a product of two tiles. `a` is (M, K) and `b` is (N, K).
  template <class A, class B>
  WEFT_DEVICE void accumulate(const A& a, TileAt in_a, const B& b, TileAt in_b) {
    gemm_.accumulate(fragments<typename Tiled::A>(a, in_a), fragments<typename Tiled::B>(b, in_b));
  }

  // Writes operation(accumulator) to a tile of the (M, N) tensor `c`.
  template <class C, class Operation = Identity>
  WEFT_DEVICE void store(const C& c, TileAt at, const Operation& operation = {}) {
    const auto subtiles = c.with(Atom::template accumulator<Tiled::width>(c.descriptor));
    WEFT_UNROLL
    for (int repeat = 0; repeat < Tiled::repeats; ++repeat) {
      Array<decltype(operation(typename Tiled::Accumulator{})), Tiled::atom_accumulators> values;
      WEFT_UNROLL
      for (int i = 0; i < Tiled::atom_accumulators; ++i) values[i] = operation(gemm_.finish()[repeat][i]);
      const Window place(subtiles, atom_tile<typename Tiled::A>(at.down, repeat),
                         atom_tile<typename Tiled::B>(at.across, 0), lane_index());
      weft::store(place, detail::fragment_of<typename C::Value>(values));
    }
  }

 private:
  template <class Share>
  WEFT_DEVICE static std::int64_t atom_tile(std::int64_t tile, int repeat) {
    return (tile * Share::repeats + repeat) * Share::warps + Share::first_tile(Tiled::place(warp_index()));
  }

  template <class Share, class TensorType>
  WEFT_DEVICE static auto fragments(const TensorType& tensor, TileAt at) {
    static_assert(std::is_same_v<typename TensorType::Value, T>, "both operands have the product's element type");
    return [all = tensor.with(Share::fragments(tensor.descriptor)), at](int repeat, int step) {
      return load(Window(all, atom_tile<Share>(at.down, repeat), at.across * Tiled::k_steps + step, lane_index()))
          .words;
    };
  }

  detail::BlockGemm<Tiled> gemm_;
};

}  // namespace weft
