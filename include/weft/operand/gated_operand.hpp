// A B whose first half is the gate and whose second is what the gate multiplies.
//
// The kernel sees the halves take turns, Run rows at a time, so that one lane holds both sums of an element of C.
// A run of the gate may overhang into the other half, but only reaches columns that C does not have.
#pragma once

#include <cstdint>
#include <type_traits>

#include <weft/formats/quantised/layout.hpp>
#include <weft/operand/operand.hpp>

namespace weft::detail {

template <class Operand, int Run>
struct GatedOperand : Operand {
  std::int64_t half = 0;  // rows

  // What `half` must be a multiple of, so that no vector has rows of both halves.
  static constexpr int half_multiple(int alignment) {
    if (Operand::packed) return alignment == 16 || code_bits<Operand> > 0 ? packed_rows : 1;
    return Operand::rows_are_lines ? 1 : max(alignment / bytes_of<typename Operand::Value>, 1);
  }

  WEFT_HOST_DEVICE bool takes_vectors(int bytes) const {
    const std::int64_t seam = Operand::rows_are_lines ? 0 : half * bytes_of<typename Operand::Value>;
    return Operand::takes_vectors(bytes) && seam % bytes == 0;
  }

  template <int Alignment>
  WEFT_HOST_DEVICE auto by_lines(Whole = {}) const {
    const auto tensor = Operand::template by_lines<Alignment>();
    constexpr bool swap = !Operand::rows_are_lines;
    return tensor.with(
        transpose_if<swap>(in_turns<Run>(transpose_if<swap>(tensor.descriptor), Promised<Alignment>{half})));
  }

  template <int Alignment, class Share>
  WEFT_HOST_DEVICE auto fragments(Whole = {}) const {
    if constexpr (Operand::packed && Alignment == 16 && Share::is_first && Share::tile_rows == packed_rows) {
      const auto tiles = Operand::template fragments<Alignment, Share>();
      return tiles.with(in_turns<Run / packed_rows>(tiles.descriptor, divide(half, Constant<packed_rows>{}).quotient));
    } else {
      const auto tensor = by_lines<Alignment>();
      return tensor.with(Share::fragments(transpose_if<!Operand::rows_are_lines>(tensor.descriptor)));
    }
  }

 private:
  template <int Alignment>
  using Promised = Multiple<half_multiple(Alignment)>;

  // Reorders the first dimension.
  template <int Length, Descriptor D, class Half>
  WEFT_HOST_DEVICE static auto in_turns(const D& d, Half half) {
    const auto others = pass_through<D::rank - 1>();
    const auto runs = embed(tuple(ceil_div(half, Constant<Length>{}), Two{}, Constant<Length>{}),
                            tuple(Constant<Length>{}, half, Constant<1>{}));
    return transform(transform(d, runs, others), merge<3>(), others);
  }
};

template <class Operand, int Run>
inline constexpr int gate_run<GatedOperand<Operand, Run>> = Run;

}  // namespace weft::detail
