// A matrix that an epilogue writes beside C.
#pragma once

#include <cstdint>
#include <type_traits>

#include <weft/fusions/column_maps.hpp>

namespace weft {
namespace detail {

// What an epilogue's function gets for an output.
template <class Extra, class At>
struct TensorWriter {
  using Access = TensorAccess<Extra, At>;
  using Layout = typename At::Layout;
  using Value = typename Extra::Value;

  Access access;

  // It is rounded as C would be, and saturates in integers of 8 or 16 bits. What lies outside C is not stored.
  template <class T>
  WEFT_DEVICE void store(const RegisterTile<T, Layout>& tile) const {
    static_assert(std::is_integral_v<T> || !std::is_integral_v<Value> || std::is_same_v<Value, std::int8_t>,
                  "an output of integers must be given integers, unless it is int8, which rounds and saturates");
    using Number = std::conditional_t<std::is_integral_v<T> && std::is_integral_v<Value>, T, float>;
    const Rounded rounded = fragment_of<Value>(tile.map([](T value) { return bounded<Number>(value); })[0]);
    if constexpr (widens) {
      if (access.takes_vectors(16)) return store_widened(rounded);
    } else if constexpr (run > 1) {
      if (access.takes_vectors(run * bytes_of<Value>)) return store_runs<run>(rounded);
    }
    store_runs<1>(rounded);
  }

 private:
  using Rounded = Fragment<Value, Layout::values>;
  static constexpr int run = Access::run();
  static constexpr int block = Extra::Columns::block;

  // Four lanes that each have pairs of 16-bit elements would write half a sector at a time.
  static constexpr bool widens = run == 2 && bytes_of<Value> == 2 && Layout::lane_bit(Access::along(2)) != 0 &&
                                 Layout::lane_bit(Access::along(4)) != 0 && Layout::value_bit(Access::along(8)) != 0 &&
                                 Layout::value_bit(Access::along(16)) != 0;

  template <class Number, class T>
  WEFT_DEVICE static Number bounded(T value) {
    if constexpr (std::is_integral_v<Number> && sizeof(Value) < 4 && !std::is_same_v<Value, bool>) {
      constexpr int most = (1 << (8 * bytes_of<Value> - (std::is_signed_v<Value> ? 1 : 0))) - 1;
      constexpr int least = std::is_signed_v<Value> && std::is_signed_v<T> ? -most - 1 : 0;
      using Wide = std::conditional_t<(sizeof(T) < 4), int, T>;
      return static_cast<Number>(min<Wide>(max<Wide>(value, least), most));
    } else {
      return static_cast<Number>(value);
    }
  }

  WEFT_DEVICE Value* origin(SubtileOffset own) const { return const_cast<Value*>(access.origin(own)); }

  // Runs of more than one are known to be valid.
  template <int Run>
  WEFT_DEVICE void store_runs(const Rounded& rounded) const {
    constexpr auto steps = Access::steps();
    Value* first = origin(access.own());
    const bool starts_block = block == 1 || access.own_column() % block == 0;
    WEFT_UNROLL
    for (int i = 0; i < steps.size; i += Run) {
      if (steps[i].twin < i) continue;
      store_global<Run * bytes_of<Value>>(first, access.offset(steps[i]),
                                          Run > 1 || both(starts_block, access.has(steps[i])),
                                          rounded.template vector<Run>(i));
    }
  }

  // The four transpose their words, so that each has eight neighbours.
  WEFT_DEVICE void store_widened(Rounded rounded) const {
    constexpr auto steps = Access::steps();
    constexpr int low_lane = Layout::lane_bit(Access::along(2));
    constexpr int high_lane = Layout::lane_bit(Access::along(4));
    constexpr int low = Layout::value_bit(Access::along(8)) / 2;
    constexpr int high = Layout::value_bit(Access::along(16)) / 2;
    SubtileOffset own = access.own();
    (Extra::row_major ? own.column : own.row) *= 4;
    Value* first = origin(own);
    WEFT_UNROLL
    for (int word = 0; word < rounded.words.size; ++word) {
      if ((word & (low | high)) != 0) continue;
      Words<16> vector{rounded.words[word], rounded.words[word | low], rounded.words[word | high],
                       rounded.words[word | low | high]};
      transpose_with_lane<low_lane>(vector[0], vector[1]);
      transpose_with_lane<low_lane>(vector[2], vector[3]);
      transpose_with_lane<high_lane>(vector[0], vector[2]);
      transpose_with_lane<high_lane>(vector[1], vector[3]);
      store_global<16>(first, access.offset(steps[2 * word]), true, vector);
    }
  }
};

template <class Extra>
struct OutputTensor : Extra {
  static constexpr TensorTraits traits{.written = true};

  template <class At>
  WEFT_DEVICE TensorWriter<Extra, At> open(const At& at, NoState&) const {
    return {{*this, at}};
  }
};

template <class View>
inline constexpr bool is_writable = false;
template <class T, Layout Order>
inline constexpr bool is_writable<Matrix<T, Order>> = !std::is_const_v<T>;
template <class View, class Map>
inline constexpr bool is_writable<MappedView<View, Map>> = is_writable<View> && Map::period == 0;
template <class View>
inline constexpr bool is_writable<Batch<View>> = is_writable<View>;

}  // namespace detail

// For on_tiles, whose function calls store(tile) on it.
template <class View>
auto output(const View& matrix) {
  static_assert(detail::is_writable<View>,
                "an output is a matrix that is not const, which may have been through from_column, per_block or "
                "batched. A reduction needs no output()");
  return detail::OutputTensor<decltype(detail::extra_of(matrix))>{detail::extra_of(matrix)};
}

}  // namespace weft
