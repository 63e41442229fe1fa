// The tensors whose value for a row takes long to find, such as a sum of partials. The multiplying threads find those
// of a tile once, and leave them in shared memory for all of its subtiles.
#pragma once

#include <cstddef>
#include <cstdint>

#include <weft/block/tiled_atom.hpp>
#include <weft/core/plan.hpp>
#include <weft/epilogue/fusion/subtile_at.hpp>

namespace weft::detail {

template <class Tiled, class Fusion>
class StagedRows {
  static constexpr int rows = Tiled::A::rows;
  // So many neighbouring lanes work on a row.
  static constexpr int sharers = [] {
    int count = 1;
    while (count < warp_size && 2 * count * rows <= Tiled::threads) count *= 2;
    return count;
  }();

 public:
  static constexpr bool any = Fusion::traits.staged > 0;
  // Whether each warp finds just the rows that it multiplied.
  static constexpr bool by_own_warp =
      !Tiled::swapped && Tiled::warps * Tiled::Atom::rows == rows && Tiled::warps == Tiled::lhs_warps;

  // The values follow the store's bytes, in the same region.
  WEFT_HOST_DEVICE static constexpr Region<std::byte> after(Region<std::byte> store) {
    if (!any) return store;
    return {store.count + Fusion::traits.staged * rows * bytes_of<float>, max(store.alignment, 4), store.phases};
  }

  WEFT_DEVICE explicit StagedRows(std::byte* shared) : shared_(reinterpret_cast<float*>(shared)) {}

  // Every multiplying warp calls this, for the tile at `corner`, of which C has `valid` rows.
  template <bool ReadByOwnWarp>
  WEFT_DEVICE void fill(const Fusion& fusion, const PositionInC& corner, int valid) const {
    sync<ReadByOwnWarp>();
    fill_from<0, 0>(fusion, corner, valid);
    sync<ReadByOwnWarp>();
  }

  // From that row of C on.
  WEFT_DEVICE StagedValues from(const Work& work, std::int64_t row) const {
    return {shared_ + static_cast<int>(row - work.m * rows), rows};
  }

 private:
  template <bool OnlyWarp>
  WEFT_DEVICE static void sync() {
    if constexpr (OnlyWarp) {
      sync_warp();
    } else {
      sync_threads(multipliers_barrier, Tiled::threads);
    }
  }

  template <int I, int Slot>
  WEFT_DEVICE void fill_from(const Fusion& fusion, const PositionInC& corner, int valid) const {
    if constexpr (I < Fusion::traits.tensors) {
      const auto& tensor = Fusion::template tensor<I>(fusion);
      constexpr bool staged = std::remove_cvref_t<decltype(tensor)>::traits.staged;
      if constexpr (staged) {
        const Division<int> own = divide(fresh_thread_index(), Constant<sharers>{});
        WEFT_NO_UNROLL
        for (int first = 0; first < rows; first += Tiled::threads / sharers) {
          const int row = first + own.quotient;
          const float value =
              tensor.template of_row<sharers>(corner.member, corner.row + row, row < min(valid, rows), own.remainder);
          if (row < rows && own.remainder == 0) {
            store_shared<4>(shared_ + Slot * rows + row, {bit_cast<std::uint32_t>(value)});
          }
        }
      }
      fill_from<I + 1, Slot + (staged ? 1 : 0)>(fusion, corner, valid);
    }
  }

  float* shared_;
};

}  // namespace weft::detail
