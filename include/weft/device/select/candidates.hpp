// The tiles and the schedules that the selector weighs for an instance.
#pragma once

#include <cstdint>

#include <weft/device/launch/dispatch.hpp>

namespace weft::detail {

// Calls visit(config) for each schedule, with the instance's own tile. A split_k of 2 stands for all.
template <class Visit>
void for_each_schedule(const Instance& instance, const Visit& visit) {
  constexpr Shape clusters[] = {{1, 1, 1}, {2, 1, 1}, {1, 2, 1}, {4, 1, 1}, {1, 4, 1}, {2, 2, 1}, {4, 2, 1}, {2, 4, 1},
                                {1, 1, 2}, {1, 1, 3}, {1, 1, 4}, {1, 1, 6}, {1, 1, 8}, {2, 1, 2}, {1, 2, 2}};
  constexpr Shape split_clusters[] = {{1, 1, 1}, {2, 1, 1}, {1, 2, 1}, {2, 2, 1}};
  const auto offer = [&](Shape cluster, bool stream_k, int split_k) {
    Config config = instance.config;
    config.realign = true;
    config.cluster = cluster;
    config.stream_k = stream_k;
    config.split_k = split_k;
    if (schedule_fault(instance, config) == nullptr) visit(config);
  };
  for (const Shape cluster : clusters) offer(cluster, false, 1);
  // Stream-K is for long runs, in which only pairs that share the wider operand pay.
  const Shape tile = instance.config.tile;
  for (const Shape cluster : {Shape{1, 1, 1}, tile.m > tile.n ? Shape{1, 2, 1} : Shape{2, 1, 1}})
    offer(cluster, true, 1);
  for (const Shape cluster : split_clusters) offer(cluster, false, 2);
}

// Calls visit(dispatch) for the ways to run a schedule that may be the fastest. A narrower tile is one of them if it is
// the narrowest that needs so few waves, and a split of K if it fills the GPU or half of it.
template <class Visit>
void for_each_width_and_split(const Dispatch& admitted, const Config& schedule, const Problem& problem,
                              const Visit& visit) {
  constexpr int least_slice_k_blocks = 2;
  const Instance& instance = *admitted.instance;
  const Widths& widths = instance.widths;
  const std::int64_t resident = admitted.kernel.resident_clusters[ClusterLayout::size_of(schedule.cluster)];
  if (resident == 0) return;
  std::int64_t last_waves = 0;
  for (int width = widths.least_dense(); width <= widths.widest; width += max(widths.step, 1)) {
    Config config = with_width_of(schedule, width);
    if (schedule_fault(instance, config) != nullptr) continue;
    const TileIndex tiles{rows_of_tiles(problem, config.tile.m, config.cluster.m), ceil_div(problem.n, config.tile.n)};
    // workspace_size counts on seeing every listed schedule that takes a workspace.
    if (!config.stream_k && (tiles.m < config.cluster.m || tiles.n < config.cluster.n)) return;
    const std::int64_t cluster_tiles = ceil_div(tiles.m, config.cluster.m) * ceil_div(tiles.n, config.cluster.n);
    const bool shared_out = config.stream_k || config.split_k > 1;
    const std::int64_t waves = shared_out ? cluster_tiles : ceil_div(cluster_tiles, resident);
    if (waves == last_waves && width < widths.widest) continue;
    last_waves = waves;
    if (config.split_k == 1) {
      visit(scheduled(admitted, config, problem));
      continue;
    }
    const auto most = min<std::int64_t>(resident / cluster_tiles, admitted.schedule.k_blocks / least_slice_k_blocks);
    for (const std::int64_t slices : {most, most / 2}) {
      config.split_k = static_cast<int>(slices);
      if (slices > 1) visit(scheduled(admitted, config, problem));
    }
  }
}

}  // namespace weft::detail
