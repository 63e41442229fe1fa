// From accumulators to C: reduce over K, scale, add beta * C, apply the caller's fusion, and store.
#pragma once

#include <cstdint>
#include <type_traits>

#include <weft/epilogue/deferred_store.hpp>
#include <weft/epilogue/direct_store.hpp>
#include <weft/epilogue/fusion.hpp>
#include <weft/epilogue/k_reduction.hpp>
#include <weft/epilogue/staged_store.hpp>

namespace weft::detail {

template <class Fusion>
struct EpilogueOptions {
  float alpha;
  float beta;
  WorkspaceSlots workspace;
  std::int64_t up_column;  // where the second half of a gated B starts
  Fusion fusion;
};

template <class Tiled, class C>
using StoreFor = std::conditional_t<
    Tiled::c_staging == Staging::direct, DirectStore<Tiled, C>,
    std::conditional_t<(deferral_of<Tiled, C>().buffered > 0), DeferredStore<Tiled, C>, StagedStore<Tiled, C>>>;

// C's rows are those of the first operand.
template <class Tiled, class C, class Fusion>
class Epilogue {
  static constexpr bool gated = is_gated<Fusion>;
  using Stored = std::conditional_t<gated, typename Tiled::Halved, Tiled>;  // how the warps cover C's tile
  using Value = typename C::Value;
  using Sum = typename Tiled::Sum;
  using Store = StoreFor<Stored, C>;
  using Reduction = KReduction<Tiled>;

  static constexpr int values = Store::Piece::size;
  static constexpr int pieces_across = Stored::width / Store::piece_width;
  static constexpr int pieces = Stored::repeats * pieces_across;

 public:
  struct Arguments {
    typename Store::Arguments store;
    EpilogueOptions<Fusion> options;
  };

  static constexpr bool splits_cluster = Reduction::through_cluster;
  static constexpr bool splits_workspace = Reduction::through_workspace;
  // Of each tile, that must leave before the next one can start.
  static constexpr int awaited_bytes = deferral_of<Stored, C>().sent * bytes_of<typename Store::Piece> * Tiled::threads;
  WEFT_HOST_DEVICE static constexpr Region<Sum> sums_region() { return Reduction::region(); }
  WEFT_HOST_DEVICE static constexpr Region<Value> tile_region() { return Store::region(); }

  static Arguments arguments(const C& c, const EpilogueOptions<Fusion>& options, Status& status) {
    return {Store::arguments(c, status), options};
  }

  WEFT_DEVICE Epilogue(const Arguments& arguments, Sum* sums, Value* tile, const ClusterPlace& cluster, int warp)
      : options_(arguments.options),
        reduction_(arguments.options.workspace, sums, cluster, warp),
        store_(arguments.store, tile, warp),
        warp_(warp) {}

  // Shortly before write: the fusion's tensors start on their way while the last K block is multiplied.
  WEFT_DEVICE void expect(const Work& work) const {
    if constexpr (has_tensors<Fusion>) prefetch(work, options_.fusion.extras);
  }

