// The form of a call: one product, a batch, or groups. A form gives the tile map for its products, from the one that
// the policies have for a single product.
#pragma once

#include <cstdint>

#include <weft/device/call/problem.hpp>
#include <weft/schedule/batches.hpp>
#include <weft/schedule/groups.hpp>

namespace weft::detail {

struct OneProduct {
  static constexpr bool grouped = false;  // The device finds the tiles.
  static constexpr bool along_k = false;
  static constexpr bool listed = false;

  static constexpr bool shares_tiles(const Config&) { return true; }

  // The last parameter says that whole warps can ask the map.
  template <class OneMap, Config, bool>
  using Map = OneMap;

  template <class M>
  M map(const Schedule& schedule, const Problem&, Shape /*tile*/) const {
    return M(schedule);
  }

  // Enqueues what must come before the kernel that gets these arguments.
  template <class Arguments>
  Status prepare(const Arguments&, const Problem&, Shape /*tile*/, Stream) const {
    return {};
  }
};

struct Batches : OneProduct {
  template <class OneMap, Config, bool>
  using Map = BatchTileMap<OneMap>;
};

struct RowGroups : OneProduct {
  static constexpr bool grouped = true;

  const std::int32_t* offsets;

  static constexpr bool shares_tiles(const Config& config) {
    return capabilities_of(config.target).clusters && config.tile.m <= most_split_group_rows;
  }

  template <class, Config config, bool ByWholeWarps>
  using Map = GroupTileMap<GroupOffsets<0>, config.tile.m, ByWholeWarps>;

  template <class M>
  M map(const Schedule& schedule, const Problem& problem, Shape tile) const {
    const GroupOffsets<0> groups(offsets, problem.m, problem.m, schedule, problem.fault);
    const std::int64_t most = groups.most_down(static_cast<int>(problem.products), tile.m * schedule.cluster.m) *
                              ceil_div(schedule.tiles.n, schedule.cluster.n);
    return M(schedule, groups, schedule.cluster.k > 1 ? most : min<std::int64_t>(most, schedule.resident_clusters));
  }
};

struct KGroups : OneProduct {
  static constexpr bool grouped = true;
  static constexpr bool along_k = true;

  const std::int32_t* offsets;

  static constexpr bool shares_tiles(const Config&) { return false; }

  template <class, Config config, bool ByWholeWarps>
  using Map = GroupTileMap<GroupOffsets<config.tile.k>, config.tile.m, ByWholeWarps>;

  template <class M>
  M map(const Schedule& schedule, const Problem& problem, Shape) const {
    return M(schedule, {offsets, problem.given_k, problem.m, schedule, problem.fault}, schedule.resident_clusters);
  }
};

}  // namespace weft::detail
