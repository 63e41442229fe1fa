// The second kernel of split-K: it adds the K slices' partial accumulators, in a fixed order, and finishes C.
//
// C is small, so each square of 16 x 16 gets a team of up to 8 warps, which divide the slices among them.
#pragma once

#include <cstdint>

#include <weft/block/shared_memory.hpp>
#include <weft/epilogue/finisher.hpp>
#include <weft/epilogue/k_sums/slot_layout.hpp>
#include <weft/epilogue/stores/direct_store.hpp>

namespace weft::detail {

// Atom is the accumulator layout of the GEMM's.
template <class Atom, class Accumulator, class C, class Fusion>
struct SliceSumsKernel {
  static constexpr int side = SquareOf<Atom>::side;
  static constexpr int warps = 8;
  static constexpr int sum_bytes = bytes_of<Accumulator>;
  static constexpr int slices_at_once = 32 / sum_bytes;  // whose loads a warp has in flight

  static constexpr Target target = oldest_target;
  static constexpr int threads = warps * warp_size;
  static constexpr int resident_blocks = 2;
  static constexpr int pitch = side + 1;
  static constexpr int shared_bytes = warps * side * pitch * sum_bytes;

  struct Arguments {
    C c;
    OptionsFor<C, Fusion> options;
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
  static constexpr int atom_vectors = Atom::rows * Atom::least_width / Vector::size;

  // Leaves the sums of this warp's slices in `square`, by the rows of C.
  WEFT_DEVICE static void add_slices(const Arguments& arguments, int down, int across, int first, Accumulator* square) {
    const SlotLayout& layout = arguments.layout;
    const std::int64_t columns = layout.swapped ? arguments.options.rows : arguments.options.columns;
    Array<std::int64_t, vectors> starts;
    Array<bool, vectors> exists;
    WEFT_UNROLL
    for (int v = 0; v < vectors; ++v) {
      const auto place = SquareOf<Atom>::place_of(layout.swapped ? across : down, layout.swapped ? down : across, v);
      starts[v] = layout.atom_at(place.atom_row, place.atom_column) * atom_vectors + place.vector;
      exists[v] = std::int64_t{place.atom_column} * Atom::least_width < columns;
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
        const std::int64_t vector = starts[i % vectors] + std::int64_t{slice} * layout.slot_atoms * atom_vectors;
        const Window window(global_tensor<16>(partials + vector * Vector::size, dense(Constant<Vector::size>{})));
        loaded[i] = load_if<Reuse::expected>(both(exists[i % vectors], slice < layout.slices), window);
      }
      WEFT_UNROLL
      for (int i = 0; i < loaded.size * Vector::size; ++i) {
        sums[i % sums.size] = plus(sums[i % sums.size], loaded[i / Vector::size].get(i % Vector::size));
      }
    }
    WEFT_UNROLL
    for (int i = 0; i < sums.size; ++i) {
      const auto [row, column] = SquareOf<Atom>::offset_of(i);
      store_shared<sum_bytes>(square + (layout.swapped ? column * pitch + row : row * pitch + column),
                              bit_cast<Words<sum_bytes>>(sums[i]));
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
        sums[i] = plus(sums[i], bit_cast<Accumulator>(load_shared<sum_bytes>(partial)));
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
