// From a subtile's accumulators to its elements of C: alpha, beta, and the call's fusion.
#pragma once

#include <cstdint>
#include <type_traits>

#include <weft/epilogue/fusion.hpp>
#include <weft/epilogue/protocol.hpp>
#include <weft/operand/batched_and_grouped.hpp>

namespace weft::detail {

template <class Layout, class C, class Fusion>
class Finisher {
  using Value = typename C::Value;
  using At = SubtileAt<Layout, Value>;
  static constexpr FusionTraits traits = Fusion::traits;

 public:
  using Number = std::conditional_t<std::is_same_v<Value, std::int32_t>, std::int32_t, float>;
  using Numbers = Array<Number, Layout::values>;

  WEFT_DEVICE explicit Finisher(const EpilogueOptions<Fusion>& options) : options_(options) {}

  // Rounded by itself, so that each way to store gives a fusion the same bits.
  template <class Accumulator>
  WEFT_DEVICE Number scaled(Accumulator accumulator) const {
    if constexpr (std::is_integral_v<Number>) {
      return times(accumulator, static_cast<Number>(options_.alpha));
    } else {
      return rounded_product(static_cast<float>(accumulator), options_.alpha);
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

  // product(half) gives the scaled product at that corner of C, which has two halves if it is gated.
  template <int Ready = no_tensor, class Product, class Loaded = NoState>
  WEFT_DEVICE Numbers finished([[maybe_unused]] const Work& work, [[maybe_unused]] std::int64_t row,
                               [[maybe_unused]] std::int64_t column, const Product& product,
                               [[maybe_unused]] const Loaded& ready = {}) const {
    if constexpr (std::is_same_v<Fusion, NoStep>) {
      return product(0);
    } else {
      using Tile = RegisterTile<Number, Layout>;
      At at{};
      if constexpr (traits.tensors > 0 || traits.on_tiles) {
        const PositionInC corner = position(work, row, column);
        at = {corner, extent(corner).row, extent(corner).column, Layout::offset_of(fresh_lane_index(), 0)};
      }
      const Tile x{{product(0)}};
      if constexpr (is_gated<Fusion>) {
        return as_numbers<Number>(options_.fusion.join(x, Tile{{product(1)}}, at, options_.columns))[0];
      } else {
        return as_numbers<Number>(options_.fusion.template apply<Ready>(x, at, ready))[0];
      }
    }
  }

  // The block's threads ask for the tensors' parts of a tile of C, but for the one with the number Skipped.
  template <int Rows, int Columns, int Threads, int Skipped = no_tensor, int I = 0>
  WEFT_DEVICE void prefetch([[maybe_unused]] const Work& work) const {
    if constexpr (I < traits.tensors) {
      const auto& tensor = Fusion::template tensor<I>(options_.fusion);
      if constexpr (I != Skipped && !std::remove_cvref_t<decltype(tensor)>::traits.written) {
        const PositionInC corner = position(work, work.m * Rows, work.n * Columns);
        constexpr int halves = I < traits.tensors_before_gate ? 2 : 1;
        for (int half = 0; half < halves; ++half) {
          PositionInC own = corner;
          own.column += halves == 2 && traits.halves == Halves::interleaved ? corner.column + half * Columns
                                                                            : half * options_.columns;
          tensor.template prefetch<Rows, Columns, Threads>(own, extent(corner));
        }
      }
      prefetch<Rows, Columns, Threads, Skipped, I + 1>(work);
    }
  }

 private:
  // The range of a group along K says nothing of C's rows.
  WEFT_DEVICE static PositionInC position(const Work& work, std::int64_t row, std::int64_t column) {
    return {IsGrouped<C> ? work.member : Member{.index = work.member.index}, row, column};
  }

  WEFT_DEVICE SubtileOffset extent(const PositionInC& from) const {
    return {ahead((IsGrouped<C> ? from.member.rows : options_.rows) - from.row), ahead(options_.columns - from.column)};
  }

  const EpilogueOptions<Fusion>& options_;
};

}  // namespace weft::detail
