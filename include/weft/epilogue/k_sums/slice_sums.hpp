// The second kernel of split-K: it adds the K slices' partial accumulators, in a fixed order, and finishes C.
//
// C is small, so each square of 16 x 16 gets a team of up to 8 warps, which divide the slices among them.
#pragma once

#include <cstdint>

#include <weft/block/shared_memory.hpp>
#include <weft/epilogue/finisher.hpp>
#include <weft/epilogue/stores/direct_store.hpp>

namespace weft::detail {

// Where KReduction has left the partials. A vector is a warp's 16 rows of the MMA's left operand by 8 of the right one.
struct SlotLayout {
  bool swapped;
  int slices;
  int tile_columns;  // of the slots
  int lhs_warps;
  int lhs_atoms;     // of a tile
  int rhs_vectors;   // of a tile, as far as it is used
  int warp_vectors;  // of a warp's atom
  int slot_vectors;

  // For a row of atoms and a column of vectors, in the first slice. There are few, so dividing costs little.
  WEFT_DEVICE std::int64_t vector_at(int atom, int column) const {
    const int lhs_tile = atom / lhs_atoms;
    const int rhs_tile = column / rhs_vectors;
    const int tile = swapped ? rhs_tile * tile_columns + lhs_tile : lhs_tile * tile_columns + rhs_tile;
    const int down = atom % lhs_atoms;
    const int across = column % rhs_vectors;
    const int warp = down % lhs_warps + across / warp_vectors * lhs_warps;
    const int own = (warp * (lhs_atoms / lhs_warps) + down / lhs_warps) * warp_vectors + across % warp_vectors;
    return std::int64_t{tile} * slices * slot_vectors + own;
  }
};

template <class Accumulator, class C, class Fusion>
struct SliceSumsKernel {
  static constexpr int side = MatrixAccumulator::rows;
  static constexpr int warps = 8;
  static constexpr int slices_at_once = 8;  // whose loads a warp has in flight

  static constexpr Target target = oldest_target;
  static constexpr int threads = warps * warp_size;
  static constexpr int resident_blocks = 2;
  static constexpr int pitch = side + 1;
  static constexpr int shared_bytes = warps * side * pitch * bytes_of<Accumulator>;

  struct Arguments {
    C c;
    EpilogueOptions<Fusion> options;
    SlotLayout layout;
    int team_warps;
    int squares_across;
    int squares;
  };

  WEFT_DEVICE static void run(const Arguments& arguments) {
    release_next_kernel();
    auto* shared = reinterpret_cast<Accumulator*>(held_shared_memory());
    const int warp = warp_index();
    const int square = (block_index() * warps + warp) / arguments.team_warps;
    const int down = square / arguments.squares_across;
    const int across = square % arguments.squares_across;
    const int in_team = warp % arguments.team_warps;
    if (square < arguments.squares) {
      add_slices(arguments, down, across, in_team, shared + warp * side * pitch);
    } else {
      wait_for_previous_kernel();
    }
    sync_block();
    if (square < arguments.squares && in_team == 0) finish(arguments, down, across, shared + warp * side * pitch);
  }

 private:
  using Layout = SubtileLayout<MatrixAccumulator, side, false>;
  using Vector = Fragment<Accumulator, 4>;
  static constexpr int vectors = Layout::values / Vector::size;
  static constexpr int vector_columns = side / vectors;

  // Leaves the sums of this warp's slices in `square`, by the rows of C.
  WEFT_DEVICE static void add_slices(const Arguments& arguments, int down, int across, int first, Accumulator* square) {
    const SlotLayout& layout = arguments.layout;
    const std::int64_t columns = layout.swapped ? arguments.options.rows : arguments.options.columns;
    Array<std::int64_t, vectors> starts;
    Array<bool, vectors> exists;
    WEFT_UNROLL
    for (int v = 0; v < vectors; ++v) {
      const int column = (layout.swapped ? down : across) * vectors + v;
      starts[v] = layout.vector_at(layout.swapped ? across : down, column);
      exists[v] = std::int64_t{column} * vector_columns < columns;
    }
    wait_for_previous_kernel();

    const auto* partials = static_cast<const Accumulator*>(arguments.options.workspace.partials);
    Array<Accumulator, Layout::values> sums{};
    WEFT_NO_UNROLL
    for (; first < layout.slices; first += slices_at_once * arguments.team_warps) {
      Array<Vector, slices_at_once * vectors> loaded;
      WEFT_UNROLL
      for (int i = 0; i < loaded.size; ++i) {
        const int slice = first + i / vectors * arguments.team_warps;
        const std::int64_t vector = starts[i % vectors] + std::int64_t{slice} * layout.slot_vectors;
        loaded[i] = {load_global<16>(partials, (vector * warp_size + lane_index()) * Vector::size,
                                     both(exists[i % vectors], slice < layout.slices))};
      }
      WEFT_UNROLL
      for (int i = 0; i < loaded.size * Vector::size; ++i) {
        sums[i % sums.size] = plus(sums[i % sums.size], loaded[i / Vector::size].get(i % Vector::size));
      }
    }
    WEFT_UNROLL
    for (int i = 0; i < sums.size; ++i) {
      const auto [row, column] = Layout::offset_of(lane_index(), i);
      store_shared<4>(square + (layout.swapped ? column * pitch + row : row * pitch + column),
                      {bit_cast<std::uint32_t>(sums[i])});
    }
  }

  WEFT_DEVICE static void finish(const Arguments& arguments, int down, int across, const Accumulator* squares) {
    Array<Accumulator, Layout::values> sums{};
    WEFT_NO_UNROLL
    for (int warp = 0; warp < arguments.team_warps; ++warp) {
      WEFT_UNROLL
      for (int i = 0; i < sums.size; ++i) {
        const auto [row, column] = Layout::offset_of(lane_index(), i);
        const Accumulator* partial = squares + (warp * side + row) * pitch + column;
        sums[i] = plus(sums[i], bit_cast<Accumulator>(load_shared<4>(partial)[0]));
      }
    }
    const Finisher<Layout, C, Fusion> finisher(arguments.options);
    const DirectStore<MatrixAccumulator, side, C> store(arguments.c, nullptr, 0);
    auto product = finisher.scaled(sums);
    if (finisher.reads_c()) finisher.add_c(product, 0, store.read(down, across));
    const auto result = finisher.finished({}, std::int64_t{down} * side, std::int64_t{across} * side, {}, {product});
    store.write(down, across, fragment_of<typename C::Value>(result));
  }
};

}  // namespace weft::detail
