// From accumulators to C, with each subtile in the warp that multiplied it: reduce over K, finish, and store.
#pragma once

#include <cstdint>
#include <type_traits>

#include <weft/epilogue/finisher.hpp>
#include <weft/epilogue/k_sums/k_reduction.hpp>
#include <weft/epilogue/stores/direct_store.hpp>
#include <weft/epilogue/stores/prefilled_store.hpp>

namespace weft::detail {

// Of the subtiles in which a tile is finished.
template <class Tiled, class Fusion>
constexpr int finished_width(int stored_width) {
  return max(stored_width, Tiled::swapped ? 1 : Fusion::traits.columns);
}

template <class Tiled, class C, class Fusion>
constexpr auto choose_store() {
  if constexpr (!can_stage<Tiled, C>) {
    return std::type_identity<DirectStore<typename Tiled::Atom, direct_width<Tiled>, C>>{};
  } else if constexpr (!defers_store<Tiled, C>) {
    return std::type_identity<StagedStore<Tiled, C>>{};
  } else if constexpr (prefilled_tensors<Tiled, C, Fusion>() != 0) {
    constexpr int width = finished_width<Tiled, Fusion>(StagedStore<Tiled, C>::subtile_width);
    return std::type_identity<PrefilledStore<Tiled, C, Fusion, width>>{};
  } else {
    return std::type_identity<DeferredStore<Tiled, C>>{};
  }
}

// Whether a warp has all the columns that the fusion wants side by side.
template <class Tiled>
constexpr bool holds_neighbours(const FusionTraits& fusion) {
  if (Tiled::swapped) return fusion.halves != Halves::interleaved && fusion.columns <= Tiled::Atom::rows;
  return Tiled::width % (fusion.sources() * max(fusion.columns, Tiled::Atom::least_width)) == 0;
}

// A warp's share of C's tile, in subtiles that are Width wide. Each is finished at once, and stored in `parts`.
template <class Stored, int Width, int StoredWidth>
struct Subtiles {
  using Layout = SubtileLayout<typename Stored::Atom::AccumulatorLayout, Width, Stored::swapped>;
  static constexpr int parts = Width / StoredWidth;
  static constexpr int across = Stored::width / Width;
  static constexpr int count = Stored::repeats * across;
};

// C's rows are those of the MMA's left operand.
template <class Tiled, class C, class Fusion>
class Epilogue {
  static constexpr FusionTraits fusion = Fusion::traits;
  // How the warps cover C's tile.
  using Stored = std::conditional_t<fusion.sources() == 2, typename Tiled::template OneRange<fusion.sources()>, Tiled>;
  using Value = typename C::Value;
  using Accumulator = typename Tiled::Accumulator;
  using Store = typename decltype(choose_store<Stored, C, Fusion>())::type;
  using Reduction = KReduction<Tiled>;

  static constexpr int width = finished_width<Tiled, Fusion>(Store::subtile_width);
  using Narrow = Subtiles<Stored, width, Store::subtile_width>;
  using Finishing = Finisher<typename Narrow::Layout, C, Fusion>;
  // A deferred tile is finished in subtiles as wide as the warp's share, so that all heads share one load of a periodic
  // matrix such as a rotary table. Not if the fusion writes: the layout of its partials follows Narrow's shape.
  static constexpr bool widens = fusion.periodic && !fusion.writes && !Tiled::swapped;
  using Wide = Subtiles<Stored, widens ? gcd(Stored::width, 256) : width, Store::subtile_width>;

  static constexpr bool defers = defers_store<Stored, C>;
  static constexpr TensorSet prefilled = prefilled_tensors<Stored, C, Fusion>();
  static constexpr bool prefills = prefilled != 0;

  using Rows = StagedRows<Tiled, Fusion>;
  static constexpr Region<std::byte> store_region = in_bytes(Store::region());

 public:
  struct Arguments {
    typename Store::Arguments store;
    OptionsFor<C, Fusion> options;
  };

