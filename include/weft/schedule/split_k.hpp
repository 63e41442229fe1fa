// Split-K over the whole GPU: any other map, over the tiles of all K slices laid one below the other. Each leaves its
// accumulators in a slot of the workspace, and a second kernel adds them: see epilogue/k_sums/slice_sums.hpp.
#pragma once

#include <cstdint>

#include <weft/schedule/tile_map.hpp>

namespace weft::detail {

// With those that overhang, for whole clusters.
inline TileIndex padded_tiles(const Schedule& schedule) {
  return {round_up(schedule.tiles.m, schedule.cluster.m), round_up(schedule.tiles.n, schedule.cluster.n)};
}

inline Schedule with_slices_as_tiles(Schedule schedule) {
  if (schedule.split_k == 1) return schedule;
  schedule.tiles.m = padded_tiles(schedule).m * schedule.split_k;
  return schedule;
}

// The slots of a tile are consecutive, and the tiles follow one another row by row.
template <class Map>
class SplitKMap {
 public:
  static constexpr bool streams_k = StreamsK<Map>;

  explicit SplitKMap(const Schedule& schedule)
      : map_(with_slices_as_tiles(schedule)),
        slices_(schedule.split_k),
        rows_(slices_ > 1 ? static_cast<int>(padded_tiles(schedule).m) : 1),
        columns_(static_cast<int>(padded_tiles(schedule).n)),
        k_slices_(schedule.k_blocks, slices_) {}

  [[nodiscard]] std::int64_t blocks() const { return map_.blocks(); }

  WEFT_HOST_DEVICE Work work(int block, std::int64_t iteration) const {
    Work work = map_.work(block, iteration);
    if (slices_ == 1) return work;
    const auto [slice, row] = divide(static_cast<int>(work.m), rows_);
    work.m = row;
    work.first_k_block = k_slices_.first_of(slice);
    work.k_blocks = k_slices_.length_of(slice);
    work.slots = slices_;
    work.first_slot = (row * columns_ + static_cast<int>(work.n)) * slices_;
    work.own_slot = work.first_slot + slice;
    return work;
  }

 private:
  Map map_;
  int slices_;
  BasicDivisor<int> rows_;
  int columns_;
  KSlices k_slices_;
};

template <class Map>
inline constexpr bool reads_no_memory<SplitKMap<Map>> = reads_no_memory<Map>;

}  // namespace weft::detail
