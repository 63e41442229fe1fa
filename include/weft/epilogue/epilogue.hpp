// From accumulators to C: reduce over K, scale, add beta * C, apply the caller's fusion, and store.
#pragma once

#include <cstdint>
#include <type_traits>

#include <weft/epilogue/deferred_store.hpp>
#include <weft/epilogue/direct_store.hpp>
#include <weft/epilogue/fusion.hpp>
#include <weft/epilogue/k_reduction.hpp>
#include <weft/epilogue/protocol.hpp>
#include <weft/epilogue/staged_store.hpp>

namespace weft::detail {

template <class Tiled, class C>
using StoreFor = std::conditional_t<
    Tiled::c_staging == Staging::direct, DirectStore<Tiled, C>,
    std::conditional_t<(deferral_of<Tiled, C>().buffered > 0), DeferredStore<Tiled, C>, StagedStore<Tiled, C>>>;

// C's rows are those of the MMA's left operand.
template <class Tiled, class C, class Fusion>
class Epilogue {
  static constexpr bool gated = is_gated<Fusion>;
  using Stored = std::conditional_t<gated, typename Tiled::Halved, Tiled>;  // how the warps cover C's tile
  using Value = typename C::Value;
  using Accumulator = typename Tiled::Accumulator;
  using Store = StoreFor<Stored, C>;
  using Reduction = KReduction<Tiled>;

  static constexpr int values = Store::Subtile::size;
  static constexpr int subtiles_across = Stored::width / Store::subtile_width;
  static constexpr int subtiles = Stored::repeats * subtiles_across;

 public:
  struct Arguments {
    typename Store::Arguments store;
    EpilogueOptions<Fusion> options;
  };

  static constexpr EpilogueTraits traits{
      .partials = in_bytes(Reduction::region()),
      .staging = in_bytes(Store::region()),
      .splits_warps = true,
      .splits_cluster = Reduction::through_cluster,
      .splits_workspace = Reduction::through_workspace,
      .fuses_tensors = true,
      .overlaps = true,
      .awaited_bytes = deferral_of<Stored, C>().sent * bytes_of<typename Store::Subtile> * Tiled::threads};

  static Arguments arguments(const C& c, const EpilogueOptions<Fusion>& options, Status& status) {
    return {Store::arguments(c, status), options};
  }

  WEFT_DEVICE Epilogue(const Arguments& arguments, const EpiloguePlace& place)
      : options_(arguments.options),
        reduction_(arguments.options.workspace, reinterpret_cast<Accumulator*>(place.partials), place.cluster,
                   place.warp),
        store_(arguments.store, reinterpret_cast<Value*>(place.staging), place.warp),
        warp_(place.warp) {}

  // Shortly before write: the fusion's tensors start on their way while the last K block is multiplied.
  WEFT_DEVICE void expect(const Work& work) const {
    if constexpr (has_tensors<Fusion>) prefetch(work, options_.fusion.extras);
  }

