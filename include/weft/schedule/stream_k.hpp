// Stream-K: a persistent walk whose last, partial round is shared out by K blocks and not by tiles.
#pragma once

#include <cstdint>

#include <weft/schedule/tile_map.hpp>

namespace weft {
namespace detail {

// Each patch of the last round has an owner, which takes the start of its K. The clusters that would have idled are
// helpers, and take the rest in short parts. The owners stay in step along K, so the L2 holds what they share. And a
// helper gets a little less to do than an owner, so the owner usually arrives last and need not write its sums at all.
struct LastRound {
  int patches = 0;  // 0 if nothing is shared out
  int parts = 1;    // of each patch, the owner's included
  int helpers = 0;
  int helper_turns = 0;
  int helper_k_blocks = 0;  // in each turn
  int owner_k_blocks = 0;

  LastRound() = default;

  LastRound(int patch_count, int clusters, int k_blocks) : patches(patch_count), parts(2) {
    while ((parts + 1) * patches <= clusters && parts * (parts + 1) * handover <= 2 * std::int64_t{k_blocks}) ++parts;
    const int short_parts = patches * (parts - 1);
    helper_turns = ceil_div(short_parts, clusters - patches);
    helpers = ceil_div(short_parts, helper_turns);
    helper_k_blocks = max((k_blocks - helper_turns * handover) / (helper_turns + parts - 1), 1);
    owner_k_blocks = k_blocks - (parts - 1) * helper_k_blocks;
  }

 private:
  // Handing a tile of sums over takes about as long as multiplying this many K blocks.
  static constexpr int handover = 8;
};

inline LastRound last_round(const Schedule& schedule) {
  const auto patches = static_cast<int>(PersistentWalk<>::patch_count(schedule) % schedule.resident_clusters);
  const bool applies = schedule.stream_k && schedule.cluster.k == 1 && schedule.k_blocks > 1 && patches > 0;
  return applies ? LastRound(patches, schedule.resident_clusters, schedule.k_blocks) : LastRound();
}

}  // namespace detail

// Unless the schedule asks for stream-K, this is a PersistentWalk.
template <TileOrder Order = BandedOrder>
class StreamKWalk {
  using Whole = PersistentWalk<Order>;

 public:
  static constexpr bool streams_k = true;

  explicit StreamKWalk(const Schedule& schedule)
      : last_(detail::last_round(schedule)),
        whole_(schedule, last_.patches),
        whole_turns_(Whole::patch_count(schedule) / schedule.resident_clusters),
        first_patch_(Whole::patch_count(schedule) - last_.patches),
        patches_(last_.patches) {}

  // The most K blocks that a cluster gets in the last round, or 0 if that round is not shared out.
  static int run_length(const Schedule& schedule) {
    const detail::LastRound last = detail::last_round(schedule);
    return detail::max(last.owner_k_blocks, last.helper_turns * last.helper_k_blocks);
  }

  // How many tiles of float the workspace must hold.
  static int slots(const Schedule& schedule) {
    const detail::LastRound last = detail::last_round(schedule);
    return last.patches * last.parts * schedule.cluster.m * schedule.cluster.n;
  }

  [[nodiscard]] std::int64_t blocks() const { return whole_.blocks(); }

  WEFT_HOST_DEVICE Work work(int block, std::int64_t turn) const {
    const detail::ClusterPlace place = whole_.place(block);
    const bool owns = place.cluster < last_.patches;
    const int turns = owns ? 1 : place.cluster < last_.patches + last_.helpers ? last_.helper_turns : 0;
    const int k_blocks = owns ? last_.owner_k_blocks : last_.helper_k_blocks;
    if (last_.patches == 0 || turn < whole_turns_) {
      Work whole = whole_.work(block, turn);
      if (turns > 0 && turn + 1 == whole_turns_) whole.next_k_blocks = k_blocks;
      return whole;
    }

    const int own_turn = static_cast<int>(turn - whole_turns_);
    const auto [part, patch] = detail::divide(place.cluster + own_turn * last_.helpers, patches_);
    if (own_turn >= turns || part >= last_.parts) return {};
    const TileIndex at = whole_.tile(first_patch_ + patch, place);
    const int first_slot = (place.rank_in_plane * last_.patches + patch) * last_.parts;
    return {.exists = true,
            .m = at.m,
            .n = at.n,
            .first_k_block = owns ? 0 : last_.owner_k_blocks + (part - 1) * k_blocks,
            .k_blocks = k_blocks,
            .slots = last_.parts,
            .first_slot = first_slot,
            .own_slot = first_slot + part};
  }

 private:
  detail::LastRound last_;
  Whole whole_;
  std::int64_t whole_turns_;
  std::int64_t first_patch_;
  detail::BasicDivisor<int> patches_;
};

namespace detail {

template <class Order>
inline constexpr bool reads_no_memory<StreamKWalk<Order>> = reads_no_memory<Order>;

}  // namespace detail

}  // namespace weft
