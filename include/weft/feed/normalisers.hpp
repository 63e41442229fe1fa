// Under fast_math, a B of 4 bits is scaled and then rounded to e4m3, which has too little range for weights as they
// are. So each column is divided by a normaliser, which multiplies its finished sums as a global scale does.
#pragma once

#include <cstdint>
#include <utility>

#include <weft/feed/global_scales.hpp>
#include <weft/thread/fragment.hpp>
#include <weft/thread/shuffle.hpp>

namespace weft::detail {

template <class Tiled, class B>
concept RoundsWeights = (code_bits<B> > 0) && is_fp8<typename B::Value> && !Tiled::scales_accumulators;

// The packed format has no normalisers, so a warp reads all the scales of its columns at the start of a tile. They are
// the same however K is split.
template <class Tiled, class B>
class NormaliserFeed {
  using Layout = typename B::Layout;
  using Scales = ScaleLoads<Tiled, B>;
  using Normalisers = Held<GlobalScaleLoads<Tiled, B>>;
  static_assert(!for_amd && !Layout::has_global_scales);

 public:
  using Arguments = decltype(Scales::template of<std::uint8_t>(std::declval<B>()));

  static constexpr FeedTraits traits{.loads = true};

  static Arguments arguments(const B& b, FeedOptions, Status&) { return Scales::template of<std::uint8_t>(b); }

  WEFT_DEVICE NormaliserFeed(const Arguments& scales, std::uint32_t* /*stages*/, WarpPlace place)
      : scales_(scales), place_(place) {}

  // A producer calls this too, with one lane, so the reading is left to the first load.
  WEFT_DEVICE void seek(const Work& work) {
    const auto matrix = narrowed(scales_, work.member).template in_memory_order<0>();
    WEFT_UNROLL
    for (int repeat = 0; repeat < Tiled::repeats; ++repeat) {
      const auto start = strip_start<Scales>(matrix, work, place_, repeat);
      strips_[repeat] = start.valid() ? matrix.data + start.offset() : nullptr;
    }
    found_ = false;
  }

  WEFT_DEVICE void load(int /*slot*/, bool /*wanted*/) {
    if (found_) return;
    found_ = true;
    WEFT_UNROLL
    for (int repeat = 0; repeat < Tiled::repeats; ++repeat) {
      Largest largest = largest_scales(strips_[repeat]);
      WEFT_UNROLL
      for (int column = 0; column < Layout::lane_columns; ++column) {
        WEFT_UNROLL
        for (int bit = 1; bit < lanes; bit *= 2) {
          largest[column] = __builtin_fmaxf(largest[column], shuffle_xor(largest[column], bit));
        }
        normalisers_[repeat][0][column] = bit_cast<std::uint32_t>(__builtin_fmaxf(largest[column], least) / most);
      }
    }
  }

  WEFT_DEVICE Normalisers fragments(int, int) const { return normalisers_; }

 private:
  using Largest = Array<float, Layout::lane_columns>;

  static constexpr int lanes = warp_size / Layout::entries;  // that share a column, and take turns along it
  static constexpr int loads_in_flight = 8;
  // The largest scale becomes `most`. A code less its zero point has 4 bits, so the weights of that group stay exact.
  static constexpr float most = 16;
  static constexpr float least = 0x1p-120F;  // so that a column of zeros has a normaliser with a reciprocal

  // Among this lane's turns. A NaN is passed over, and spoils its own weights.
  WEFT_DEVICE Largest largest_scales(const std::uint8_t* strip) const {
    constexpr int stride = lanes * Scales::load_bytes;
    const std::int64_t end = strip == nullptr ? 0 : scales_.inner;
    Largest largest{};
    WEFT_NO_UNROLL
    for (std::int64_t first = lane_index() % lanes * Scales::load_bytes; first < end;
         first += loads_in_flight * stride) {
      Array<Fragment<typename B::Scale, Layout::entry_numbers>, loads_in_flight> entries;
      WEFT_UNROLL
      for (int i = 0; i < loads_in_flight; ++i) {
        entries[i] = {load_global<Scales::lane_bytes>(strip, first + i * stride, first + i * stride < end)};
      }
      WEFT_UNROLL
      for (int i = 0; i < loads_in_flight; ++i) {
        WEFT_UNROLL
        for (int j = 0; j < Layout::entry_groups * Layout::lane_columns; ++j) {
          const int column = j % Layout::lane_columns;
          const float scale = widen(entries[i].get(j / Layout::lane_columns * Layout::group_numbers + column));
          largest[column] = __builtin_fmaxf(largest[column], __builtin_fabsf(scale));
        }
      }
    }
    return largest;
  }

  const Arguments& scales_;
  WarpPlace place_;
  Array<const std::uint8_t*, Tiled::repeats> strips_{};  // where this lane's entries start, or null beyond B
  Normalisers normalisers_{};
  bool found_ = false;
};

// Whether the finished sums of each column are multiplied by a global scale or a normaliser.
template <class Tiled, class B>
concept ScalesColumns = HasGlobalScales<B> || RoundsWeights<Tiled, B>;

}  // namespace weft::detail