  static constexpr EpilogueTraits traits{
      .partials = in_bytes(Reduction::region()),
      .staging = Rows::after(store_region),
      .splits_warps = true,
      .splits_cluster = Reduction::through_cluster,
      .splits_workspace = Reduction::through_workspace,
      .overlaps = true,
      .awaited_bytes = deferral_of<Stored, C>().sent * bytes_of<typename Store::Subtile> * Tiled::threads,
      .approaches = prefills || Rows::any || (fetches_at_start<Tiled> && fusion.tensors > 0),
      .subtile = Finishing::subtile};

  static Arguments arguments(const C& c, const OptionsFor<C, Fusion>& options, Status& status) {
    if constexpr (prefills) {
      return {Store::arguments(c, options.fusion, options.columns, status), options};
    } else {
      return {Store::arguments(c, status), options};
    }
  }

  WEFT_DEVICE Epilogue(const Arguments& arguments, const EpiloguePlace& place)
      : options_(arguments.options),
        reduction_(arguments.options.workspace, reinterpret_cast<Accumulator*>(place.partials), place.cluster,
                   place.warp),
        store_(arguments.store, reinterpret_cast<Value*>(place.staging), place.warp),
        rows_(place.staging + store_region.count),
        warp_(place.warp) {}

  // All blocks reach a tile's end together, so their warps take turns, and memory gets no burst that would hold up A
  // and B. While a warpgroup waits for its staged rows, another has the tensor cores.
  WEFT_DEVICE int lead() const {
    if constexpr (fetches_at_start<Tiled> || (Rows::any && !Rows::by_own_warp)) {
      return whole_tile;
    } else {
      constexpr int least = 12;   // in K blocks: memory takes a few microseconds to deliver a tile
      constexpr int spacing = 7;  // from one warp to the next
      return least + spacing * (Rows::any ? warp_ & -warps_per_warpgroup : warp_);
    }
  }

  WEFT_DEVICE void approach(const Work& work) const {
    if constexpr (prefills) {
      if (!stores_at_once(work)) store_.prefetch(work.member, corner_of(work));
    }
    if constexpr (fetches_at_start<Tiled>) prefetch(work);
    stage_rows(work);
  }

  // Shortly before write: the fusion's tensors start on their way while the last K block is multiplied.
  WEFT_DEVICE void expect([[maybe_unused]] const Work& work) const {
    if constexpr (prefills) {
      if (!stores_at_once(work)) store_.prefill(work.member, corner_of(work));
    }
    if constexpr (fusion.tensors > 0 && !fetches_at_start<Tiled>) prefetch(work);
  }

  WEFT_DEVICE void write(typename Tiled::Accumulators& accumulators, const Work& work) {
    if (Rows::any && (!is_approached<Tiled> || work.k_blocks == 0)) stage_rows(work);
    const Corner corner = corner_of(work);
    store_.select(work.member);
    if constexpr (defers) {
      if (!stores_at_once(work)) return defer(accumulators, work, corner);
    }
    write_by_subtiles(accumulators, work, corner);
    if constexpr (defers) store_.defer_nothing();
  }

  // A pipeline that lets the epilogue overlap its main loop calls this in K block k of each tile, counting from 0.
  WEFT_DEVICE void resume(int k) {
    if constexpr (defers) store_.resume(k);
  }

  // The next K block in which resume has something to do, or -1.
  WEFT_DEVICE int due() const {
    if constexpr (defers) return store_.due();
    return -1;
  }

  // Once, before the block exits.
  WEFT_DEVICE void finish() const { store_.finish(); }

 private:
  using Number = typename Finishing::Number;
  using Numbers = typename Finishing::Numbers;
  using Corner = SubtileCorner<Stored, Store::subtile_width>;
  using Part = typename Store::Subtile;

  WEFT_DEVICE Corner corner_of(const Work& work) const {
    const WarpPlace place = Tiled::place(fresh_scalar(warp_));
    return {(Tiled::swapped ? work.n : work.m) * (Stored::lhs_rows / Tiled::Atom::rows) + place.lhs,
            ((Tiled::swapped ? work.m : work.n) * Tiled::rhs_warps + place.rhs) * (Narrow::across * Narrow::parts)};
  }

