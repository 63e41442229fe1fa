// The epilogue for a fusion that wants neighbouring columns which lie in different warps.
//
// The tile passes through shared memory, some rows in each pass, and comes out with each subtile's columns in one
// warp. The halves of a gated B are told apart on the way.
#pragma once

#include <cstdint>

#include <weft/epilogue/finisher.hpp>
#include <weft/epilogue/fusion/gate.hpp>
#include <weft/epilogue/k_sums/k_reduction.hpp>
#include <weft/epilogue/stores/direct_store.hpp>
#include <weft/epilogue/stores/subtile_corner.hpp>

namespace weft::detail {

template <class Tiled, class C, class Fusion>
class RelaidEpilogue {
  static constexpr FusionTraits fusion = Fusion::traits;
  using Value = typename C::Value;
  using Accumulator = typename Tiled::Accumulator;
  using Reduction = KReduction<Tiled>;

  static constexpr int columns = Tiled::B::rows / fusion.sources();  // of C's tile
  static constexpr int pass_rows = gcd(Tiled::A::rows, 32);
  static constexpr int pitch = Tiled::B::rows + 4;  // so that neighbouring rows start in different banks

  static constexpr int width = max(fusion.columns, gcd(columns, 32));
  using Rows = RowsOfFourLanes<min(width / 4, 4)>;
  using Layout = SubtileLayout<Rows, width, false>;
  using Store = DirectStore<Rows, width, C, Tiled::swapped>;
  static constexpr Region<std::byte> pass_region =
      in_bytes(Region<Accumulator>{pass_rows * pitch, 16, storing | reducing});

 public:
  struct Arguments {
    C c;
    OptionsFor<C, Fusion> options;
  };

  static constexpr EpilogueTraits traits{.partials = in_bytes(Reduction::region()),
                                         .staging = StagedRows<Tiled, Fusion>::after(pass_region),
                                         .splits_warps = true,
                                         .splits_cluster = Reduction::through_cluster,
                                         .splits_workspace = Reduction::through_workspace,
                                         .overlaps = true,
                                         .awaited_bytes = Tiled::A::rows * columns * bytes_of<Value>,
                                         .approaches = fetches_at_start<Tiled> || fusion.staged > 0,
                                         .subtile = Finisher<Layout, C, Fusion>::subtile};

  static Arguments arguments(const C& c, const OptionsFor<C, Fusion>& options, Status&) { return {c, options}; }

  WEFT_DEVICE RelaidEpilogue(const Arguments& arguments, const EpiloguePlace& place)
      : finisher_(arguments.options),
        reduction_(arguments.options.workspace, reinterpret_cast<Accumulator*>(place.partials), place.cluster,
                   place.warp),
        store_(arguments.c, nullptr, place.warp),
        shared_(reinterpret_cast<Accumulator*>(place.staging)),
        rows_(place.staging + pass_region.count),
        warp_(place.warp) {}

  WEFT_DEVICE static int lead() { return whole_tile; }
  WEFT_DEVICE void approach(const Work& work) const {
    if constexpr (fetches_at_start<Tiled>) finisher_.template prefetch<Tiled::A::rows, columns, Tiled::threads>(work);
    finisher_.template stage<false>(rows_, work);
  }
  WEFT_DEVICE void expect([[maybe_unused]] const Work& work) const {
    if constexpr (!fetches_at_start<Tiled>) finisher_.template prefetch<Tiled::A::rows, columns, Tiled::threads>(work);
  }
  WEFT_DEVICE void resume(int) const {}
  WEFT_DEVICE static int due() { return -1; }
  WEFT_DEVICE void finish() const {}

  // The blocks that share a tile's K divide its passes among them.
  WEFT_DEVICE void write(const typename Tiled::Accumulators& accumulators, const Work& work) {
    if (!is_approached<Tiled> || work.k_blocks == 0) finisher_.template stage<false>(rows_, work);
    store_.select(work.member);
    typename Reduction::Ownership ownership{1, 0};
    if constexpr (Reduction::possible) ownership = reduction_.publish(accumulators, work);
    const typename Reduction::Ownership of_block{ownership.k_slices / Tiled::k_warps, ownership.own / Tiled::k_warps};
    WEFT_NO_UNROLL
    for (int pass = 0; pass < Tiled::A::rows / pass_rows; ++pass) {
      if (!of_block.includes(pass)) continue;
      lay_down(accumulators, work, pass);
      sync_threads(multipliers_barrier, Tiled::threads);
      pick_up(work, pass);
      sync_threads(multipliers_barrier, Tiled::threads);
    }
    reduction_.retire();
  }

