// The tile map of a batch: any other map, over the products' tiles laid one below the other.
#pragma once

#include <cstdint>

#include <weft/schedule/tile_map.hpp>

namespace weft::detail {

// If there are several, each product has whole clusters of rows of tiles, so that the blocks which share a B have the
// same one.
template <TileMap Map>
class BatchTileMap {
 public:
  static constexpr bool streams_k = StreamsK<Map>;

  explicit BatchTileMap(const Schedule& schedule)
      : map_(schedule), rows_(schedule.tiles.m / schedule.members), last_(schedule.members - 1) {}

  [[nodiscard]] std::int64_t blocks() const { return map_.blocks(); }

  WEFT_HOST_DEVICE Work work(int block, std::int64_t iteration) const {
    Work work = map_.work(block, iteration);
    work.member.index = min(rows_.divide(work.m), last_);
    work.m -= work.member.index * rows_;
    return work;
  }

 private:
  Map map_;
  Divisor rows_;
  std::int64_t last_;  // has the tiles that overhang
};

template <class Map>
inline constexpr bool reads_no_memory<BatchTileMap<Map>> = reads_no_memory<Map>;

}  // namespace weft::detail
