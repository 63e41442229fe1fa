// A block GEMM that reads each step's fragments while it multiplies those of the step before, across K blocks too. So
// after a barrier a warp has a product to start at once, and does not wait for shared memory.
#pragma once

#include <cstddef>
#include <type_traits>

#include <weft/block/block_gemm.hpp>

namespace weft::detail {

// The interface is BlockGemm's. A K block's last step waits in registers, so its stage is free when accumulate returns.
template <class Tiled, class U>
class ReadAheadGemm : public BlockGemmTraits<Tiled> {
  using Atom = typename Tiled::Atom;
  using Lhs = typename Tiled::Lhs;
  using Rhs = typename Tiled::Rhs;

 public:
  WEFT_DEVICE ReadAheadGemm(int warp, std::byte*) : place_(Tiled::place(warp)) {}

  // The first step that is multiplied is one of zeros.
  WEFT_DEVICE void begin() {
    accumulators_ = {};
    held_ = {};
  }

  WEFT_DEVICE void accumulate(const auto& a, const auto& b) {
    const auto left = fragments_of<Lhs, typename Atom::Value, false>(lhs_of<Tiled>(a, b), place_);
    const auto right = fragments_of<Rhs, U, false>(lhs_of<Tiled>(b, a), place_);
    WEFT_NO_UNROLL
    for (int first = 0; first < Tiled::k_steps; first += unrolled) {
      WEFT_UNROLL
      for (int i = 0; i < unrolled; ++i) {
        Step next;
        WEFT_UNROLL
        for (int repeat = 0; repeat < Tiled::repeats; ++repeat) next.lhs[repeat] = left(repeat, first + i);
        next.rhs = right(0, first + i);
        multiply_held();
        held_ = next;
      }
    }
  }

  WEFT_DEVICE typename Tiled::Accumulators& finish() {
    multiply_held();
    return accumulators_;
  }

 private:
  // A step of OuterProduct is up to 128 instructions, and a long loop of those would not stay in the instruction cache.
  static constexpr int unrolled = gcd(Tiled::k_steps, std::is_same_v<Atom, OuterProduct> ? 8 : 0);

  struct Step {
    Array<typename RegisterOperand<Lhs>::OfAtom, Tiled::repeats> lhs;
    typename RegisterOperand<Rhs>::OfAtom rhs;
  };

  WEFT_DEVICE void multiply_held() {
    WEFT_UNROLL
    for (int i = 0; i < Tiled::repeats; ++i) Atom::multiply(accumulators_[i], held_.lhs[i], held_.rhs);
  }

  WarpPlace place_;
  typename Tiled::Accumulators accumulators_{};
  Step held_{};
};

}  // namespace weft::detail
