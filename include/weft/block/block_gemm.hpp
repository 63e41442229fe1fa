// The gridwise GEMM's Mma, as a pipeline sees it: with A and B, whichever of them is the left operand.
#pragma once

#include <cstdint>

#include <weft/block/mma/tiled_mma.hpp>
#include <weft/block/tiled_atom.hpp>

namespace weft::detail {

// U is the right operand's element type.
template <class Tiled, class U>
class BlockGemm {
  using Product = TiledMma<typename Tiled::Tiling, U,
                           Tiled::promoted              ? Folding::promoted
                           : Tiled::scales_accumulators ? Folding::scaled
                                                        : Folding::none>;

 public:
  // When accumulate returns, this many of the newest K blocks may still be in use.
  static constexpr int lag = Product::lag;
  static constexpr bool reads_by_wgmma = Tiled::Atom::asynchronous;

  // For each K block.
  WEFT_HOST_DEVICE static constexpr int mfmas() {
    return Tiled::k_steps * Tiled::repeats * Tiled::width / Tiled::Atom::least_width * Tiled::Atom::instructions;
  }

  WEFT_DEVICE explicit BlockGemm(int warp) : product_(warp) {}

  static constexpr bool narrows = Tiled::narrowing != Narrowing::none;

  static constexpr Widths widths = Tiled::widths;

  // How many rows of the MMA's right operand are left from tile (m, n) on, if it has `extent` in all.
  WEFT_DEVICE static int rows_left(int extent, std::int64_t m, std::int64_t n) {
    return extent - static_cast<int>(Tiled::swapped ? m : n) * Tiled::width;
  }

  WEFT_DEVICE void begin() { product_.clear(); }

  template <int Width = 0, class A, class B>
  WEFT_DEVICE void accumulate(const A& a, const B& b) {
    if constexpr (Tiled::swapped) {
      product_.template accumulate<Width>(b, a);
    } else {
      product_.template accumulate<Width>(a, b);
    }
    product_.wait_for_previous();
  }

  // The caller may use them up.
  WEFT_DEVICE typename Product::Accumulator& finish() { return product_.wait(); }

 private:
  Product product_;
};

}  // namespace weft::detail
