// As much of one of a fusion's matrices as fits a buffer of the staged store, and how TMA brings it there.
#pragma once

#include <cstdint>

#include <weft/epilogue/fusion/extra_tensor.hpp>
#include <weft/epilogue/stores/staged_store.hpp>
#include <weft/operand/strided.hpp>

namespace weft::detail {

// It has the rows of one of the store's groups of warps, and `width` columns. Those are the MMA's, and not always C's.
template <class Tiled, class C, class Extra>
class MatrixPiece {
  using Staged = StagedStore<Tiled, C>;
  using Value = typename Extra::Value;
  static constexpr bool k_major = Extra::row_major != Tiled::swapped;
  static constexpr int rows = Staged::group_warps * Tiled::Atom::rows;

 public:
  static constexpr int width = Staged::subtile_width / max(bytes_of<Value> / bytes_of<typename C::Value>, 1);

  // A box starts at a multiple of 16 bytes, and a group of rows starts anywhere.
  WEFT_HOST_DEVICE static constexpr bool possible() {
    const int step = !k_major ? rows : InStrips<C> ? gcd(width, Tiled::width_step) : width;
    return width % 8 == 0 && step * bytes_of<Value> % tma_alignment == 0 && (Extra::row_major || !IsGrouped<C>);
  }

  // Says whether TMA can take the matrix, if a box may also start at `column`.
  static bool encode(TensorMap& map, const Extra& extra, std::int64_t column, Status& status) {
    const BatchedOperand<StridedOperand<const Value, k_major>> matrix{
        {.data = extra.data,
         .outer = Extra::row_major ? extra.rows : extra.cols,
         .inner = Extra::row_major ? extra.cols : extra.rows,
         .stride = Extra::row_major ? extra.offset(1, 0) : extra.offset(0, 1),
         .operation = {}},
        extra.batches,
        extra.batch_stride};
    const auto plan = matrix.boxes({Tile::panel_width, Tile::outer});
    const bool takes = plan.possible && matrix.memory().meets({.vector_bytes = tma_alignment, .tma = true}) &&
                       extra.offset(0, column) * bytes_of<Value> % tma_alignment == 0;
    if (takes) map = plan.encode(status);
    return takes;
  }

  WEFT_DEVICE static void prefetch(const TensorMap& map, int batch, SubtileOffset corner) {
    WEFT_UNROLL
    for (int panel = 0; panel < Tile::panels; ++panel) tma_prefetch(map, box_of(panel, batch, corner));
  }

  WEFT_DEVICE static void fetch(void* buffer, Barrier* landed, const TensorMap& map, int batch, SubtileOffset corner) {
    barrier_arrive_expecting(landed, Tile::size * bytes_of<Value>);
    WEFT_UNROLL
    for (int panel = 0; panel < Tile::panels; ++panel) {
      tma_load(static_cast<Value*>(buffer) + panel * Tile::panel_width * Tile::outer, map, box_of(panel, batch, corner),
               landed, Reuse::none);
    }
  }

  WEFT_DEVICE static auto read(void* buffer, int warp_in_group) {
    const auto place =
        accumulator_fragment<typename Tiled::Atom, width, Tile>(static_cast<Value*>(buffer), warp_in_group);
    return values_of<typename Extra::Number>(place.read());
  }

 private:
  using Tile = SwizzledLayout<Value, rows, width, k_major>;

  WEFT_DEVICE static BoxCorner box_of(int panel, int batch, SubtileOffset corner) {
    return {(Extra::row_major ? corner.column : corner.row) + panel * Tile::panel_width,
            Extra::row_major ? corner.row : corner.column, batch};
  }
};

}  // namespace weft::detail
