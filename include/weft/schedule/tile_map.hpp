// Block-to-C-tile maps: which block multiplies which K blocks of which tile, and when.
#pragma once

#include <concepts>
#include <cstdint>

#include <weft/block/cluster.hpp>
#include <weft/schedule/tile_order.hpp>
#include <weft/schedule/work.hpp>

namespace weft {

// What a tile map is made from.
struct Schedule {
  TileIndex tiles{};
  int k_blocks = 0;
  int resident_clusters = 1;  // how many the GPU runs at once
  Shape cluster = {1, 1, 1};  // this and the next two come from Config
  int band = 1;
  bool stream_k = false;
  int dies = 1;              // of the GPU
  std::int64_t members = 1;  // of a batch, whose tiles the map sees one below the other
  Shape tile{};
  TileIndex extents{};  // M and N
  int split_k = 1;      // which a user's map never gets
};

// Made on the host and copied to the kernel. A block asks for iteration 0, 1, 2 and so on, until the work does not
// exist. The blocks of a cluster have consecutive indices. Those that share operands must get the same K blocks in each
// iteration, and a cluster that splits K gets one iteration.
template <class M>
concept TileMap = std::constructible_from<M, Schedule> && requires(const M map, int block, std::int64_t iteration) {
  { map.blocks() } -> std::convertible_to<std::int64_t>;
  { map.work(block, iteration) } -> std::same_as<Work>;
};

// Whether a map heeds Schedule::stream_k, with the slots of StreamKWalk.
template <class M>
concept StreamsK = M::streams_k;

namespace detail {

// K blocks in slices that differ by at most one.
class KSlices {
 public:
  KSlices(int k_blocks, int slices) : share_(k_blocks / slices), left_over_(k_blocks % slices) {}

  WEFT_HOST_DEVICE int first_of(int slice) const { return slice * share_ + min(slice, left_over_); }
  WEFT_HOST_DEVICE int length_of(int slice) const { return share_ + (slice < left_over_ ? 1 : 0); }
  WEFT_HOST_DEVICE int shortest() const { return share_; }

 private:
  int share_;
  int left_over_;
};

}  // namespace detail

// Launches no more clusters than the GPU holds, and assigns them the tiles round-robin. A cluster takes neighbouring
// tiles.
template <TileOrder Order = BandedOrder>
class PersistentWalk {
 public:
  explicit PersistentWalk(const Schedule& schedule) : PersistentWalk(schedule, 0) {}

  // Leaves the last `withheld` cluster tiles to another map, and launches every resident cluster for it.
  PersistentWalk(const Schedule& schedule, std::int64_t withheld)
      : layout_(schedule.cluster),
        order_(cluster_tiles(schedule), detail::ceil_div(schedule.band, schedule.cluster.m)),
        count_(cluster_tile_count(schedule) - withheld),
        clusters_(withheld > 0 ? schedule.resident_clusters : clusters_for(schedule)),
        k_slices_(schedule.k_blocks, schedule.cluster.k) {}

  // A cluster tile is the tiles that one cluster takes at once.
  static std::int64_t cluster_tile_count(const Schedule& schedule) {
    return cluster_tiles(schedule).m * cluster_tiles(schedule).n;
  }

  // The fewest clusters that need no extra iteration, so that all finish together.
  static std::int64_t clusters_for(const Schedule& schedule) {
    const std::int64_t count = cluster_tile_count(schedule);
    if (schedule.cluster.k > 1 || count == 0) return count;
    return detail::ceil_div(count, detail::ceil_div(count, schedule.resident_clusters));
  }

  [[nodiscard]] std::int64_t blocks() const { return clusters_ * layout_.size(); }

  WEFT_HOST_DEVICE Work work(int block, std::int64_t iteration) const {
    const ClusterPlace place = layout_.place(block);
    const std::int64_t cluster_tile = iteration * clusters_ + place.cluster;
    if (cluster_tile >= count_) return {};
    const TileIndex at = tile(cluster_tile, place);
    return {.exists = true,
            .m = at.m,
            .n = at.n,
            .first_k_block = k_slices_.first_of(place.at.k),
            .k_blocks = k_slices_.length_of(place.at.k),
            .next_k_blocks = cluster_tile + clusters_ < count_ ? k_slices_.shortest() : 0};
  }

  WEFT_HOST_DEVICE ClusterPlace place(int block) const { return layout_.place(block); }

  WEFT_HOST_DEVICE TileIndex tile(std::int64_t cluster_tile, const ClusterPlace& place) const {
    const TileIndex at = order_.tile(cluster_tile);
    return {at.m * place.shape.m + place.at.m, at.n * place.shape.n + place.at.n};
  }

 private:
  static TileIndex cluster_tiles(const Schedule& schedule) {
    return {detail::ceil_div(schedule.tiles.m, schedule.cluster.m),
            detail::ceil_div(schedule.tiles.n, schedule.cluster.n)};
  }

  detail::ClusterLayout layout_;
  Order order_;
  std::int64_t count_;
  std::int64_t clusters_;
  detail::KSlices k_slices_;
};

namespace detail {

template <class Order>
inline constexpr bool reads_no_memory<PersistentWalk<Order>> = reads_no_memory<Order>;

}  // namespace detail

}  // namespace weft
