// The block GEMM: multiplies one K block of fragments into a warp's accumulators, wherever the fragments come from.
#pragma once

#include <weft/block/tiled_atom.hpp>

namespace weft::detail {

template <class Tiled>
class BlockGemm {
  using Atom = typename Tiled::Atom;

 public:
  // When accumulate returns, this many of the newest K blocks may still be in use.
  static constexpr int lag = Atom::asynchronous && !Tiled::promoted ? 1 : 0;

  // For each K block.
  WEFT_HOST_DEVICE static constexpr int mfmas() {
    return Tiled::k_steps * Tiled::repeats * Tiled::width / Atom::least_width * Atom::instructions;
  }

  WEFT_DEVICE void begin() {
    if constexpr (Tiled::promoted) run_sums_ = {};  // Otherwise they would hold their registers through the epilogue.
    if constexpr (lag > 0) {
      k_blocks_ = 0;
    } else {
      sums_ = {};
    }
  }

  // Each argument gives an atom's operand for (repeat, K step).
  template <class A, class B>
  WEFT_DEVICE void accumulate(const A& a, const B& b) {
    if constexpr (Tiled::swapped) {
      multiply(b, a);
    } else {
      multiply(a, b);
    }
  }

  // The caller may use them up.
  WEFT_DEVICE typename Tiled::Accumulators& finish() {
    if constexpr (lag > 0) {
      wgmma_wait<0>();
      pin_sums();
      if (k_blocks_ == 0) {
        sums_ = {};
        pin_sums();  // so that this stays a branch, and does not become a select for each register
      }
    }
    return sums_;
  }

 private:
  template <class First, class Second>
    requires(!Tiled::promoted)
  WEFT_DEVICE void multiply(const First& first, const Second& second) {
    if constexpr (Atom::asynchronous) wgmma_fence();
    WEFT_UNROLL
    for (int step = 0; step < Tiled::k_steps; ++step) {
      const auto& wide = second(0, step);
      WEFT_UNROLL
      for (int i = 0; i < Tiled::repeats; ++i) {
        if constexpr (Atom::asynchronous) {
          // The first wgmma overwrites the sums, which saves clearing them.
          Atom::multiply(sums_[i], first(i, step), wide, k_blocks_ > 0 || step > 0);
        } else {
          Atom::multiply(sums_[i], first(i, step), wide);
        }
      }
    }
    if constexpr (Atom::asynchronous) {
      wgmma_commit();
      wgmma_wait<lag>();
      ++k_blocks_;
    }
  }

  // While one warpgroup adds, another has the tensor cores.
  template <class First, class Second>
    requires(Tiled::promoted)
  WEFT_DEVICE void multiply(const First& first, const Second& second) {
    constexpr int run = gcd(Tiled::k_steps, 128 / Atom::k);
    WEFT_UNROLL
    for (int i = 0; i < Tiled::repeats; ++i) {
      WEFT_UNROLL
      for (int start = 0; start < Tiled::k_steps; start += run) {
        wgmma_fence();
        WEFT_UNROLL
        for (int step = start; step < start + run; ++step) {
          Atom::multiply(run_sums_, first(i, step), second(0, step), step > start);
        }
        wgmma_commit();
        wgmma_wait<0>();
        pin(run_sums_);
        WEFT_UNROLL
        for (int j = 0; j < Tiled::sums; ++j) sums_[i][j] += run_sums_[j];
        pin(sums_[i]);
      }
    }
  }

  WEFT_DEVICE static void pin(Array<typename Tiled::Sum, Tiled::sums>& sums) {
    WEFT_UNROLL
    for (int j = 0; j < Tiled::sums; ++j) pin_register(sums[j]);
  }

  WEFT_DEVICE void pin_sums() {
    WEFT_UNROLL
    for (int i = 0; i < Tiled::repeats; ++i) pin(sums_[i]);
  }

  typename Tiled::Accumulators sums_{};
  Array<float, Tiled::promoted ? Tiled::sums : 0> run_sums_{};
  int k_blocks_ = 0;
};

}  // namespace weft::detail
