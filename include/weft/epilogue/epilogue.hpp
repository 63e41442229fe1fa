// From accumulators to C: reduce over K, scale, add beta * C, apply the user's function, and store.
#pragma once

#include <cstdint>
#include <type_traits>

#include <weft/epilogue/direct_store.hpp>
#include <weft/epilogue/k_reduction.hpp>
#include <weft/epilogue/staged_store.hpp>

namespace weft::detail {

template <class Function>
struct EpilogueOptions {
  float alpha;
  float beta;
  WorkspaceSlots workspace;
  Function function;
};

// C's rows are those of the first operand.
template <class Tiled, class C, class Function>
class Epilogue {
  using Value = typename C::Value;
  using Store = std::conditional_t<Tiled::c_staging == Staging::shared, StagedStore<Tiled, C>, DirectStore<Tiled, C>>;
  using Reduction = KReduction<Tiled>;

  static constexpr int values = Store::Piece::size;
  static constexpr int pieces_across = Tiled::width / Store::piece_width;
  static constexpr int pieces = Tiled::repeats * pieces_across;

 public:
  struct Arguments {
    typename Store::Arguments store;
    EpilogueOptions<Function> options;
  };

  static constexpr bool splits_cluster = Reduction::through_cluster;
  static constexpr bool splits_workspace = Reduction::through_workspace;
  WEFT_HOST_DEVICE static constexpr Region<float> sums_region() { return Reduction::region(); }
  WEFT_HOST_DEVICE static constexpr Region<Value> tile_region() { return Store::region(); }

  static Arguments arguments(const C& c, const EpilogueOptions<Function>& options, Status& status) {
    return {Store::arguments(c, status), options};
  }

  WEFT_DEVICE Epilogue(const Arguments& arguments, float* sums, Value* tile, const ClusterPlace& cluster, int warp)
      : options_(arguments.options),
        reduction_(arguments.options.workspace, sums, cluster, warp),
        store_(arguments.store, tile, warp),
        warp_(warp) {}

  // The loop over pieces stays rolled, so the user's function and the stores are compiled once, not for each piece.
  WEFT_DEVICE void write(const typename Tiled::Accumulators& sums, const Work& work) {
    const WarpPlace place = Tiled::place(warp_);
    const std::int64_t top = (Tiled::swapped ? work.n : work.m) * (Tiled::first_rows / atom_rows) + place.first;
    const std::int64_t left = ((Tiled::swapped ? work.m : work.n) * Tiled::second_warps + place.second) * pieces_across;
    const int group = warp_ % Tiled::plane_warps / Store::group_warps;

    const auto deal = reduction_.publish(sums, work);
    WEFT_NO_UNROLL
    for (int piece = 0; piece < pieces; ++piece) {
      if (deal.split() && !deal.includes(group * pieces + piece)) continue;
      const auto at = divide(piece, Constant<pieces_across>{});
      write_piece(deal.split() ? scaled(reduction_.template total<values>(piece, work), 0) : pick(sums, piece),
                  top + at.quotient * Tiled::first_warps, left + at.remainder);
    }
    reduction_.retire();
  }

  // Once, before the block exits.
  WEFT_DEVICE void finish() const { store_.finish(); }

 private:
  using Piece = Array<float, values>;

  template <int Size>
  WEFT_DEVICE Piece scaled(const Array<float, Size>& sums, int first) const {
    Piece piece;
    WEFT_UNROLL
    for (int i = 0; i < values; ++i) {
      piece[i] = options_.alpha * sums[first + i];
      pin_register(piece[i]);
    }
    return piece;
  }

  // Registers cannot be indexed at run time, so each piece has a branch. The pins in `scaled` keep the branches apart.
  WEFT_DEVICE Piece pick(const typename Tiled::Accumulators& sums, int wanted) const {
    Piece picked{};
    WEFT_UNROLL
    for (int piece = 0; piece < pieces; ++piece) {
      if (piece == wanted) picked = scaled(sums[piece / pieces_across], piece % pieces_across * values);
    }
    return picked;
  }

  WEFT_DEVICE void write_piece(Piece piece, std::int64_t down, std::int64_t across) {
    if (options_.beta != 0) {
      const Piece old = to_floats(store_.read(down, across));
      WEFT_UNROLL
      for (int i = 0; i < values; ++i) piece[i] += options_.beta * old[i];
    }
    WEFT_UNROLL
    for (int i = 0; i < values; ++i) piece[i] = options_.function(piece[i]);
    store_.write(down, across, from_floats<Value>(piece));
  }

  const EpilogueOptions<Function>& options_;
  Reduction reduction_;
  Store store_;
  int warp_;
};

}  // namespace weft::detail