 private:
  // (row, half, C's column)
  WEFT_HOST_DEVICE static constexpr auto pass_layout() {
    return strided<int>(tuple(Constant<pass_rows>{}, Constant<fusion.sources()>{}, Constant<columns>{}),
                        tuple(Constant<pitch>{}, Constant<columns>{}, Constant<1>{}));
  }

  // The same as the MMA has it, where the halves take turns in runs.
  WEFT_HOST_DEVICE static constexpr auto as_multiplied() {
    constexpr int run = fusion.halves == Halves::none          ? columns
                        : fusion.halves == Halves::interleaved ? 1
                                                               : half_run<Tiled>;
    constexpr auto runs = transform(pass_layout(), pass_through<2>(), unmerge(Rest{}, Constant<run>{}));
    return transpose_if<Tiled::swapped>(transform(reorder<0, 2, 1, 3>(runs), pass_through(), merge<3>()));
  }

  WEFT_DEVICE void lay_down(const typename Tiled::Accumulators& accumulators, const Work& work, int pass) const {
    using Atom = typename Tiled::Atom;
    constexpr int part_width = gcd(Tiled::width, max(16, Atom::least_width));
    constexpr int values = Atom::rows * part_width / warp_size;
    constexpr int parts_across = Tiled::width / part_width;
    constexpr int in_pass = pass_rows / (Tiled::swapped ? part_width : Atom::rows);
    constexpr auto parts = Atom::template accumulator<part_width>(as_multiplied());
    const WarpPlace place = Tiled::place(warp_);
    const SubtileCorner<Tiled, part_width> corner{place.lhs, place.rhs * parts_across};
    WEFT_NO_UNROLL
    for (int part = place.k; part < Tiled::repeats * parts_across; part += Tiled::k_warps) {
      auto down = static_cast<int>(corner.down(part));
      auto across = static_cast<int>(corner.across(part));
      int& along_rows = Tiled::swapped ? across : down;
      along_rows -= pass * in_pass;
      if (along_rows < 0 || along_rows >= in_pass) continue;
      store(Window(shared_tensor<16>(shared_, parts), down, across, fresh_lane_index()),
            fragment_of<Accumulator>(reduction_.template total<values>(accumulators, part, work)));
    }
  }

  WEFT_DEVICE void pick_up(const Work& work, int pass) const {
    constexpr int subtiles_down = pass_rows / Rows::rows;
    constexpr int subtiles_across = columns / width;
    constexpr auto subtiles = Rows::template accumulator<width>(transform(pass_layout(), pass_through(), merge<2>()));
    WEFT_NO_UNROLL
    for (int subtile = warp_; subtile < subtiles_down * subtiles_across; subtile += Tiled::warps) {
      const Division<int> at = divide(subtile, Constant<subtiles_across>{});
      const std::int64_t down = work.m * (Tiled::A::rows / Rows::rows) + pass * subtiles_down + at.quotient;
      const std::int64_t across = work.n * subtiles_across + at.remainder;
      typename Finisher<Layout, C, Fusion>::Products products;
      WEFT_UNROLL
      for (int half = 0; half < products.size; ++half) {
        const Window own(shared_tensor<16>(shared_, subtiles), at.quotient, half * subtiles_across + at.remainder,
                         fresh_lane_index());
        products[half] = finisher_.scaled(values_of<Accumulator>(load(own)));
      }
      if (finisher_.reads_c()) finisher_.add_c(products[0], 0, store_.read(down, across));
      const std::int64_t row = down * Rows::rows;
      store_.write(down, across,
                   fragment_of<Value>(finisher_.finished(work, row, across * width, rows_.from(work, row), products)));
    }
  }

  Finisher<Layout, C, Fusion> finisher_;
  Reduction reduction_;
  Store store_;
  Accumulator* shared_;
  StagedRows<Tiled, Fusion> rows_;
  int warp_;
};

}  // namespace weft::detail
