// A tile map for GPUs that are made of several dies, such as the XCDs of an MI300.
#pragma once

#include <cstdint>

#include <weft/schedule/tile_map.hpp>

namespace weft {

// The hardware assigns consecutive blocks to the dies round-robin, and each die has its own L2. This renumbers the
// blocks so that a die gets consecutive ones of Map, whose tiles are neighbours and share their rows of A and B.
template <TileMap Map>
class DieLocal {
 public:
  static constexpr bool streams_k = StreamsK<Map>;

  explicit DieLocal(const Schedule& schedule)
      : map_(schedule),
        dies_(detail::ClusterLayout::size_of(schedule.cluster) == 1 ? schedule.dies : 1),
        share_(static_cast<int>(map_.blocks() / dies_)),
        left_over_(static_cast<int>(map_.blocks() % dies_)) {}

  [[nodiscard]] std::int64_t blocks() const { return map_.blocks(); }

  WEFT_HOST_DEVICE Work work(int block, std::int64_t iteration) const {
    const auto [on_die, die] = detail::divide(block, dies_);
    return map_.work(die * share_ + detail::min(die, left_over_) + on_die, iteration);
  }

 private:
  Map map_;
  detail::BasicDivisor<int> dies_;
  int share_;      // the blocks that every die gets
  int left_over_;  // the dies that get one more
};

namespace detail {

template <class Map>
inline constexpr bool reads_no_memory<DieLocal<Map>> = reads_no_memory<Map>;

}  // namespace detail

}  // namespace weft
