// The tile map of a kernel whose tiles may be narrower than its Config's, along the MMA's right operand.
#pragma once

#include <cstdint>

#include <weft/schedule/tile_map.hpp>

namespace weft::detail {

// Each tile is the first and only one of its own strip of M or N, and Work::member has that strip's range. So the parts
// that count in tiles and subtiles need not know where it starts.
template <class Map, bool AlongM>
class NarrowedTileMap {
 public:
  static constexpr bool streams_k = StreamsK<Map>;

  explicit NarrowedTileMap(const Schedule& schedule)
      : map_(schedule),
        width_(AlongM ? schedule.tile.m : schedule.tile.n),
        extent_(static_cast<int>(AlongM ? schedule.extents.m : schedule.extents.n)) {}

  [[nodiscard]] std::int64_t blocks() const { return map_.blocks(); }

  WEFT_HOST_DEVICE Work work(int block, std::int64_t iteration) const {
    Work work = map_.work(block, iteration);
    std::int64_t& tile = AlongM ? work.m : work.n;
    work.member.first_row = static_cast<int>(tile) * width_;
    work.member.rows = max(min(extent_ - work.member.first_row, width_), 0);
    tile = 0;
    return work;
  }

 private:
  Map map_;
  int width_;
  int extent_;
};

template <class Map, bool AlongM>
inline constexpr bool reads_no_memory<NarrowedTileMap<Map, AlongM>> = reads_no_memory<Map>;

}  // namespace weft::detail
