// The block GEMM: multiplies one K block of fragments into a warp's accumulators, wherever the fragments come from.
#pragma once

#include <weft/block/tiled_atom.hpp>

namespace weft::detail {

template <class Tiled>
class BlockGemm {
  using Atom = typename Tiled::Atom;

 public:
  // When accumulate returns, this many of the newest K blocks may still be in use.
  static constexpr int lag = Atom::asynchronous && !Tiled::promoted && !Tiled::scales_sums ? 1 : 0;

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
      pin(sums_);
      if (k_blocks_ == 0) {
        sums_ = {};
        pin(sums_);  // so that this stays a branch, and does not become a select for each register
      }
    }
    return sums_;
  }

 private:
  template <class First, class Second>
    requires(!Tiled::promoted && !Tiled::scales_sums)
  WEFT_DEVICE void multiply(const First& first, const Second& second) {
    multiply_steps(sums_, first, second, 0, Tiled::k_steps, k_blocks_ > 0);
    if constexpr (Atom::asynchronous) {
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

  // The first operand lacks its scales, each of which holds for a run of its steps.
  template <class First, class Second>
    requires(Tiled::scales_sums)
  WEFT_DEVICE void multiply(const First& first, const Second& second) {
    WEFT_UNROLL
    for (int start = 0; start < Tiled::k_steps; start += First::run) {
      typename Tiled::Accumulators unscaled{};
      multiply_steps(unscaled, first, second, start, start + First::run, false);
      if constexpr (Atom::asynchronous) wgmma_wait<0>(), pin(unscaled);
      WEFT_UNROLL
      for (int i = 0; i < Tiled::repeats * Tiled::sums; ++i) {
        const auto [repeat, j] = divide(i, Constant<Tiled::sums>{});
        sums_[repeat][j] = multiply_add(unscaled[repeat][j], first.scale(repeat, start, j), sums_[repeat][j]);
      }
    }
  }

  // Unless `adds`, the first wgmma overwrites the sums, which saves clearing them.
  template <class First, class Second>
  WEFT_DEVICE static void multiply_steps(typename Tiled::Accumulators& sums, const First& first, const Second& second,
                                         int start, int end, [[maybe_unused]] bool adds) {
    if constexpr (Atom::asynchronous) wgmma_fence();
    WEFT_UNROLL
    for (int step = start; step < end; ++step) {
      const auto& wide = second(0, step);
      WEFT_UNROLL
      for (int i = 0; i < Tiled::repeats; ++i) {
        if constexpr (Atom::asynchronous) {
          Atom::multiply(sums[i], first(i, step), wide, adds || step > start);
        } else {
          Atom::multiply(sums[i], first(i, step), wide);
        }
      }
    }
    if constexpr (Atom::asynchronous) wgmma_commit();
  }

  WEFT_DEVICE static void pin(Array<typename Tiled::Sum, Tiled::sums>& sums) {
    WEFT_UNROLL
    for (int j = 0; j < Tiled::sums; ++j) pin_register(sums[j]);
  }

  WEFT_DEVICE static void pin(typename Tiled::Accumulators& sums) {
    WEFT_UNROLL
    for (int i = 0; i < Tiled::repeats; ++i) pin(sums[i]);
  }

  typename Tiled::Accumulators sums_{};
  Array<float, Tiled::promoted ? Tiled::sums : 0> run_sums_{};
  int k_blocks_ = 0;
};

}  // namespace weft::detail
