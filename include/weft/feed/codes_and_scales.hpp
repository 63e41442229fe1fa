// The codes and the scales of a quantised B, each seen as a matrix of its own.
//
// A row of either matrix is a strip: it stands for 16 columns of B. A step along it is one load by each lane.
#pragma once

#include <cstdint>
#include <type_traits>

#include <weft/block/tiled_atom.hpp>
#include <weft/formats/quantised/layout.hpp>
#include <weft/operand/batched_and_grouped.hpp>
#include <weft/operand/strided.hpp>
#include <weft/schedule/work.hpp>

namespace weft::detail {

// The bytes [first, end) of each of B's strips, as a matrix of T. It is batched and ordered as B is.
template <class T, class B>
auto codes_or_scales_of(const B& b, std::int64_t first, std::int64_t end) {
  using Strided = StridedOperand<const T, true>;
  constexpr int element_bytes = bytes_of<T>;
  std::conditional_t<BatchedOrGrouped<B>, BatchedOperand<Strided>, Strided> matrix{};
  static_cast<Strided&>(matrix) = {reinterpret_cast<const T*>(b.data + first),
                                   b.strips,
                                   (end - first) / element_bytes,
                                   b.strip_bytes / element_bytes,
                                   {}};
  if constexpr (BatchedOrGrouped<B>) {
    matrix.batches = b.batches;
    matrix.batch_stride = b.batch_stride / element_bytes;
  }
  return in_order_of<packed_rows>(b, matrix);
}

// The loads with which a warp reads codes or scales. It makes one for every StepK elements of B's K, and gets
// LoadBytes. Those bytes apply to LoadK elements of K, so if LoadK is the larger, consecutive steps load the same
// bytes. A LoadK of 0 means all of K, as with one scale for each column.
template <class TiledAtom, int StepK, int LoadK, int LoadBytes, int LaneBytes>
struct CodesOrScalesLoads {
  using Tiled = TiledAtom;

  static constexpr int step_k = StepK;
  static constexpr int load_bytes = LoadBytes;
  static constexpr int lane_bytes = LaneBytes;
  static constexpr int steps_per_load = LoadK / StepK;

  static constexpr int strips = Tiled::B::rows / packed_rows;  // of a tile
  static constexpr int repeats = Tiled::repeats;
  static constexpr int k_steps = Tiled::tile_k / Tiled::k_warps / StepK;  // of a warp, in a K block
  static constexpr int block_steps = Tiled::k_warps * k_steps;

  // Of a K block, or 0 if that is not made of whole loads.
  static constexpr int tile_bytes = LoadK > 0 && Tiled::tile_k % max(LoadK, 1) == 0
                                        ? strips* Tiled::tile_k / max(LoadK, 1) * LoadBytes
                                        : 0;

  WEFT_DEVICE static int strip(WarpPlace place, int repeat) { return place.lhs + repeat * Tiled::lhs_warps; }

  // In bytes along a strip, of step `first + step`. Only `first` is a run-time value.
  template <class Offset>
  WEFT_DEVICE static Offset offset(int first, int step) {
    if constexpr (steps_per_load <= 1) {
      return (Offset{first} + step) * (steps_per_load * LoadBytes);
    } else {
      return Offset{divide(first + step, Constant<steps_per_load>{}).quotient} * LoadBytes;
    }
  }
};

// Where this lane's first load of a tile lies, in a member's matrix of codes or scales.
template <class Loads, class Matrix>
WEFT_DEVICE auto strip_start(const Matrix& matrix, const Work& work, WarpPlace place, int repeat) {
  return Coordinate(matrix.descriptor, {work.n * Loads::strips + Loads::strip(place, repeat), Loads::lane_offset()});
}

// What a lane has of a K block, by repeat and step.
template <class Loads>
using Held = Array<Array<Words<Loads::lane_bytes>, Loads::k_steps>, Loads::repeats>;

template <class Tiled, class B, class Layout = typename B::Layout>
struct CodeLoads : CodesOrScalesLoads<Tiled, Layout::chunk_k, Layout::chunk_k, 16 * warp_size, 16> {
  static constexpr bool ends_in_zeros = false;

  template <class T>
  static auto of(const B& b) {
    return codes_or_scales_of<T>(b, 0, b.code_bytes);
  }

  WEFT_DEVICE static int lane_offset() { return lane_index() * 16; }
};

// A step is an entry's K, or as much of one as a warp has in a K block. No step crosses the end of the codes.
template <class Tiled, class B, class Layout = typename B::Layout>
struct ScaleLoads
    : CodesOrScalesLoads<Tiled, gcd(gcd(Layout::entry_k, Layout::k_multiple), Tiled::tile_k / Tiled::k_warps),
                         Layout::entry_k, Layout::entries * Layout::entry_bytes, Layout::entry_bytes> {
  static constexpr bool ends_in_zeros = true;

  template <class T>
  static auto of(const B& b) {
    return codes_or_scales_of<T>(b, b.code_bytes, b.strip_bytes - Layout::global_bytes);
  }

  WEFT_DEVICE static int lane_offset() { return Layout::column_of(lane_index(), 0) * Layout::entry_bytes; }
};

}  // namespace weft::detail
