// The tile map of products whose sizes are in device memory. The host never reads those, so every cluster that the GPU
// holds is launched, and each finds its own way through the groups.
#pragma once

#include <cstdint>

#include <weft/arch/arch.hpp>
#include <weft/schedule/tile_map.hpp>
#include <weft/thread/report.hpp>
#include <weft/thread/shuffle.hpp>

namespace weft::detail {

// A cluster can split the K of groups only for tiles of up to so many rows.
inline constexpr int most_split_group_rows = 32;

struct GroupExtents {
  int first = 0;  // with `length`, the group's range of the dimension that the offsets divide
  int length = 0;
  int rows = 0;     // of C
  int columns = 0;  // of tiles
  int k_blocks = 0;
};

// A source of groups has extents(group, the previous ones), which reports a fault, and peek, which gives the same
// unless there is one, and then -1 rows. Unless is_ready_at_start(), the previous kernel may write what it reads.
//
// These are the groups of a mixture of experts: ranges of A's rows or, for a positive TileK, of K.
template <int TileK>
class GroupOffsets {
 public:
  static constexpr int groups_per_lane = 4;

  // `extent` is that of the dimension that is divided, and `m` counts a product's rows.
  GroupOffsets(const std::int32_t* offsets, std::int64_t extent, std::int64_t m, const Schedule& schedule,
               std::uint64_t* fault)
      : offsets_(offsets),
        fault_(fault),
        extent_(static_cast<int>(extent)),
        m_(static_cast<int>(m)),
        columns_(static_cast<int>(schedule.tiles.n)),
        k_blocks_(schedule.k_blocks) {}

  // Even after a fault, the groups are disjoint and lie within the extent.
  WEFT_DEVICE GroupExtents extents(int group, const GroupExtents& previous) const {
    // The fast path, for valid offsets, issues both loads together. On AMD it would spill scalar registers.
    if constexpr (!for_amd) {
      if (const GroupExtents sound = peek(group, previous); sound.rows >= 0) return sound;
    }
    const int first = clamped(group, previous.first + previous.length);
    return between(first, clamped(group + 1, first));
  }

  WEFT_DEVICE GroupExtents peek(int group, const GroupExtents& previous) const {
    const int first = offset(group);
    const int end = offset(group + 1);
    const bool sound = first >= previous.first + previous.length && end >= first && end <= extent_;
    return sound ? between(first, end) : GroupExtents{.rows = -1};
  }

  WEFT_DEVICE static bool is_ready_at_start() { return false; }

  // No more cluster tiles than these lie one below the other.
  [[nodiscard]] std::int64_t most_down(int groups, int rows) const { return min(groups, extent_) + extent_ / rows; }

 private:
  WEFT_DEVICE GroupExtents between(int first, int end) const {
    if constexpr (TileK == 0) {
      return {first, end - first, end - first, columns_, k_blocks_};
    } else {
      return {first, end - first, m_, columns_, k_blocks_ == 0 ? 0 : ceil_div(end - first, TileK)};
    }
  }

  WEFT_DEVICE int offset(int i) const { return static_cast<int>(load_global<4>(offsets_, i, true)[0]); }

  WEFT_DEVICE int clamped(int i, int least) const {
    const int given = offset(i);
    const int within = min(max(given, least), extent_);
    if (given != within) {
      report_or_trap(fault_, {given < within ? FaultCause::offset_falls : FaultCause::offset_beyond_rows, i});
    }
    return within;
  }

  const std::int32_t* offsets_;
  std::uint64_t* fault_;
  int extent_;
  int m_;
  int columns_;
  int k_blocks_;
};

// Assigns the groups' cluster tiles to the clusters round-robin. A block asks for each iteration once and in order,
// with one cursor. If whole warps ask, their lanes look at many groups together.
template <class Groups, int TileRows, bool ByWholeWarps>
class GroupTileMap {
 public:
  static constexpr bool by_whole_warps = ByWholeWarps;

  struct Cursor {
    int group = -1;
    GroupExtents extents{};
    std::int64_t cluster_tile = 0;  // counted from the start of the group
  };

  // A cluster that splits K has one tile, so then `clusters` is the most cluster tiles that there can be.
  GroupTileMap(const Schedule& schedule, const Groups& groups, std::int64_t clusters)
      : groups_(groups),
        count_(static_cast<int>(schedule.members)),
        clusters_(clusters),
        layout_(schedule.cluster),
        cluster_tile_rows_(TileRows * schedule.cluster.m),
        cluster_tile_columns_(schedule.cluster.n),
        k_slices_(schedule.cluster.k),
        band_(static_cast<unsigned>(ceil_div(schedule.band, schedule.cluster.m))) {}

  [[nodiscard]] std::int64_t blocks() const { return clusters_ * layout_.size(); }

  WEFT_DEVICE bool is_ready_at_start() const { return groups_.is_ready_at_start(); }

