// From a subtile's accumulators to its elements of C: alpha, beta, and the call's fusion.
#pragma once

#include <cstdint>
#include <type_traits>

#include <weft/epilogue/fusion/fusion.hpp>
#include <weft/epilogue/fusion/staged_rows.hpp>
#include <weft/epilogue/protocol.hpp>
#include <weft/operand/batched_and_grouped.hpp>

namespace weft::detail {

// What an epilogue's function gets for a tensor that is already in registers.
template <class Tile>
struct Preloaded : OnlyRead {
  Tile tile;

  WEFT_DEVICE const Tile& load() const { return tile; }
};

// Whether the pipeline calls an epilogue's approach, for a tile that has a K block.
template <class Tiled>
inline constexpr bool is_approached = Tiled::resumes && Tiled::has_tma;

inline constexpr int few_rows = 64;

// A tile with few rows waits for memory, and its warps have time. So they send for the fusion's tensors at its start.
template <class Tiled>
inline constexpr bool fetches_at_start = is_approached<Tiled> && Tiled::A::rows <= few_rows;

template <class Layout, class C, class Fusion>
class Finisher {
  using Value = typename C::Value;
  static constexpr FusionTraits traits = Fusion::traits;

  // A function may hold several tiles at once, so a wide subtile comes to it as its upper and its lower 8 rows.
  static constexpr int most_values = traits.matrices > 1 ? 16 : 32;
  static constexpr int passes = traits.on_tiles && std::is_same_v<typename Layout::Atom, MatrixAccumulator> &&
                                        Layout::rows == 16 && Layout::columns > 16 && Layout::values > most_values
                                    ? 2
                                    : 1;
  using Applied = std::conditional_t<passes == 1, Layout, SubtileLayout<RowsOfFourLanes<2>, Layout::columns, false>>;
  using At = SubtileAt<Applied, Value>;

 public:
  static constexpr Shape subtile{Applied::rows, Applied::columns};

  using Number = NumberOf<Value>;
  using Numbers = Array<Number, Layout::values>;
  using Products = Array<Numbers, traits.sources()>;  // scaled; a gated C has one from each half

  WEFT_DEVICE explicit Finisher(const OptionsFor<C, Fusion>& options) : options_(options) {}

  // Rounded by itself, so that each way to store gives a fusion the same bits.
  template <class Accumulator>
  WEFT_DEVICE Number scaled(Accumulator accumulator) const {
    if constexpr (std::is_integral_v<Number>) {
      return times(accumulator, static_cast<Number>(options_.alpha));
    } else {
      return rounded_product(static_cast<Number>(accumulator), options_.alpha);
    }
  }

  template <class Accumulator>
  WEFT_DEVICE Numbers scaled(const Array<Accumulator, Layout::values>& source) const {
    Numbers result;
    WEFT_UNROLL
    for (int i = 0; i < Layout::values; ++i) result[i] = scaled(source[i]);
    return result;
  }

  WEFT_DEVICE bool reads_c() const { return traits.sources() == 1 && options_.beta != 0; }

  template <int Count>
  WEFT_DEVICE void add_c(Numbers& product, int first, const Fragment<Value, Count>& c) const {
    const Array<Number, Count> old = values_of<Number>(c);
    WEFT_UNROLL
    for (int i = 0; i < Count; ++i) {
      product[first + i] = plus(product[first + i], times(static_cast<Number>(options_.beta), old[i]));
    }
  }

  // `products` are those at that corner of C. `values` has those of the Prefilled tensors, as PrefilledStore gives
  // them.
  template <TensorSet Prefilled = 0, class Values = NoState>
  WEFT_DEVICE Numbers finished([[maybe_unused]] const Work& work, [[maybe_unused]] std::int64_t row,
                               [[maybe_unused]] std::int64_t column, [[maybe_unused]] StagedValues staged,
                               const Products& products, [[maybe_unused]] const Values& values = {}) const {
    Numbers result = products[0];
    if constexpr (!std::is_same_v<Fusion, NoStep>) {
      WEFT_UNROLL
      for (int pass = 0; pass < passes; ++pass) {
        const At at =
            place(work, row + pass * Applied::rows, column, {staged.first + pass * Applied::rows, staged.pitch});
        RegisterTile<Number, Applied> x = part_of(result, pass);
        const Ready<Prefilled, Values> ready{values, pass, 0};
        if constexpr (traits.sources() == 2) {
          x = as_numbers<Number>(
              options_.fusion.apply_to_halves(x, part_of(products[1], pass), at, ready, options_.columns));
        } else {
          x = as_numbers<Number>(options_.fusion.template apply<0>(x, at, ready));
        }
        WEFT_UNROLL
        for (int i = 0; i < Applied::values; ++i) result[index_of(i, pass)] = x[0][i];
      }
    }
    return result;
  }

