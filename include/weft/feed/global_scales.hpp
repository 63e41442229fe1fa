// NVFP4's float for each column of B. It multiplies the accumulators, so the weights themselves stay exact.
#pragma once

#include <cstdint>

#include <weft/feed/codes_and_scales.hpp>
#include <weft/feed/feed.hpp>

namespace weft::detail {

// They come with every K block, so they belong to the right tile however far a pipeline runs ahead.
template <class Tiled, class B, class Layout = typename B::Layout>
struct GlobalScaleLoads
    : CodesOrScalesLoads<Tiled, Tiled::tile_k / Tiled::k_warps, 0, 4 * packed_rows, 4 * Layout::lane_columns> {
  static constexpr bool ends_in_zeros = false;

  template <class T>
  static auto of(const B& b) {
    return codes_or_scales_of<T>(b, b.strip_bytes - Layout::global_bytes, b.strip_bytes);
  }

  WEFT_DEVICE static int lane_offset() { return Layout::column_of(lane_index(), 0) * 4 * Layout::lane_columns; }
};

// In place of their feed, for a B that has none.
struct NoGlobalScales {
  struct Arguments {};
  static constexpr FeedTraits traits{};

  static Arguments arguments(const auto&, FeedOptions, Status&) { return {}; }
  WEFT_DEVICE NoGlobalScales(const Arguments&, std::uint32_t*, WarpPlace) {}
  WEFT_DEVICE void seek(const Work&) {}
  WEFT_DEVICE void load(int, bool) {}
  WEFT_DEVICE Arguments fragments(int, int) const { return {}; }
};

// A block GEMM that applies them when it finishes a tile.
template <class Gemm, class Tiled, class B>
class GloballyScaled : public Gemm {
 public:
  using Gemm::Gemm;

  WEFT_DEVICE void begin() {
    scales_ = {};
    Gemm::begin();
  }

  WEFT_DEVICE void accumulate(const auto& a, const auto& b) {
    scales_ = b.global_scales;
    factor_ = b.global_factor;
    Gemm::accumulate(a, b);
  }

  WEFT_DEVICE auto& finish() {
    auto& accumulators = Gemm::finish();
    WEFT_UNROLL
    for (int repeat = 0; repeat < Tiled::repeats; ++repeat) {
      WEFT_UNROLL
      for (int i = 0; i < Tiled::atom_accumulators; ++i) {
        accumulators[repeat][i] *= factor_ * bit_cast<float>(scales_[repeat][0][B::Layout::lane_column_of(i)]);
      }
    }
    return accumulators;
  }

 private:
  Held<GlobalScaleLoads<Tiled, B>> scales_{};
  float factor_ = 1;
};

}  // namespace weft::detail