  WEFT_DEVICE Work work(int block, std::int64_t iteration, Cursor& cursor) const {
    const ClusterPlace place = layout_.place(block);
    if (!looks_ahead || iteration == 0) advance(cursor, iteration == 0 ? place.cluster : clusters_);
    if (cursor.group == count_) return {};

    // Bands of rows, each traversed column by column. A 64-bit division would be a call, which serialises wgmma.
    // A 32-bit one is still slow beside a small tile, so a group of one band, or one row of tiles, does without.
    const GroupExtents extents = cursor.extents;
    const auto cluster_tile = static_cast<unsigned>(cursor.cluster_tile);
    const unsigned top = down(extents) <= band_ ? 0 : cluster_tile / across(extents) / band_ * band_;
    const unsigned height = min(down(extents) - top, band_);
    const unsigned in_band = cluster_tile - top * across(extents);
    const unsigned column = height == 1 ? in_band : in_band / height;
    Work work{.exists = true,
              .m = std::int64_t{top + in_band - column * height} * place.shape.m + place.at.m,
              .n = std::int64_t{column} * place.shape.n + place.at.n,
              .k_blocks = extents.k_blocks,
              .member = {cursor.group, extents.first, extents.length}};
    if constexpr (looks_ahead) {
      advance(cursor, clusters_);
      if (cursor.group < count_) work.next_k_blocks = cursor.extents.k_blocks;
    } else {
      const auto [share, left_over] = divide(extents.k_blocks, k_slices_);
      work.first_k_block = place.at.k * share + min(place.at.k, left_over);
      work.k_blocks = share + (place.at.k < left_over ? 1 : 0);
    }
    return work;
  }

 private:
  // Only a large tile's store overlaps the next tile. A small one starts the sooner for not knowing of that.
  static constexpr bool looks_ahead = TileRows > most_split_group_rows;

  WEFT_DEVICE static unsigned covering(int length, const BasicDivisor<int>& step) {
    return length <= 0 ? 0 : static_cast<unsigned>(step.divide(length - 1)) + 1;
  }
  WEFT_DEVICE unsigned down(const GroupExtents& extents) const { return covering(extents.rows, cluster_tile_rows_); }
  WEFT_DEVICE unsigned across(const GroupExtents& extents) const {
    return covering(extents.columns, cluster_tile_columns_);
  }
  WEFT_DEVICE std::int64_t cluster_tiles(const GroupExtents& extents) const {
    return std::int64_t{down(extents)} * across(extents);
  }

  WEFT_DEVICE void advance(Cursor& cursor, std::int64_t by) const {
    cursor.cluster_tile += by;
    [[maybe_unused]] int next_skip = 0;  // the first group at which another skip can help
    WEFT_NO_UNROLL
    while (cursor.group < count_) {
      const std::int64_t passed = cluster_tiles(cursor.extents);
      if (cursor.cluster_tile < passed) break;
      cursor.cluster_tile -= passed;
      ++cursor.group;
      if constexpr (ByWholeWarps) {
        // A skip takes as long as several steps, so it is not tried if a few more such groups would reach the tile.
        if (cursor.group >= next_skip && cursor.cluster_tile >= Groups::groups_per_lane * passed) {
          skip(cursor);
          next_skip = cursor.group + Groups::groups_per_lane;
        }
      }
      if (cursor.group < count_) cursor.extents = groups_.extents(cursor.group, cursor.extents);
    }
  }

  // Each lane counts the cluster tiles of its own few groups, and the cursor passes the lanes whose groups all come
  // before its tile. It stops before a fault, which is then met in order.
  WEFT_DEVICE void skip(Cursor& cursor) const {
    constexpr int too_many = 1 << 24;
    constexpr int lane_bits = 7;
    int tiles = 0;
    WEFT_UNROLL
    for (int i = 0; i < Groups::groups_per_lane; ++i) {
      const int group = cursor.group + lane_index() * Groups::groups_per_lane + i;
      const GroupExtents extents = groups_.peek(min(group, count_ - 1), cursor.extents);
      const std::int64_t own = extents.rows < 0 ? too_many : cluster_tiles(extents);
      if (group < count_) tiles = static_cast<int>(min<std::int64_t>(tiles + own, too_many));
    }
    WEFT_UNROLL
    for (int distance = 1; distance < warp_size; distance *= 2) {
      const int before = shuffle(tiles, max(lane_index() - distance, 0));
      if (lane_index() >= distance) tiles += before;
    }
    int passed = tiles < too_many && tiles <= cursor.cluster_tile ? tiles << lane_bits | (lane_index() + 1) : 0;
    WEFT_UNROLL
    for (int bit = 1; bit < warp_size; bit *= 2) passed = max(passed, shuffle_xor(passed, bit));
    passed = shuffle(passed, 0);  // This tells the compiler that the lanes agree.
    cursor.cluster_tile -= passed >> lane_bits;
    cursor.group = min(cursor.group + passed % (1 << lane_bits) * Groups::groups_per_lane, count_);
  }

  Groups groups_;
  int count_;
  std::int64_t clusters_;
  ClusterLayout layout_;
  BasicDivisor<int> cluster_tile_rows_;
  BasicDivisor<int> cluster_tile_columns_;
  BasicDivisor<int> k_slices_;
  unsigned band_;
};

}  // namespace weft::detail