  WEFT_DEVICE bool stores_at_once(const Work& work) const {
    return reduction_.splits(work) || options_.beta != 0 || !store_.accepts(work.next_k_blocks);
  }

  WEFT_DEVICE void prefetch(const Work& work) const {
    constexpr int rows = Stored::A::rows;
    if constexpr (prefills) {
      if (!stores_at_once(work)) {
        return Finishing(options_).template prefetch<rows, Stored::B::rows, Tiled::threads, prefilled>(work);
      }
    }
    Finishing(options_).template prefetch<rows, Stored::B::rows, Tiled::threads>(work);
  }

  WEFT_DEVICE void stage_rows(const Work& work) const {
    Finishing(options_).template stage<Rows::by_own_warp>(rows_, work);
  }

  // The tensor cores idle meanwhile, so an alpha of 1 skips even its multiplication: 2% of the time if K is 512.
  WEFT_DEVICE void defer(typename Tiled::Accumulators& accumulators, const Work& work, const Corner& corner) {
    constexpr bool in_place = std::is_same_v<Accumulator, Number>;
    if constexpr (in_place) {
      if (options_.alpha != 1) scale_in_place(accumulators);
    }
    using Cut = std::conditional_t<prefills, Narrow, Wide>;
    using Finishes = Finisher<typename Cut::Layout, C, Fusion>;
    const auto products = [&](int subtile) {
      typename Finishes::Products found;
      WEFT_UNROLL
      for (int half = 0; half < found.size; ++half) {
        if constexpr (in_place) {
          found[half] = subtile_of<Cut>(accumulators, source_of<Cut>(subtile, half));
        } else {
          found[half] = Finishes(options_).scaled(subtile_of<Cut>(accumulators, source_of<Cut>(subtile, half)));
        }
      }
      return found;
    };
    if constexpr (!prefills && Cut::parts == 1) {
      store_.put_aside([&](int subtile) { return part_of(finished<Cut>(work, corner, subtile, products(subtile)), 0); },
                       work.next_k_blocks, corner);
    } else {
      Array<Part, Cut::count * Cut::parts> all;
      WEFT_UNROLL
      for (int subtile = 0; subtile < Cut::count; ++subtile) {
        const auto result =
            finished<Cut, prefilled>(work, corner, subtile, products(subtile), taken(subtile, work, corner));
        WEFT_UNROLL
        for (int part = 0; part < Cut::parts; ++part) all[subtile * Cut::parts + part] = part_of(result, part);
      }
      store_.put_aside([&](int part) { return all[part]; }, work.next_k_blocks, corner);
    }
    // The next tile's first wgmma ignores them, but the compiler would keep their registers for it and spill instead.
    if constexpr (fusion.matrices > 0 || fusion.on_tiles || fusion.sources() > 1) accumulators = {};
  }

  WEFT_DEVICE auto taken([[maybe_unused]] int subtile, [[maybe_unused]] const Work& work,
                         [[maybe_unused]] const Corner& corner) {
    if constexpr (prefills) {
      return store_.take(subtile, work.member, corner);
    } else {
      return NoState{};
    }
  }

  // The pins keep this a branch.
  WEFT_DEVICE void scale_in_place(typename Tiled::Accumulators& accumulators) const {
    WEFT_UNROLL
    for (int i = 0; i < Tiled::repeats * Tiled::atom_accumulators; ++i) {
      Accumulator& accumulator = accumulators[i / Tiled::atom_accumulators][i % Tiled::atom_accumulators];
      pin_register(accumulator = Finishing(options_).scaled(accumulator));
    }
  }

