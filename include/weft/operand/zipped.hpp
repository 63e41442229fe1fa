// An operand whose two halves of rows take turns, Run rows at a time. With a Run of 2 and a half of 4:
//
//   in memory  0 1 2 3 | 4 5 6 7        to the kernel  0 1 4 5 2 3 6 7
//
// The first half's last run may overhang into the second, so whoever zips an operand must drop those rows.
#pragma once

#include <cstdint>
#include <type_traits>

#include <weft/formats/quantised/layout.hpp>
#include <weft/operand/operand.hpp>

namespace weft::detail {

template <class Boxes, int Run, bool RowsAreOuter>
struct ZippedBoxes {
  Boxes unzipped;
  int half;

  WEFT_DEVICE auto at(BoxCorner corner) const {
    int& row = RowsAreOuter ? corner.outer : corner.inner;
    const auto [run, in_run] = divide(row, Constant<Run>{});
    row = (run & 1) * half + (run >> 1) * Run + in_run;
    return unzipped.at(corner);
  }
};

template <class Operand, int Run>
struct ZippedOperand : Operand {
  std::int64_t half = 0;  // rows

  static constexpr int rows_multiple(int alignment) { return 2 * half_multiple(alignment); }

  template <int Ratio, class Other>
  [[nodiscard]] ZippedOperand<Other, Run / Ratio> order(const Other& other) const {
    return {other, half / Ratio};
  }

  WEFT_HOST_DEVICE bool takes_vectors(int bytes) const {
    const std::int64_t seam = Operand::k_major ? 0 : half * bytes_of<typename Operand::Value>;
    return Operand::takes_vectors(bytes) && seam % bytes == 0;
  }

  [[nodiscard]] auto boxes(BoxRequest request) const
    requires HasBoxes<Operand>
  {
    (Operand::k_major ? request.any_outer_start : request.any_inner_start) =
        half % (Operand::k_major ? request.outer : request.inner) != 0;
    const auto plan = Operand::boxes(request);
    using Boxes = ZippedBoxes<decltype(plan.boxes), Run, Operand::k_major>;
    return BoxPlan<Boxes>{plan.possible, plan.spec, {plan.boxes, static_cast<int>(half)}};
  }

  template <int Alignment>
  WEFT_HOST_DEVICE auto in_memory_order(Whole = {}) const {
    const auto tensor = Operand::template in_memory_order<Alignment>();
    constexpr bool swap = !Operand::k_major;
    return tensor.with(
        transpose_if<swap>(zipped<Run>(transpose_if<swap>(tensor.descriptor), Promised<Alignment>{half})));
  }

  template <int Alignment, class Share>
  WEFT_HOST_DEVICE auto fragments(Whole = {}) const {
    if constexpr (Operand::packed && Alignment == 16 && Share::is_lhs && Share::tile_rows == packed_rows) {
      const auto tiles = Operand::template fragments<Alignment, Share>();
      return tiles.with(zipped<Run / packed_rows>(tiles.descriptor, divide(half, Constant<packed_rows>{}).quotient));
    } else {
      const auto tensor = in_memory_order<Alignment>();
      return tensor.with(Share::fragments(transpose_if<!Operand::k_major>(tensor.descriptor)));
    }
  }

 private:
  // What `half` must be a multiple of, so that no vector and no block of scales has rows of both halves.
  static constexpr int half_multiple(int alignment) {
    if (Operand::packed) return alignment == 16 || code_bits<Operand> > 0 ? packed_rows : 1;
    return max(Operand::k_major ? 1 : max(alignment / bytes_of<typename Operand::Value>, 1), block_width_of<Operand>);
  }

  template <int Alignment>
  using Promised = Multiple<half_multiple(Alignment)>;

  // Reorders the first dimension.
  template <int Length, Descriptor D, class Half>
  WEFT_HOST_DEVICE static auto zipped(const D& d, Half half) {
    const auto others = pass_through<D::rank - 1>();
    const auto runs = embed(tuple(ceil_div(half, Constant<Length>{}), Two{}, Constant<Length>{}),
                            tuple(Constant<Length>{}, half, Constant<1>{}));
    return transform(transform(d, runs, others), merge<3>(), others);
  }
};

template <class Operand, int Run>
inline constexpr int row_run<ZippedOperand<Operand, Run>> = Run;

}  // namespace weft::detail
