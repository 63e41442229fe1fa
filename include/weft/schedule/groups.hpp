// The tile map of products whose sizes are in device memory. The host never reads those, so every cluster that the GPU
// holds is launched, and each finds its own way through the groups.
#pragma once

#include <cstdint>

#include <weft/arch/arch.hpp>
#include <weft/schedule/tile_map.hpp>
#include <weft/thread/report.hpp>

namespace weft::detail {

struct GroupExtents {
  int first_row = 0;
  int rows = 0;
  int columns = 0;  // of tiles
  int k_blocks = 0;
};

// The groups of a mixture of experts.
class RowOffsets {
 public:
  RowOffsets(const std::int32_t* offsets, std::int64_t rows, const Schedule& schedule, std::uint64_t* fault)
      : offsets_(offsets),
        fault_(fault),
        rows_(static_cast<int>(rows)),
        columns_(static_cast<int>(schedule.tiles.n)),
        k_blocks_(schedule.k_blocks) {}

  // Even after a fault, the groups are disjoint and lie within the rows.
  WEFT_DEVICE GroupExtents extents(int group, const GroupExtents& previous) const {
    const int first = group == 0 ? offset(0, 0) : previous.first_row + previous.rows;
    return {first, offset(group + 1, first) - first, columns_, k_blocks_};
  }

 private:
  WEFT_DEVICE int offset(int i, int least) const {
    const auto given = static_cast<int>(load_global<4>(offsets_, i, true)[0]);
    const int clamped = min(max(given, least), rows_);
    if (given != clamped) {
      report_or_trap(fault_, {given < clamped ? FaultCause::offset_falls : FaultCause::offset_beyond_rows, i});
    }
    return clamped;
  }

  const std::int32_t* offsets_;
  std::uint64_t* fault_;
  int rows_;
  int columns_;
  int k_blocks_;
};

// Assigns the groups' cluster tiles to the clusters round-robin. A block asks for each iteration once and in order,
// with one cursor, and so reads each group's extents once.
template <class Groups, int TileRows>
class GroupTileMap {
 public:
  struct Cursor {
    int group = -1;
    GroupExtents extents{};
    std::int64_t cluster_tile = 0;  // counted from the start of the group
  };

  GroupTileMap(const Schedule& schedule, const Groups& groups)
      : groups_(groups),
        count_(static_cast<int>(schedule.members)),
        clusters_(schedule.resident_clusters),
        layout_(schedule.cluster),
        cluster_tile_rows_(TileRows * schedule.cluster.m),
        cluster_tile_columns_(schedule.cluster.n),
        band_(static_cast<unsigned>(ceil_div(schedule.band, schedule.cluster.m))) {}

  [[nodiscard]] std::int64_t blocks() const { return std::int64_t{clusters_} * layout_.size(); }

  WEFT_DEVICE Work work(int block, std::int64_t iteration, Cursor& cursor) const {
    const ClusterPlace place = layout_.place(block);
    if (iteration == 0) advance(cursor, place.cluster);
    if (cursor.group == count_) return {};

    // Bands of rows, each traversed column by column. A 64-bit division would be a call, which serialises wgmma.
    const GroupExtents extents = cursor.extents;
    const auto cluster_tile = static_cast<unsigned>(cursor.cluster_tile);
    const unsigned top = cluster_tile / across(extents) / band_ * band_;
    const unsigned height = min(down(extents) - top, band_);
    const unsigned in_band = cluster_tile - top * across(extents);
    Work work{.exists = true,
              .m = std::int64_t{top + in_band % height} * place.shape.m + place.at.m,
              .n = std::int64_t{in_band / height} * place.shape.n + place.at.n,
              .k_blocks = extents.k_blocks,
              .member = {cursor.group, extents.first_row, extents.rows}};
    advance(cursor, clusters_);
    if (cursor.group < count_) work.next_k_blocks = cursor.extents.k_blocks;
    return work;
  }

 private:
  WEFT_DEVICE static unsigned covering(int length, const BasicDivisor<int>& step) {
    return length == 0 ? 0 : static_cast<unsigned>(step.divide(length - 1)) + 1;
  }
  WEFT_DEVICE unsigned down(const GroupExtents& extents) const { return covering(extents.rows, cluster_tile_rows_); }
  WEFT_DEVICE unsigned across(const GroupExtents& extents) const {
    return covering(extents.columns, cluster_tile_columns_);
  }

  WEFT_DEVICE void advance(Cursor& cursor, int cluster_tiles) const {
    cursor.cluster_tile += cluster_tiles;
    WEFT_NO_UNROLL
    while (true) {
      const std::int64_t in_group = std::int64_t{down(cursor.extents)} * across(cursor.extents);
      if (cursor.cluster_tile < in_group || ++cursor.group == count_) return;
      cursor.cluster_tile -= in_group;
      cursor.extents = groups_.extents(cursor.group, cursor.extents);
    }
  }

  Groups groups_;
  int count_;
  int clusters_;
  ClusterLayout layout_;
  BasicDivisor<int> cluster_tile_rows_;
  BasicDivisor<int> cluster_tile_columns_;
  unsigned band_;
};

}  // namespace weft::detail
