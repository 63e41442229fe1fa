// From accumulators to C: reduce over K, scale, add beta * C, apply the user's function, and store.
#pragma once

#include <cstdint>
#include <type_traits>

#include <weft/epilogue/deferred_store.hpp>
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

template <class Tiled, class C>
using StoreFor =
    std::conditional_t<Tiled::c_staging == Staging::direct, DirectStore<Tiled, C>,
                       std::conditional_t<can_defer<Tiled, C>(), DeferredStore<Tiled, C>, StagedStore<Tiled, C>>>;

// C's rows are those of the first operand.
template <class Tiled, class C, class Function>
class Epilogue {
  using Value = typename C::Value;
  using Store = StoreFor<Tiled, C>;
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

  WEFT_DEVICE void write(const typename Tiled::Accumulators& sums, const Work& work) {
    const WarpPlace place = Tiled::place(warp_);
    const Corner corner{(Tiled::swapped ? work.n : work.m) * (Tiled::first_rows / Tiled::Atom::rows) + place.first,
                        ((Tiled::swapped ? work.m : work.n) * Tiled::second_warps + place.second) * pieces_across};
    if constexpr (defers) {
      if (!reduction_.splits(work) && options_.beta == 0 && store_.accepts(work.next_k_blocks)) {
        return defer(sums, work, corner);
      }
    }
    write_by_pieces(sums, work, corner);
    if constexpr (defers) store_.defer_nothing();
  }

  // A pipeline that lets the epilogue overlap its main loop calls this in K block k of each tile, counting from 0.
  WEFT_DEVICE void resume(int k) {
    if constexpr (defers) store_.resume(k);
  }

  // Once, before the block exits.
  WEFT_DEVICE void finish() const { store_.finish(); }

 private:
  using Floats = Array<float, values>;
  using Corner = PieceCorner<Tiled, Store::piece_width>;
  static constexpr bool defers = std::is_same_v<Store, DeferredStore<Tiled, C>>;

  // The tensor cores idle meanwhile, so the plainest GEMM skips even the multiplication: 2% of the time if K is 512.
  WEFT_DEVICE void defer(const typename Tiled::Accumulators& sums, const Work& work, const Corner& corner) {
    if (std::is_same_v<Function, Identity> && !Tiled::has_ring && options_.alpha == 1) {
      store_.put_aside([&](int piece) { return finished(piece_of(sums, piece)); });
    } else {
      store_.put_aside([&](int piece) { return finished(scaled(piece_of(sums, piece))); });
    }
    store_.send_over(work.next_k_blocks, corner);
  }

  // This loop stays rolled, so the reduction, the loads of C and the stores are compiled once and not for each piece.
  WEFT_DEVICE void write_by_pieces(const typename Tiled::Accumulators& sums, const Work& work, const Corner& corner) {
    const int group = warp_ % Tiled::plane_warps / Store::group_warps;
    typename Reduction::Deal deal{1, 0};
    if constexpr (Reduction::possible) deal = reduction_.publish(sums, work);
    WEFT_NO_UNROLL
    for (int piece = 0; piece < pieces; ++piece) {
      if (!deal.includes(group * pieces + piece)) continue;
      Floats result = scaled(reduction_.template total<values>(sums, piece, work));
      if (options_.beta != 0) {
        const Floats old = to_floats(store_.read(corner.down(piece), corner.across(piece)));
        WEFT_UNROLL
        for (int i = 0; i < values; ++i) result[i] += options_.beta * old[i];
      }
      store_.write(corner.down(piece), corner.across(piece), finished(result));
    }
    reduction_.retire();
  }

  WEFT_DEVICE Floats scaled(Floats piece) const {
    WEFT_UNROLL
    for (int i = 0; i < values; ++i) piece[i] *= options_.alpha;
    return piece;
  }

  WEFT_DEVICE static Floats piece_of(const typename Tiled::Accumulators& sums, int piece) {
    Floats result;
    WEFT_UNROLL
    for (int i = 0; i < values; ++i) result[i] = sums[piece / pieces_across][piece % pieces_across * values + i];
    return result;
  }

  WEFT_DEVICE typename Store::Piece finished(Floats piece) const {
    WEFT_UNROLL
    for (int i = 0; i < values; ++i) piece[i] = options_.function(piece[i]);
    return from_floats<Value>(piece);
  }

  const EpilogueOptions<Function>& options_;
  Reduction reduction_;
  Store store_;
  int warp_;
};

}  // namespace weft::detail