  // This loop stays rolled, so the reduction, the loads of C and the stores are compiled once and not for each subtile.
  WEFT_DEVICE void write_by_subtiles(const typename Tiled::Accumulators& accumulators, const Work& work,
                                     const Corner& corner) {
    constexpr int parts = Narrow::parts;
    constexpr int subtiles = Narrow::count;
    const Finishing finisher(options_);
    const int group = warp_ % Tiled::k_slice_warps / Store::group_warps;
    typename Reduction::Ownership ownership{1, 0};
    if constexpr (Reduction::possible) ownership = reduction_.publish(accumulators, work);
    WEFT_NO_UNROLL
    for (int subtile = 0; subtile < subtiles; ++subtile) {
      if (!ownership.includes(group * subtiles + subtile)) continue;
      const int first = subtile * parts;
      if (is_beyond_strip<C>(corner.across(first) * Store::subtile_width, work.member)) continue;
      typename Finishing::Products products;
      WEFT_UNROLL
      for (int half = 0; half < products.size; ++half) {
        const int source = source_of<Narrow>(subtile, half);
        products[half] = finisher.scaled(reduction_.template total<Numbers::size>(accumulators, source, work));
      }
      const std::int64_t down = corner.down(first);
      const std::int64_t across = corner.across(first);
      if (finisher.reads_c()) {
        WEFT_UNROLL
        for (int part = 0; part < parts; ++part)
          finisher.add_c(products[0], part * Part::size, store_.read(down, across + part));
      }
      const Numbers result = finished<Narrow>(work, corner, subtile, products);
      WEFT_UNROLL
      for (int part = 0; part < parts; ++part) store_.write(down, across + part, part_of(result, part));
    }
    reduction_.retire();
  }

  // A subtile of C comes from the accumulators' one of the same number or, if C is gated, from two.
  template <class Cut>
  WEFT_DEVICE static int source_of(int subtile, [[maybe_unused]] int half) {
    if constexpr (fusion.halves == Halves::interleaved) {
      return 2 * subtile + half;
    } else if constexpr (fusion.sources() == 2) {
      constexpr int run = Tiled::swapped ? Cut::count : Cut::across;  // of subtiles from one half
      return subtile + (divide(subtile, Constant<run>{}).quotient + half) * run;
    } else {
      return subtile;
    }
  }

  template <class Cut, TensorSet Prefilled = 0, class Values = NoState>
  WEFT_DEVICE auto finished(const Work& work, const Corner& corner, int subtile, auto products,
                            const Values& values = {}) const {
    using Layout = typename Cut::Layout;
    if constexpr (fusion.halves == Halves::interleaved) deinterleave<Layout>(products[0], products[1]);
    const std::int64_t top = corner.down(subtile * Cut::parts) * Tiled::Atom::rows;
    const std::int64_t left = corner.across(subtile * Cut::parts) * Store::subtile_width;
    const std::int64_t row = Tiled::swapped ? left : top;
    return Finisher<Layout, C, Fusion>(options_).template finished<Prefilled>(work, row, Tiled::swapped ? top : left,
                                                                              rows_.from(work, row), products, values);
  }

  template <int Values>
  WEFT_DEVICE static Part part_of(const Array<Number, Values>& subtile, [[maybe_unused]] int part) {
    if constexpr (Values == Part::size) {
      return fragment_of<Value>(subtile);
    } else {
      Array<Number, Part::size> own;
      WEFT_UNROLL
      for (int i = 0; i < own.size; ++i) own[i] = subtile[part * own.size + i];
      return fragment_of<Value>(own);
    }
  }

  template <class Cut>
  WEFT_DEVICE static auto subtile_of(const typename Tiled::Accumulators& accumulators, int source) {
    constexpr int values = Cut::Layout::values;
    constexpr int across = Tiled::atom_accumulators / values;
    Array<Accumulator, values> result;
    WEFT_UNROLL
    for (int i = 0; i < values; ++i) result[i] = accumulators[source / across][source % across * values + i];
    return result;
  }

  const OptionsFor<C, Fusion>& options_;
  Reduction reduction_;
  Store store_;
  Rows rows_;
  int warp_;
};

}  // namespace weft::detail
