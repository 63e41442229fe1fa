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

// Deals the groups' patches to the clusters in turn. A block asks for each turn once and in order, with one cursor,
// and so reads each group's extents once.
template <class Groups, int TileRows>
class GroupWalk {
 public:
  struct Cursor {
    int group = -1;
    GroupExtents extents{};
    std::int64_t patch = 0;  // counted from the start of the group
  };

  GroupWalk(const Schedule& schedule, const Groups& groups)
      : groups_(groups),
        count_(static_cast<int>(schedule.members)),
        clusters_(schedule.resident_clusters),
        layout_(schedule.cluster),
        patch_rows_(TileRows * schedule.cluster.m),
        patch_columns_(schedule.cluster.n),
        band_(static_cast<unsigned>(ceil_div(schedule.band, schedule.cluster.m))) {}

  [[nodiscard]] std::int64_t blocks() const { return std::int64_t{clusters_} * layout_.size(); }

  WEFT_DEVICE Work work(int block, std::int64_t turn, Cursor& cursor) const {
    const ClusterPlace place = layout_.place(block);
    if (turn == 0) advance(cursor, place.cluster);
    if (cursor.group == count_) return {};

    // Bands of rows, each walked column by column. A 64-bit division would be a call, which serialises wgmma.
    const GroupExtents extents = cursor.extents;
    const auto patch = static_cast<unsigned>(cursor.patch);
    const unsigned top = patch / across(extents) / band_ * band_;
    const unsigned height = min(down(extents) - top, band_);
    const unsigned in_band = patch - top * across(extents);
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
  WEFT_DEVICE unsigned down(const GroupExtents& extents) const { return covering(extents.rows, patch_rows_); }
  WEFT_DEVICE unsigned across(const GroupExtents& extents) const { return covering(extents.columns, patch_columns_); }

  WEFT_DEVICE void advance(Cursor& cursor, int patches) const {
    cursor.patch += patches;
    WEFT_NO_UNROLL
    while (true) {
      const std::int64_t in_group = std::int64_t{down(cursor.extents)} * across(cursor.extents);
      if (cursor.patch < in_group || ++cursor.group == count_) return;
      cursor.patch -= in_group;
      cursor.extents = groups_.extents(cursor.group, cursor.extents);
    }
  }

  Groups groups_;
  int count_;
  int clusters_;
  ClusterLayout layout_;
  BasicDivisor<int> patch_rows_;
  BasicDivisor<int> patch_columns_;
  unsigned band_;
};

}  // namespace weft::detail