  WEFT_DEVICE void write(typename Tiled::Accumulators& sums, const Work& work) {
    const WarpPlace place = Tiled::place(warp_);
    const Corner corner{(Tiled::swapped ? work.n : work.m) * (Stored::first_rows / Tiled::Atom::rows) + place.first,
                        ((Tiled::swapped ? work.m : work.n) * Tiled::second_warps + place.second) * pieces_across};
    store_.select(work.member);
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
  using Number = std::conditional_t<std::is_same_v<Value, std::int32_t>, std::int32_t, float>;
  using Numbers = Array<Number, values>;
  using Corner = PieceCorner<Stored, Store::piece_width>;
  using Cells = PieceCells<typename Tiled::Atom, Store::piece_width, Tiled::swapped>;
  static constexpr bool defers = std::is_same_v<Store, DeferredStore<Stored, C>>;

  // The tensor cores idle meanwhile, so an alpha of 1 skips even its multiplication: 2% of the time if K is 512.
  WEFT_DEVICE void defer(typename Tiled::Accumulators& sums, const Work& work, const Corner& corner) {
    constexpr bool in_place = std::is_same_v<Sum, Number>;
    if constexpr (in_place) {
      if (options_.alpha != 1) scale_in_place(sums);
    }
    const auto product = [&](int part) {
      if constexpr (in_place) {
        return part_of(sums, part);
      } else {
        return scaled(part_of(sums, part));
      }
    };
    store_.put_aside([&](int piece) { return finished(work, corner, piece, product); }, work.next_k_blocks, corner);
  }

  // The pins keep this a branch.
  WEFT_DEVICE void scale_in_place(typename Tiled::Accumulators& sums) const {
    WEFT_UNROLL
    for (int i = 0; i < Tiled::repeats * Tiled::sums; ++i) {
      Sum& sum = sums[i / Tiled::sums][i % Tiled::sums];
      pin_register(sum = scaled(sum));
    }
  }

  // This loop stays rolled, so the reduction, the loads of C and the stores are compiled once and not for each piece.
  WEFT_DEVICE void write_by_pieces(const typename Tiled::Accumulators& sums, const Work& work, const Corner& corner) {
    const int group = warp_ % Tiled::plane_warps / Store::group_warps;
    typename Reduction::Deal deal{1, 0};
    if constexpr (Reduction::possible) deal = reduction_.publish(sums, work);
    WEFT_NO_UNROLL
    for (int piece = 0; piece < pieces; ++piece) {
      if (!deal.includes(group * pieces + piece)) continue;
      const auto product = [&](int part) {
        Numbers result = scaled(reduction_.template total<values>(sums, part, work));
        if (!gated && options_.beta != 0) {
          const Numbers old = values_of<Number>(store_.read(corner.down(piece), corner.across(piece)));
          WEFT_UNROLL
          for (int i = 0; i < values; ++i)
            result[i] = plus(result[i], times(static_cast<Number>(options_.beta), old[i]));
        }
        return result;
      };
      store_.write(corner.down(piece), corner.across(piece), finished(work, corner, piece, product));
    }
    reduction_.retire();
  }

  // A part is as many sums as a piece has values, and product(part) gives them scaled. Unless C is gated, a piece is
  // the part of the same number.
  template <class Product>
  WEFT_DEVICE typename Store::Piece finished(const Work& work, const Corner& corner, int piece,
                                             const Product& product) const {
    Spot spot{};
    if constexpr (has_tensors<Fusion>) spot = Cells::first(work.member, corner.down(piece), corner.across(piece));
    constexpr int run = Tiled::swapped ? pieces : pieces_across;  // of parts from one half
    const int part = gated ? piece + divide(piece, Constant<run>{}).quotient * run : piece;
    Numbers result = fused(product(part), spot, options_.fusion.extras);
    if constexpr (gated) {
      spot.column += options_.up_column;
      const Numbers up = fused(product(part + run), spot, options_.fusion.extras);
      WEFT_UNROLL
      for (int i = 0; i < values; ++i) result[i] = as_number(options_.fusion.gate(result[i], up[i]));
    }
    return fragment_of<Value>(result);
  }

  template <int... I, class... Extras>
  WEFT_DEVICE Numbers fused(const Numbers& piece, [[maybe_unused]] const Spot& spot,
                            [[maybe_unused]] const TupleItems<Indices<I...>, Extras...>& extras) const {
    return each(piece, Cells::load(get<I>(extras), spot)...);
  }

  template <class... Loaded>
  WEFT_DEVICE Numbers each(Numbers piece, const Loaded&... loaded) const {
    WEFT_UNROLL
    for (int i = 0; i < values; ++i) piece[i] = as_number(options_.fusion.function(piece[i], loaded[i]...));
    return piece;
  }

  template <int... I, class... Extras>
  WEFT_DEVICE void prefetch(const Work& work, const TupleItems<Indices<I...>, Extras...>& extras) const {
    constexpr int rows = Stored::A::rows;
    constexpr int columns = Stored::B::rows;
    for (int half = 0; half < (gated ? 2 : 1); ++half) {
      const Spot spot{work.member, work.m * rows, work.n * columns + half * options_.up_column};
      (ExtraFrom<Extras>(get<I>(extras), spot).template prefetch<rows, columns, Tiled::threads>(), ...);
    }
  }

  // Rounded by itself, so that each way to store gives a fusion the same bits.
  WEFT_DEVICE Number scaled(Sum sum) const {
    if constexpr (std::is_integral_v<Number>) {
      return times(sum, static_cast<Number>(options_.alpha));
    } else {
      return rounded_product(static_cast<float>(sum), options_.alpha);
    }
  }

  // Turning a float into an int32 C would silently truncate it.
  template <class Result>
  WEFT_DEVICE static Number as_number(Result result) {
    static_assert(std::is_integral_v<Result> || !std::is_integral_v<Number>,
                  "for an int32 C, an epilogue must give integers");
    return static_cast<Number>(result);
  }

  WEFT_DEVICE Numbers scaled(const Array<Sum, values>& part) const {
    Numbers result;
    WEFT_UNROLL
    for (int i = 0; i < values; ++i) result[i] = scaled(part[i]);
    return result;
  }

  WEFT_DEVICE static Array<Sum, values> part_of(const typename Tiled::Accumulators& sums, int part) {
    constexpr int across = Tiled::sums / values;
    Array<Sum, values> result;
    WEFT_UNROLL
    for (int i = 0; i < values; ++i) result[i] = sums[part / across][part % across * values + i];
    return result;
  }

  const EpilogueOptions<Fusion>& options_;
  Reduction reduction_;
  Store store_;
  int warp_;
};

}  // namespace weft::detail
