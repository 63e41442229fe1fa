// Stream-K: a persistent walk whose last, partial round is shared out by K blocks and not by tiles.
#pragma once

#include <cstdint>

#include <weft/grid/tile_map.hpp>

namespace weft {

// The K blocks of the last round's patches are laid end to end, and each cluster takes an equal run of them. A run
// touches at most two patches, so cluster c can keep its sums for patch p in slot c + p.
// Unless the schedule asks for stream-K, this is a PersistentWalk.
template <TileOrder Order = BandedOrder>
class StreamKWalk {
  using Whole = PersistentWalk<Order>;

 public:
  explicit StreamKWalk(const Schedule& schedule)
      : whole_(schedule, streamed(schedule)),
        whole_turns_(Whole::patch_count(schedule) / schedule.resident_clusters),
        first_patch_(Whole::patch_count(schedule) - streamed(schedule)),
        k_blocks_(schedule.k_blocks),
        total_(streamed(schedule) * schedule.k_blocks),
        run_(run_length(schedule)),
        slots_per_rank_(slots_per_rank(schedule)) {}

  // The K blocks that a cluster gets in the last round. Where each patch can have several clusters to itself, it does:
  // then all work on the same few ranges of K, which the L2 can hold, and each leaves only one sum.
  static int run_length(const Schedule& schedule) {
    const std::int64_t patches = streamed(schedule);
    if (patches == 0) return 0;
    const auto each = detail::min<std::int64_t>(schedule.resident_clusters / patches, most_parts);
    return static_cast<int>(each > 1 ? detail::ceil_div(schedule.k_blocks, each)
                                     : detail::ceil_div(patches * schedule.k_blocks, schedule.resident_clusters));
  }

  // How many tiles of float the workspace must hold.
  static int slots(const Schedule& schedule) {
    return slots_per_rank(schedule) * schedule.cluster.m * schedule.cluster.n;
  }

  [[nodiscard]] std::int64_t blocks() const { return whole_.blocks(); }

  WEFT_HOST_DEVICE Work work(int block, std::int64_t turn) const {
    if (total_ == 0 || turn < whole_turns_) return whole_.work(block, turn);
    const detail::ClusterPlace place = whole_.place(block);
    const std::int64_t run_start = place.cluster * run_;
    const std::int64_t patch = k_blocks_.divide(run_start) + (turn - whole_turns_);
    const std::int64_t patch_start = patch * k_blocks_;
    const std::int64_t start = detail::max(run_start, patch_start);
    const std::int64_t end = detail::min(detail::min(run_start + run_, patch_start + k_blocks_), total_);
    if (start >= end) return {};

    const TileIndex at = whole_.tile(first_patch_ + patch, place);
    const int first_cluster = static_cast<int>(run_.divide(patch_start));
    const int last_cluster = static_cast<int>(run_.divide(patch_start + k_blocks_ - 1));
    const int base = place.rank_in_plane * slots_per_rank_ + static_cast<int>(patch);
    return {.exists = true,
            .m = at.m,
            .n = at.n,
            .first_k_block = static_cast<int>(start - patch_start),
            .k_blocks = static_cast<int>(end - start),
            .slots = last_cluster - first_cluster + 1,
            .first_slot = base + first_cluster,
            .own_slot = base + place.cluster};
  }

 private:
  // One block adds all the parts of a tile, so beyond this more parts cost more than they save.
  static constexpr int most_parts = 4;

  // The patches of the partial round.
  static std::int64_t streamed(const Schedule& schedule) {
    const bool applies = schedule.stream_k && schedule.cluster.k == 1 && schedule.k_blocks > 0;
    return applies ? Whole::patch_count(schedule) % schedule.resident_clusters : 0;
  }

  static int slots_per_rank(const Schedule& schedule) {
    return streamed(schedule) == 0 ? 0 : schedule.resident_clusters + static_cast<int>(streamed(schedule));
  }

  Whole whole_;
  std::int64_t whole_turns_;
  std::int64_t first_patch_;
  detail::Divisor k_blocks_;
  std::int64_t total_;
  detail::Divisor run_;
  int slots_per_rank_;
};

}  // namespace weft
