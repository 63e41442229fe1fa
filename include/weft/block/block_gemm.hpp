// The block GEMM: multiplies one K block of fragments into a warp's accumulators, wherever the fragments come from.
#pragma once

#include <weft/block/tiled_atom.hpp>

namespace weft::detail {

template <class Tiled>
class BlockGemm {
  using Atom = typename Tiled::Atom;

 public:
  // When accumulate returns, this many of the newest K blocks may still be in use.
  static constexpr int lag = Atom::asynchronous && !Tiled::promoted && !Tiled::scales_accumulators ? 1 : 0;

  // For each K block.
  WEFT_HOST_DEVICE static constexpr int mfmas() {
    return Tiled::k_steps * Tiled::repeats * Tiled::width / Atom::least_width * Atom::instructions;
  }

  WEFT_DEVICE void begin() {
    if constexpr (Tiled::promoted) partial_ = {};  // Otherwise they would hold their registers through the epilogue.
    if constexpr (lag > 0) {
      k_blocks_ = 0;
    } else {
      accumulators_ = {};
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
      pin(accumulators_);
      if (k_blocks_ == 0) {
        accumulators_ = {};
        pin(accumulators_);  // so that this stays a branch, and does not become a select for each register
      }
    }
    return accumulators_;
  }

 private:
  template <class Lhs, class Rhs>
    requires(!Tiled::promoted && !Tiled::scales_accumulators)
  WEFT_DEVICE void multiply(const Lhs& lhs, const Rhs& rhs) {
    multiply_steps(accumulators_, lhs, rhs, 0, Tiled::k_steps, k_blocks_ > 0);
    if constexpr (Atom::asynchronous) {
      wgmma_wait<lag>();
      ++k_blocks_;
    }
  }

  // While one warpgroup adds, another has the tensor cores.
  template <class Lhs, class Rhs>
    requires(Tiled::promoted)
  WEFT_DEVICE void multiply(const Lhs& lhs, const Rhs& rhs) {
    constexpr int run = gcd(Tiled::k_steps, 128 / Atom::k);
    WEFT_UNROLL
    for (int i = 0; i < Tiled::repeats; ++i) {
      WEFT_UNROLL
      for (int start = 0; start < Tiled::k_steps; start += run) {
        wgmma_fence();
        WEFT_UNROLL
        for (int step = start; step < start + run; ++step) {
          Atom::multiply(partial_, lhs(i, step), rhs(0, step), step > start);
        }
        wgmma_commit();
        wgmma_wait<0>();
        pin(partial_);
        WEFT_UNROLL
        for (int j = 0; j < Tiled::atom_accumulators; ++j) accumulators_[i][j] += partial_[j];
        pin(accumulators_[i]);
      }
    }
  }

  // The left operand lacks its scales, each of which holds for a run of its steps.
  template <class Lhs, class Rhs>
    requires(Tiled::scales_accumulators)
  WEFT_DEVICE void multiply(const Lhs& lhs, const Rhs& rhs) {
    WEFT_UNROLL
    for (int start = 0; start < Tiled::k_steps; start += Lhs::run) {
      typename Tiled::Accumulators unscaled{};
      multiply_steps(unscaled, lhs, rhs, start, start + Lhs::run, false);
      if constexpr (Atom::asynchronous) {
        wgmma_wait<0>();
        pin(unscaled);
      }
      WEFT_UNROLL
      for (int i = 0; i < Tiled::repeats * Tiled::atom_accumulators; ++i) {
        const auto [repeat, j] = divide(i, Constant<Tiled::atom_accumulators>{});
        accumulators_[repeat][j] =
            multiply_add(unscaled[repeat][j], lhs.scale(repeat, start, j), accumulators_[repeat][j]);
      }
    }
  }

  // Unless `adds`, the first wgmma overwrites the accumulators, which saves clearing them.
  template <class Lhs, class Rhs>
  WEFT_DEVICE static void multiply_steps(typename Tiled::Accumulators& accumulators, const Lhs& lhs, const Rhs& rhs,
                                         int start, int end, [[maybe_unused]] bool adds) {
    if constexpr (Atom::asynchronous) wgmma_fence();
    WEFT_UNROLL
    for (int step = start; step < end; ++step) {
      const auto& wide = rhs(0, step);
      WEFT_UNROLL
      for (int i = 0; i < Tiled::repeats; ++i) {
        if constexpr (Atom::asynchronous) {
          Atom::multiply(accumulators[i], lhs(i, step), wide, adds || step > start);
        } else {
          Atom::multiply(accumulators[i], lhs(i, step), wide);
        }
      }
    }
    if constexpr (Atom::asynchronous) wgmma_commit();
  }

  WEFT_DEVICE static void pin(Array<typename Tiled::Accumulator, Tiled::atom_accumulators>& accumulators) {
    WEFT_UNROLL
    for (int j = 0; j < Tiled::atom_accumulators; ++j) pin_register(accumulators[j]);
  }

  WEFT_DEVICE static void pin(typename Tiled::Accumulators& accumulators) {
    WEFT_UNROLL
    for (int i = 0; i < Tiled::repeats; ++i) pin(accumulators[i]);
  }

  typename Tiled::Accumulators accumulators_{};
  Array<float, Tiled::promoted ? Tiled::atom_accumulators : 0> partial_{};
  int k_blocks_ = 0;
};

}  // namespace weft::detail
