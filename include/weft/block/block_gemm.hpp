// The gridwise GEMM's Mma, as a pipeline sees it: with A and B, whichever of them is the left operand.
#pragma once

#include <cstddef>
#include <cstdint>

#include <weft/block/mma/tiled_mma.hpp>
#include <weft/block/tiled_atom.hpp>

namespace weft::detail {

// The MMA's left operand, of A and B. Given B and A, it is the right one.
template <class Tiled, class A, class B>
WEFT_DEVICE const auto& lhs_of(const A& a, const B& b) {
  if constexpr (Tiled::swapped) {
    return b;
  } else {
    return a;
  }
}

// What a block GEMM declares, unless it hides the member.
template <class Tiled>
struct BlockGemmTraits {
  // When accumulate returns, this many of the newest K blocks may still be in use.
  static constexpr int lag = 0;
  static constexpr bool reads_by_wgmma = Tiled::Atom::asynchronous;
  static constexpr bool narrows = Tiled::narrowing != Narrowing::none;
  static constexpr int shared_bytes = 0;  // of its own

  // For each K block.
  WEFT_HOST_DEVICE static constexpr int mfmas() {
    return Tiled::k_steps * Tiled::repeats * Tiled::width / Tiled::Atom::least_width * Tiled::Atom::instructions;
  }
};

// U is the right operand's element type.
template <class Tiled, class U>
class BlockGemm : public BlockGemmTraits<Tiled> {
  using Product = TiledMma<typename Tiled::Tiling, U,
                           Tiled::promoted              ? Folding::promoted
                           : Tiled::scales_accumulators ? Folding::scaled
                                                        : Folding::none>;

 public:
  static constexpr int lag = Product::lag;

  WEFT_DEVICE BlockGemm(int warp, std::byte*) : product_(warp) {}

  static constexpr Widths widths = Tiled::widths;

  // How many rows of the MMA's right operand are left from tile (m, n) on, if it has `extent` in all.
  WEFT_DEVICE static int rows_left(int extent, std::int64_t m, std::int64_t n) {
    return extent - static_cast<int>(Tiled::swapped ? m : n) * Tiled::width;
  }

  WEFT_DEVICE void begin() { product_.clear(); }

  template <int Width = 0, class A, class B>
  WEFT_DEVICE void accumulate(const A& a, const B& b) {
    product_.template accumulate<Width>(lhs_of<Tiled>(a, b), lhs_of<Tiled>(b, a));
    product_.wait_for_previous();
  }

  // The caller may use them up.
  WEFT_DEVICE typename Product::Accumulator& finish() { return product_.wait(); }

 private:
  Product product_;
};

}  // namespace weft::detail