  WEFT_DEVICE void write(typename Tiled::Accumulators& accumulators, const Work& work) {
    const WarpPlace place = Tiled::place(warp_);
    const Corner corner{(Tiled::swapped ? work.n : work.m) * (Stored::lhs_rows / Tiled::Atom::rows) + place.lhs,
                        ((Tiled::swapped ? work.m : work.n) * Tiled::rhs_warps + place.rhs) * subtiles_across};
    store_.select(work.member);
    if constexpr (defers) {
      if (!reduction_.splits(work) && options_.beta == 0 && store_.accepts(work.next_k_blocks)) {
        return defer(accumulators, work, corner);
      }
    }
    write_by_subtiles(accumulators, work, corner);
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
  using Corner = SubtileCorner<Stored, Store::subtile_width>;
  using Elements = SubtileElements<typename Tiled::Atom, Store::subtile_width, Tiled::swapped>;
  static constexpr bool defers = std::is_same_v<Store, DeferredStore<Stored, C>>;

  // The tensor cores idle meanwhile, so an alpha of 1 skips even its multiplication: 2% of the time if K is 512.
  WEFT_DEVICE void defer(typename Tiled::Accumulators& accumulators, const Work& work, const Corner& corner) {
    constexpr bool in_place = std::is_same_v<Accumulator, Number>;
    if constexpr (in_place) {
      if (options_.alpha != 1) scale_in_place(accumulators);
    }
    const auto product = [&](int source) {
      if constexpr (in_place) {
        return subtile_of(accumulators, source);
      } else {
        return scaled(subtile_of(accumulators, source));
      }
    };
    store_.put_aside([&](int subtile) { return finished(work, corner, subtile, product); }, work.next_k_blocks, corner);
  }

  // The pins keep this a branch.
  WEFT_DEVICE void scale_in_place(typename Tiled::Accumulators& accumulators) const {
    WEFT_UNROLL
    for (int i = 0; i < Tiled::repeats * Tiled::atom_accumulators; ++i) {
      Accumulator& accumulator = accumulators[i / Tiled::atom_accumulators][i % Tiled::atom_accumulators];
      pin_register(accumulator = scaled(accumulator));
    }
  }

  // This loop stays rolled, so the reduction, the loads of C and the stores are compiled once and not for each subtile.
  WEFT_DEVICE void write_by_subtiles(const typename Tiled::Accumulators& accumulators, const Work& work,
                                     const Corner& corner) {
    const int group = warp_ % Tiled::k_slice_warps / Store::group_warps;
    typename Reduction::Ownership ownership{1, 0};
    if constexpr (Reduction::possible) ownership = reduction_.publish(accumulators, work);
    WEFT_NO_UNROLL
    for (int subtile = 0; subtile < subtiles; ++subtile) {
      if (!ownership.includes(group * subtiles + subtile)) continue;
      const auto product = [&](int source) {
        Numbers result = scaled(reduction_.template total<values>(accumulators, source, work));
        if (!gated && options_.beta != 0) {
          const Numbers old = values_of<Number>(store_.read(corner.down(subtile), corner.across(subtile)));
          WEFT_UNROLL
          for (int i = 0; i < values; ++i)
            result[i] = plus(result[i], times(static_cast<Number>(options_.beta), old[i]));
        }
        return result;
      };
      store_.write(corner.down(subtile), corner.across(subtile), finished(work, corner, subtile, product));
    }
    reduction_.retire();
  }

  // product(source) gives the accumulators' subtile number `source`, scaled. A subtile of C comes from the one of the
  // same number or, if C is gated, from one in each half.
  template <class Product>
  WEFT_DEVICE typename Store::Subtile finished(const Work& work, const Corner& corner, int subtile,
                                               const Product& product) const {
    PositionInC position{};
    if constexpr (has_tensors<Fusion>)
      position = Elements::first(work.member, corner.down(subtile), corner.across(subtile));
    constexpr int run = Tiled::swapped ? subtiles : subtiles_across;  // of subtiles from one half
    const int source = gated ? subtile + divide(subtile, Constant<run>{}).quotient * run : subtile;
    Numbers result = fused(product(source), position, options_.fusion.extras);
    if constexpr (gated) {
      position.column += options_.up_column;
      const Numbers up = fused(product(source + run), position, options_.fusion.extras);
      WEFT_UNROLL
      for (int i = 0; i < values; ++i) result[i] = as_number(options_.fusion.gate(result[i], up[i]));
    }
    return fragment_of<Value>(result);
  }

  template <int... I, class... Extras>
  WEFT_DEVICE Numbers fused(const Numbers& subtile, [[maybe_unused]] const PositionInC& position,
                            [[maybe_unused]] const TupleItems<Indices<I...>, Extras...>& extras) const {
    return each(subtile, Elements::load(get<I>(extras), position)...);
  }

  template <class... Loaded>
  WEFT_DEVICE Numbers each(Numbers subtile, const Loaded&... loaded) const {
    WEFT_UNROLL
    for (int i = 0; i < values; ++i) subtile[i] = as_number(options_.fusion.function(subtile[i], loaded[i]...));
    return subtile;
  }

  template <int... I, class... Extras>
  WEFT_DEVICE void prefetch(const Work& work, const TupleItems<Indices<I...>, Extras...>& extras) const {
    constexpr int rows = Stored::A::rows;
    constexpr int columns = Stored::B::rows;
    for (int half = 0; half < (gated ? 2 : 1); ++half) {
      const PositionInC position{work.member, work.m * rows, work.n * columns + half * options_.up_column};
      (ExtraFrom<Extras>(get<I>(extras), position).template prefetch<rows, columns, Tiled::threads>(), ...);
    }
  }

  // Rounded by itself, so that each way to store gives a fusion the same bits.
  WEFT_DEVICE Number scaled(Accumulator accumulator) const {
    if constexpr (std::is_integral_v<Number>) {
      return times(accumulator, static_cast<Number>(options_.alpha));
    } else {
      return rounded_product(static_cast<float>(accumulator), options_.alpha);
    }
  }

  // Turning a float into an int32 C would silently truncate it.
  template <class Result>
  WEFT_DEVICE static Number as_number(Result result) {
    static_assert(std::is_integral_v<Result> || !std::is_integral_v<Number>,
                  "for an int32 C, an epilogue must give integers");
    return static_cast<Number>(result);
  }

  WEFT_DEVICE Numbers scaled(const Array<Accumulator, values>& source) const {
    Numbers result;
    WEFT_UNROLL
    for (int i = 0; i < values; ++i) result[i] = scaled(source[i]);
    return result;
  }

  WEFT_DEVICE static Array<Accumulator, values> subtile_of(const typename Tiled::Accumulators& accumulators,
                                                           int source) {
    constexpr int across = Tiled::atom_accumulators / values;
    Array<Accumulator, values> result;
    WEFT_UNROLL
    for (int i = 0; i < values; ++i) result[i] = accumulators[source / across][source % across * values + i];
    return result;
  }

  const EpilogueOptions<Fusion>& options_;
  Reduction reduction_;
  Store store_;
  int warp_;
};

}  // namespace weft::detail
