// The fusion that makes one column of C from two of B's.
#pragma once

#include <cstdint>

#include <weft/epilogue/fusion/fusion.hpp>
#include <weft/operand/zipped.hpp>

namespace weft {
namespace detail {

// Halves that lie side by side are zipped in runs of so many columns, with which a lane has both for an element of C.
template <class Tiled>
inline constexpr int half_run = (Tiled::swapped ? Tiled::lhs_rows : Tiled::width) / 2;

template <class Gate, Halves halves, class Before, class After>
struct Gated;

template <Halves halves, class Gate, class Before, class After>
Gated<Gate, halves, Before, After> gate_between(const Before& before, const Gate& gate, const After& after) {
  return {{before, after}, gate};
}

// `first` goes over each half of B's columns, and `second` over C's.
template <class Gate, Halves halves, class Before, class After>
struct Gated : Chain<Before, After> {
  static_assert(Before::traits.columns == 1 && !Before::traits.mapped && !Before::traits.reduces,
                "before a gate, an epilogue has no neighbouring columns, no reductions, and only tensors with all of "
                "B's columns");
  static constexpr FusionTraits traits = Before::traits + FusionTraits{.halves = halves} + After::traits;

  Gate gate;

  template <class Tiled, class B>
    requires(halves == Halves::side_by_side)
  static ZippedOperand<B, half_run<Tiled>> view(const B& b, std::int64_t n) {
    return {b, n / 2};
  }

  // In a chain it stays outermost, and takes in its neighbours.
  template <class Fusion>
  [[nodiscard]] auto preceded_by(const Fusion& fusion) const {
    return gate_between<halves>(join(fusion, this->first), gate, this->second);
  }
  template <class Fusion>
  [[nodiscard]] auto followed_by(const Fusion& fusion) const {
    return gate_between<halves>(this->first, gate, join(this->second, fusion));
  }

  // C has n columns.
  template <class Tile, class At, class Ready>
  WEFT_DEVICE auto apply_to_halves(const Tile& x, const Tile& up, const At& at, const Ready& ready,
                                   std::int64_t n) const {
    using Number = typename Tile::Value;
    const auto before = [&](const Tile& tile, int half) {
      const auto place = at.template with_columns<1, step>(at.corner.column * step + half * (step == 2 ? 1 : n));
      return as_numbers<Number>(this->first.template apply<0>(tile, place, ready.of_half(half)));
    };
    const Tile left = before(x, 0);
    const auto joined = left.map([&](Number value, const Number& other) { return gate(value, other); }, before(up, 1));
    return this->second.template apply<Before::traits.tensors>(as_numbers<Number>(joined),
                                                               at.past_staged(Before::traits.staged), ready);
  }

  // `width` columns of C come from two ranges of as many of B's. This is where one of them starts.
  WEFT_HOST_DEVICE static std::int64_t range_start(std::int64_t column, int range, int width, std::int64_t n) {
    return column * step + range * (step == 2 ? width : n);
  }

 private:
  static constexpr int step = halves == Halves::interleaved ? 2 : 1;
};

template <class Fusion>
inline constexpr bool is_gated = false;
template <class Gate, Halves halves, class Before, class After>
inline constexpr bool is_gated<Gated<Gate, halves, Before, After>> = true;
template <class Gate, Halves halves, class Before, class After>
inline constexpr bool is_fusion<Gated<Gate, halves, Before, After>> = true;

}  // namespace detail

// For a B whose left half is the gate and whose right half is "up". C has half as many columns as B, and is
// gate(x, y) of the two halves' products. Each has first gone through `before`, whose tensors have B's columns.
template <class Gate, class Before = Identity>
auto gated(const Gate& gate, const Before& before = {}) {
  return chain(before, detail::gate_between<detail::Halves::side_by_side>(detail::NoStep{}, gate, detail::NoStep{}));
}

// The same gate for a B whose even columns are the gate, and whose odd ones are "up".
template <class Gate, detail::Halves halves, class Before, class After>
auto interleaved(const detail::Gated<Gate, halves, Before, After>& given) {
  return detail::gate_between<detail::Halves::interleaved>(given.first, given.gate, given.second);
}

}  // namespace weft
