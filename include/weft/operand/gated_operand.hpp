// A B whose first half is the gate and whose second is what the gate multiplies.
//
// The kernel sees the halves interleaved, Run rows at a time, so that one lane holds both the gate's and the other
// half's accumulator for an element of C. A run of the gate may overhang into the other half, but only reaches columns
// that C does not have.
#pragma once

#include <cstdint>
#include <type_traits>

#include <weft/formats/quantised/layout.hpp>
#include <weft/operand/operand.hpp>

namespace weft::detail {

template <class Operand, int Run>
struct GatedOperand : Operand {
  std::int64_t half = 0;  // rows

  // What `half` must be a multiple of, so that no vector and no block of scales has rows of both halves.
  static constexpr int half_multiple(int alignment) {
    if (Operand::packed) return alignment == 16 || code_bits<Operand> > 0 ? packed_rows : 1;
    return max(Operand::k_major ? 1 : max(alignment / bytes_of<typename Operand::Value>, 1), block_width_of<Operand>);
  }

  WEFT_HOST_DEVICE bool takes_vectors(int bytes) const {
    const std::int64_t seam = Operand::k_major ? 0 : half * bytes_of<typename Operand::Value>;
    return Operand::takes_vectors(bytes) && seam % bytes == 0;
  }

  // A box never has rows of both halves.
  [[nodiscard]] auto boxes(BoxRequest request) const
    requires HasBoxes<Operand>
  {
    (Operand::k_major ? request.any_outer_start : request.any_inner_start) =
        half % (Operand::k_major ? request.outer : request.inner) != 0;
    return Operand::boxes(request);
  }

  template <int Alignment>
  WEFT_HOST_DEVICE auto in_memory_order(Whole = {}) const {
    const auto tensor = Operand::template in_memory_order<Alignment>();
    constexpr bool swap = !Operand::k_major;
    return tensor.with(
        transpose_if<swap>(interleaved<Run>(transpose_if<swap>(tensor.descriptor), Promised<Alignment>{half})));
  }

  template <int Alignment, class Share>
  WEFT_HOST_DEVICE auto fragments(Whole = {}) const {
    if constexpr (Operand::packed && Alignment == 16 && Share::is_lhs && Share::tile_rows == packed_rows) {
      const auto tiles = Operand::template fragments<Alignment, Share>();
      return tiles.with(
          interleaved<Run / packed_rows>(tiles.descriptor, divide(half, Constant<packed_rows>{}).quotient));
    } else {
      const auto tensor = in_memory_order<Alignment>();
      return tensor.with(Share::fragments(transpose_if<!Operand::k_major>(tensor.descriptor)));
    }
  }

 private:
  template <int Alignment>
  using Promised = Multiple<half_multiple(Alignment)>;

  // Reorders the first dimension.
  template <int Length, Descriptor D, class Half>
  WEFT_HOST_DEVICE static auto interleaved(const D& d, Half half) {
    const auto others = pass_through<D::rank - 1>();
    const auto runs = embed(tuple(ceil_div(half, Constant<Length>{}), Two{}, Constant<Length>{}),
                            tuple(Constant<Length>{}, half, Constant<1>{}));
    return transform(transform(d, runs, others), merge<3>(), others);
  }
};

template <class Operand, int Run>
inline constexpr int gate_run<GatedOperand<Operand, Run>> = Run;

}  // namespace weft::detail