  // The block's threads ask for the tensors' parts of a tile of C, but for those that are Skipped. A
  // tall tile's share of a periodic matrix would not fit the L1, and other tiles have brought it to the L2.
  template <int Rows, int Columns, int Threads, TensorSet Skipped = 0, int I = 0>
  WEFT_DEVICE void prefetch([[maybe_unused]] const Work& work) const {
    if constexpr (I < traits.tensors) {
      const auto& tensor = Fusion::template tensor<I>(options_.fusion);
      constexpr FusionTraits kind = traits_of_tensor<TensorAt<Fusion, I>>();
      if constexpr (!contains(Skipped, I) && !kind.writes && kind.staged == 0 && (Rows <= few_rows || !kind.periodic)) {
        const PositionInC corner = position(work, work.m * Rows, work.n * Columns);
        if constexpr (I < traits.tensors_before_gate) {
          for (int range = 0; range < 2; ++range) {
            const std::int64_t start = Fusion::range_start(corner.column, range, Columns, options_.columns);
            tensor.template prefetch<Rows, Columns, Threads>({corner.member, corner.row, start}, extent(corner));
          }
        } else {
          tensor.template prefetch<Rows, Columns, Threads>(corner, extent(corner));
        }
      }
      prefetch<Rows, Columns, Threads, Skipped, I + 1>(work);
    }
  }

  template <bool ReadByOwnWarp, class Tiled>
  WEFT_DEVICE void stage([[maybe_unused]] const StagedRows<Tiled, Fusion>& rows,
                         [[maybe_unused]] const Work& work) const {
    if constexpr (traits.staged > 0) {
      const PositionInC corner = position(work, work.m * Tiled::A::rows, 0);
      rows.template fill<ReadByOwnWarp>(options_.fusion, corner, extent(corner).row);
    }
  }

 private:
  // In NVIDIA's accumulators, a pair of the upper row and one of the lower take turns.
  WEFT_HOST_DEVICE static constexpr int index_of(int i, int pass) { return i / 2 * 2 * passes + 2 * pass + i % 2; }

  template <class T>
  WEFT_DEVICE static RegisterTile<T, Applied> part_of(const Array<T, Layout::values>& all, int pass) {
    RegisterTile<T, Applied> part;
    WEFT_UNROLL
    for (int i = 0; i < Applied::values; ++i) part[0][i] = all[index_of(i, pass)];
    return part;
  }

  template <TensorSet Prefilled, class Values>
  struct Ready {
    static constexpr TensorSet tensors = Prefilled;

    const Values& values;
    int pass;
    int half;

    WEFT_DEVICE Ready of_half(int which) const { return {values, pass, which}; }

    template <int I>
    WEFT_DEVICE auto open() const {
      const auto tile = part_of(item<I>(values)[half], pass);
      return Preloaded<std::remove_const_t<decltype(tile)>>{{}, tile};
    }
  };

  WEFT_DEVICE At place([[maybe_unused]] const Work& work, [[maybe_unused]] std::int64_t row,
                       [[maybe_unused]] std::int64_t column, [[maybe_unused]] StagedValues staged) const {
    if constexpr (traits.tensors > 0 || traits.on_tiles) {
      const PositionInC corner = position(work, row, column);
      return {corner, extent(corner).row, extent(corner).column, Applied::offset_of(fresh_lane_index(), 0), staged};
    } else {
      return {};
    }
  }

  // The range of a group along K says nothing of C's rows.
  WEFT_DEVICE static PositionInC position(const Work& work, std::int64_t row, std::int64_t column) {
    if constexpr (InStrips<C>) (C::along_m ? row : column) += work.member.first_row;
    return {IsGrouped<C> ? work.member : Member{.index = work.member.index}, row, column};
  }

  WEFT_DEVICE SubtileOffset extent(const PositionInC& from) const {
    return {ahead((IsGrouped<C> ? from.member.rows : options_.rows) - from.row), ahead(options_.columns - from.column)};
  }

  const OptionsFor<C, Fusion>& options_;
};

}  // namespace weft::detail
