// AMD's matrix atom. atoms.hpp says what an atom is.
//
// A lane holds 16 bytes of consecutive K, which it loads at once and gives to one or more instructions. That permutes
// K, but alike in both operands. The right operand is the instruction's A, so a lane's accumulators run along it in
// fours.
#pragma once

#include <cstdint>

#include <weft/arch/arch.hpp>
#include <weft/arch/matrix_rules.hpp>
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

template <int Size, int ElementBytes, int LaneBytes = 16>
struct MfmaLayouts : MfmaAccumulator<Size> {
  using Rows = typename MfmaAccumulator<Size>::Rows;
  using Groups = typename MfmaAccumulator<Size>::Groups;
  using Values = Constant<LaneBytes / ElementBytes>;

  static constexpr int k = Groups::value * Values::value;
  static constexpr bool made_of_matrices = false;
  static constexpr bool in_usual_k_order = Size == 16 && LaneBytes == 16;

  template <Descriptor D>
  WEFT_HOST_DEVICE static constexpr auto lhs(const D& d) {
    const auto split = transform(d, unmerge(Rest{}, Rows{}), unmerge(Rest{}, Groups{}, Values{}));
    return transform(reorder<0, 2, 3, 1, 4>(split), pass_through<2>(), merge<2>(), pass_through());
  }

  template <int Width, Descriptor D>
  WEFT_HOST_DEVICE static constexpr auto rhs(const D& d) {
    if constexpr (ElementBytes == 8) {
      // The instruction for double gives its rows to the groups one by one, and not in fours. This order undoes that.
      const auto split = transform(d, unmerge(Rest{}, Groups{}, Constant<4>{}), unmerge(Rest{}, Groups{}, Values{}));
      return side_by_side<Width>(
          transform(reorder<0, 3, 4, 2, 1, 5>(split), pass_through<2>(), merge<3>(), pass_through()));
    } else {
      return side_by_side<Width>(lhs(d));
    }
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

// T is the left operand's type and U the right one's. gfx950's deeper instruction for fp8 needs LaneBytes of 32.
template <class T, int Size, class U = T, int LaneBytes = 16>
struct Mfma : MfmaLayouts<Size, bytes_of<T>, LaneBytes> {
  using Value = T;
  static constexpr bool asynchronous = false;
  static constexpr int words =  // that a lane gives to one instruction
      pass_has.deep_mfma && 4 * deep_mfma_words<T> <= LaneBytes ? deep_mfma_words<T> : usual_mfma_words<T>;
  static constexpr int instructions = LaneBytes / 4 / words;  // for each Size x Size tile

  template <int Accumulators, int RhsWords>
  WEFT_DEVICE static void multiply(Array<AccumulatorOf<T>, Accumulators>& d, const Words<LaneBytes>& lhs,
                                   const Array<std::uint32_t, RhsWords>& rhs) {
    constexpr int tiles = RhsWords / (words * instructions);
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
  WEFT_DEVICE static Array<std::uint32_t, words> words_for(const Array<std::uint32_t, Count>& all, int i) {
    Array<std::uint32_t, words> own;
    WEFT_UNROLL
    for (int w = 0; w < words; ++w) own[w] = all[words * i + w];
    return own;
  }
};

}  // namespace weft::detail
