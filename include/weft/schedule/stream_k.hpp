// Stream-K: a persistent tile map whose last, partial wave is shared out by K blocks and not by tiles.
#pragma once

#include <cstdint>

#include <weft/schedule/tile_map.hpp>

namespace weft {
namespace detail {

// Each cluster tile of the last wave has an owner, which takes the start of its K. The clusters that would have idled
// are helpers, and take the rest in short K slices. The owners stay in step along K, so the L2 holds what they share.
// And a helper gets a little less to do than an owner, so the owner usually arrives last and need not write its
// accumulators at all.
struct LastWave {
  int cluster_tiles = 0;  // 0 if nothing is shared out
  int k_slices = 1;       // of each cluster tile, the owner's included
  int helpers = 0;
  int helper_iterations = 0;
  int helper_k_blocks = 0;  // in each iteration
  int owner_k_blocks = 0;

  LastWave() = default;

  LastWave(int cluster_tile_count, int clusters, int k_blocks) : cluster_tiles(cluster_tile_count), k_slices(2) {
    while ((k_slices + 1) * cluster_tiles <= clusters &&
           k_slices * (k_slices + 1) * handover <= 2 * std::int64_t{k_blocks})
      ++k_slices;
    const int short_k_slices = cluster_tiles * (k_slices - 1);
    helper_iterations = ceil_div(short_k_slices, clusters - cluster_tiles);
    helpers = ceil_div(short_k_slices, helper_iterations);
    helper_k_blocks = max((k_blocks - helper_iterations * handover) / (helper_iterations + k_slices - 1), 1);
    owner_k_blocks = k_blocks - (k_slices - 1) * helper_k_blocks;
  }

 private:
  // Handing a tile of accumulators over takes about as long as multiplying this many K blocks.
  static constexpr int handover = 8;
};

inline LastWave last_wave(const Schedule& schedule) {
  const auto cluster_tiles =
      static_cast<int>(PersistentWalk<>::cluster_tile_count(schedule) % schedule.resident_clusters);
  const bool applies = schedule.stream_k && schedule.cluster.k == 1 && schedule.k_blocks > 1 && cluster_tiles > 0;
  return applies ? LastWave(cluster_tiles, schedule.resident_clusters, schedule.k_blocks) : LastWave();
}

}  // namespace detail

// Unless the schedule asks for stream-K, this is a PersistentWalk.
template <TileOrder Order = BandedOrder>
class StreamKWalk {
  using Whole = PersistentWalk<Order>;

 public:
  static constexpr bool streams_k = true;

  explicit StreamKWalk(const Schedule& schedule)
      : last_(detail::last_wave(schedule)),
        whole_(schedule, last_.cluster_tiles),
        whole_iterations_(Whole::cluster_tile_count(schedule) / schedule.resident_clusters),
        first_cluster_tile_(Whole::cluster_tile_count(schedule) - last_.cluster_tiles),
        cluster_tiles_(last_.cluster_tiles) {}

  // The most K blocks that a cluster gets in the last wave, or 0 if that wave is not shared out.
  static int run_length(const Schedule& schedule) {
    const detail::LastWave last = detail::last_wave(schedule);
    return detail::max(last.owner_k_blocks, last.helper_iterations * last.helper_k_blocks);
  }

  // How many tiles of accumulators the workspace must hold.
  static int slots(const Schedule& schedule) {
    const detail::LastWave last = detail::last_wave(schedule);
    return last.cluster_tiles * last.k_slices * schedule.cluster.m * schedule.cluster.n;
  }

  [[nodiscard]] std::int64_t blocks() const { return whole_.blocks(); }

  WEFT_HOST_DEVICE Work work(int block, std::int64_t iteration) const {
    const ClusterPlace place = whole_.place(block);
    const bool owns = place.cluster < last_.cluster_tiles;
    const int iterations = owns ? 1 : place.cluster < last_.cluster_tiles + last_.helpers ? last_.helper_iterations : 0;
    const int k_blocks = owns ? last_.owner_k_blocks : last_.helper_k_blocks;
    if (last_.cluster_tiles == 0 || iteration < whole_iterations_) {
      Work whole = whole_.work(block, iteration);
      if (iterations > 0 && iteration + 1 == whole_iterations_) whole.next_k_blocks = k_blocks;
      return whole;
    }

    const int own_iteration = static_cast<int>(iteration - whole_iterations_);
    const auto [k_slice, cluster_tile] = detail::divide(place.cluster + own_iteration * last_.helpers, cluster_tiles_);
    if (own_iteration >= iterations || k_slice >= last_.k_slices) return {};
    const TileIndex at = whole_.tile(first_cluster_tile_ + cluster_tile, place);
    const int first_slot = (place.rank_in_k_slice * last_.cluster_tiles + cluster_tile) * last_.k_slices;
    return {.exists = true,
            .m = at.m,
            .n = at.n,
            .first_k_block = owns ? 0 : last_.owner_k_blocks + (k_slice - 1) * k_blocks,
            .k_blocks = k_blocks,
            .slots = last_.k_slices,
            .first_slot = first_slot,
            .own_slot = first_slot + k_slice};
  }

 private:
  detail::LastWave last_;
  Whole whole_;
  std::int64_t whole_iterations_;
  std::int64_t first_cluster_tile_;
  detail::BasicDivisor<int> cluster_tiles_;
};

namespace detail {

template <class Order>
inline constexpr bool reads_no_memory<StreamKWalk<Order>> = reads_no_memory<Order>;

}  // namespace detail

}  // namespace weft
