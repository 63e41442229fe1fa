// AMD's matrix atom. atoms.hpp says what an atom is.
//
// A lane holds 16 bytes of consecutive K, which it loads at once and gives to two or four instructions. That permutes
// K, but alike in both operands. The right operand is the instruction's A, so a lane's accumulators run along it in
// fours.
#pragma once

#include <cstdint>

#include <weft/arch/arch.hpp>
#include <weft/core/descriptor.hpp>
#include <weft/core/elements.hpp>

namespace weft::detail {

// A wave is groups of Size lanes, and each lane of a group has one row of either operand.
template <int Size>
struct MfmaAccumulator {
  static_assert(Size == 16 || Size == 32);
  using AccumulatorLayout = MfmaAccumulator;
  using Rows = Constant<Size>;
  using Groups = Constant<64 / Size>;

  static constexpr int rows = Size;
  static constexpr int least_width = Size;

  template <int Width, Descriptor D>
  WEFT_HOST_DEVICE static constexpr auto accumulator(const D& d) {
    // tile down, row | tile across, four, group, element
    const auto split = transform(d, unmerge(Rest{}, Rows{}),
                                 unmerge(Rest{}, Constant<Width / (4 * Groups::value)>{}, Groups{}, Constant<4>{}));
    return transform(reorder<0, 2, 4, 1, 3, 5>(split), pass_through<2>(), merge<2>(), merge<2>());
  }
};

template <int Size, int ElementBytes>
struct MfmaLayouts : MfmaAccumulator<Size> {
  using Rows = typename MfmaAccumulator<Size>::Rows;
  using Groups = typename MfmaAccumulator<Size>::Groups;
  using Values = Constant<16 / ElementBytes>;

  static constexpr int k = Groups::value * Values::value;
  static constexpr bool made_of_matrices = false;
  static constexpr bool in_usual_k_order = Size == 16;

  template <Descriptor D>
  WEFT_HOST_DEVICE static constexpr auto lhs(const D& d) {
    const auto split = transform(d, unmerge(Rest{}, Rows{}), unmerge(Rest{}, Groups{}, Values{}));
    return transform(reorder<0, 2, 3, 1, 4>(split), pass_through<2>(), merge<2>(), pass_through());
  }

  template <int Width, Descriptor D>
  WEFT_HOST_DEVICE static constexpr auto rhs(const D& d) {
    return side_by_side<Width>(lhs(d));
  }

  // Both operands have the same layout, so the second is several tiles of the first.
  template <int Width, Descriptor D>
  WEFT_HOST_DEVICE static constexpr auto side_by_side(const D& tiles) {
    const auto split = transform(tiles, unmerge(Rest{}, Constant<Width / Size>{}), pass_through<3>());
    return transform(reorder<0, 2, 3, 1, 4>(split), pass_through<3>(), merge<2>());
  }

  template <Descriptor D>
  WEFT_HOST_DEVICE static constexpr auto undo_lhs(const D& tiles) {
    const auto split = transform(tiles, pass_through<2>(), unmerge(Groups{}, Rows{}), pass_through());
    return transform(reorder<0, 3, 1, 2, 4>(split), merge<2>(), merge<3>());
  }
};

// T is the left operand's type and U the right one's.
template <class T, int Size, class U = T>
struct Mfma : MfmaLayouts<Size, bytes_of<T>> {
  using Value = T;
  static constexpr bool asynchronous = false;
  static constexpr int instructions = bytes_of<T> < 4 ? 2 : 4;  // for each Size x Size tile

  template <int Accumulators, int RhsWords>
  WEFT_DEVICE static void multiply(Array<AccumulatorOf<T>, Accumulators>& d, const Words<16>& lhs,
                                   const Array<std::uint32_t, RhsWords>& rhs) {
    constexpr int tiles = RhsWords / 4;
    static_assert(Accumulators == tiles * Size * Size / 64);
    WEFT_UNROLL
    for (int i = 0; i < instructions; ++i) {
      WEFT_UNROLL
      for (int tile = 0; tile < tiles; ++tile) {
        mfma<U, Size, T>(&d[tile * (Accumulators / tiles)], words_for(rhs, tile * instructions + i), words_for(lhs, i));
      }
    }
  }

 private:
  template <int Count>
  WEFT_DEVICE static Words<16 / instructions> words_for(const Array<std::uint32_t, Count>& words, int i) {
    if constexpr (instructions == 2) {
      return {words[2 * i], words[2 * i + 1]};
    } else {
      return {words[i]};
    }
  }
};

}  // namespace weft::detail
