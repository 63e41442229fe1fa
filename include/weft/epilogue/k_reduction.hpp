// Adds up a tile whose K was split: over a block's warps, a cluster's blocks, or clusters that meet in the workspace.
//
// Every part leaves its sums in memory just as its lanes hold them. The tile is then dealt out in units, and a unit's
// owner adds the parts in a fixed order, so the result does not depend on who finished first.
#pragma once

#include <weft/block/cluster.hpp>
#include <weft/block/tiled_atom.hpp>
#include <weft/core/plan.hpp>
#include <weft/schedule/work.hpp>
#include <weft/thread/threadwise_copy.hpp>

namespace weft::detail {

// The slots that Work speaks of. There is a counter for each, which is 0 when the kernel starts.
struct WorkspaceSlots {
  void* sums = nullptr;
  int* counters = nullptr;
};

template <class Tiled>
class KReduction {
  using Sum = typename Tiled::Sum;
  static constexpr int quads = Tiled::repeats * Tiled::sums / 4;  // of sums, in a lane

 public:
  static constexpr bool through_cluster = Tiled::splits_k && Tiled::target == Target::sm90;
  static constexpr bool through_workspace =
      Tiled::splits_k && Tiled::k_warps == 1 && Tiled::c_staging == Staging::shared;
  static constexpr bool through_shared = through_cluster || Tiled::k_warps > 1;
  static constexpr bool possible = through_shared || through_workspace;

  WEFT_HOST_DEVICE static constexpr Region<Sum> region() {
    constexpr int for_telling = for_amd && through_workspace ? 1 : 0;
    return {through_shared ? Tiled::threads * quads * 4 : for_telling, 16, reducing};
  }

  WEFT_DEVICE KReduction(const WorkspaceSlots& workspace, Sum* shared, const ClusterPlace& cluster, int warp)
      : workspace_(workspace), shared_(shared), cluster_(cluster), warp_(warp) {}

  // The units that a warp must finish: those that leave `own` when divided by `parts`.
  struct Deal {
    int parts;
    int own;

    WEFT_DEVICE bool includes(int unit) const {
      return (parts == 1 ? 0 : static_cast<unsigned>(unit) % static_cast<unsigned>(parts)) ==
             static_cast<unsigned>(own);
    }
  };

  WEFT_DEVICE bool splits(const Work& work) const { return in_shared_memory() || in_workspace(work); }

  // All multiplying threads call this, and later retire.
  WEFT_DEVICE Deal publish(const typename Tiled::Accumulators& sums, const Work& work) const {
    if constexpr (through_workspace) {
      if (in_workspace(work)) return publish_in_workspace(sums, work);
    }
    const int parts = Tiled::k_warps * cluster_parts();
    if (parts == 1) return {1, 0};
    sync_multipliers();  // The sums may take the place of the stages.
    put(sums, in_shared(warp_));
    if (cluster_parts() > 1) {
      if constexpr (through_cluster) cluster_arrive(), cluster_wait();
    } else {
      sync_multipliers();
    }
    return {parts, cluster_.at.k * Tiled::k_warps + Tiled::place(warp_).k};
  }

  // The totals of this lane's values [piece * Values, (piece + 1) * Values).
  template <int Values>
  WEFT_DEVICE Array<Sum, Values> total(const typename Tiled::Accumulators& sums, int piece, const Work& work) const {
    Array<Sum, Values> totals;
    WEFT_UNROLL
    for (int i = 0; i < Values; ++i) totals[i] = static_cast<Sum>(-0.0F);  // Unlike +0, adding this changes no bit.
    const int first_quad = piece * (Values / 4);
    if (!in_shared_memory()) {
      WEFT_NO_UNROLL
      for (int slot = 0; slot < (through_workspace ? work.slots : 1); ++slot) {
        if (!through_workspace || work.first_slot + slot == work.own_slot) {
          add_own(totals, sums, piece, IndicesBelow<4 * quads / Values>{});
        } else if constexpr (through_workspace) {
          add(totals, in_slot(work.first_slot + slot).stepped(0, first_quad, 0), [](auto quad) { return load(quad); });
        }
      }
    } else if constexpr (through_shared) {
      // Each block starts with its own part. If all went in K order, they would queue at one block after another.
      WEFT_NO_UNROLL
      for (int i = cluster_.at.k; i < cluster_.at.k + cluster_parts(); ++i) {
        const int block = i < cluster_parts() ? i : i - cluster_parts();
        WEFT_UNROLL
        for (int k = 0; k < Tiled::k_warps; ++k) {
          const int warp = k * Tiled::plane_warps + warp_ % Tiled::plane_warps;
          add(totals, in_shared(warp).stepped(0, first_quad, 0), [&](auto quad) { return load_from(block, quad); });
        }
      }
    }
    return totals;
  }

  // Nobody may overwrite its sums, or exit, while another still reads them.
  WEFT_DEVICE void retire() const {
    if (cluster_parts() > 1) {
      if constexpr (through_cluster) cluster_arrive_relaxed(), cluster_wait();
    } else if (Tiled::k_warps > 1) {
      sync_multipliers();
    }
  }

 private:
  WEFT_DEVICE static void sync_multipliers() { sync_threads(multipliers_barrier, Tiled::threads); }
  WEFT_DEVICE static bool in_workspace(const Work& work) { return through_workspace && work.slots > 1; }
  WEFT_DEVICE bool in_shared_memory() const { return Tiled::k_warps > 1 || cluster_parts() > 1; }
  WEFT_DEVICE int cluster_parts() const { return through_cluster ? cluster_.shape.k : 1; }

  // No block waits for another cluster: the last to arrive finishes the whole tile.
  WEFT_DEVICE Deal publish_in_workspace(const typename Tiled::Accumulators& sums, const Work& work) const {
    int* counter = workspace_.counters + work.first_slot;
    const auto is_last = [&](const auto& count) {
      return tell_all(thread_index() == 0 && count(counter) == work.slots - 1);
    };
    // The first part is meant to be the longest, so it looks before it writes.
    if (work.own_slot == work.first_slot && is_last([](int* arrived) { return read_arrivals(arrived); })) return {1, 0};
    put(sums, in_slot(work.own_slot));
    sync_multipliers();
    return {1, is_last([](int* arrived) { return count_arrival(arrived); }) ? 0 : 1};
  }

  // Thread 0's answer. AMD's barrier carries no vote.
  WEFT_DEVICE bool tell_all(bool answer) const {
    if constexpr (for_amd) {
      if (thread_index() == 0) store_shared<4>(shared_, {answer ? 1U : 0U});
      sync_multipliers();
      const bool told = load_shared<4>(shared_)[0] != 0;
      sync_multipliers();
      return told;
    } else {
      return sync_threads_any(multipliers_barrier, Tiled::threads, answer);
    }
  }

  // Both are (warp, quad, lane, value).
  WEFT_DEVICE auto in_shared(int warp) const {
    constexpr auto layout = dense<int>(Constant<Tiled::warps>{}, Constant<quads>{}, Constant<warp_size>{}, Four{});
    return Window(shared_tensor<16>(shared_, layout), warp, 0, fresh_lane_index());
  }

  WEFT_DEVICE auto in_slot(int slot) const {
    const auto layout = dense((slot + 1) * Tiled::warps, Constant<quads>{}, Constant<warp_size>{}, Four{});
    return Window(global_tensor<16>(static_cast<Sum*>(workspace_.sums), layout), slot * Tiled::warps + warp_, 0,
                  fresh_lane_index());
  }

  template <class W>
  WEFT_DEVICE Fragment<Sum, 4> load_from(int block, const W& quad) const {
    if constexpr (through_cluster) {
      const int rank = block * cluster_.plane_size + cluster_.rank_in_plane;
      return {load_cluster(quad.data() + quad.vector(0).offset(), rank)};
    } else {
      return load(quad);
    }
  }

  template <class W>
  WEFT_DEVICE static void put(const typename Tiled::Accumulators& sums, const W& first) {
    WEFT_UNROLL
    for (int quad = 0; quad < quads; ++quad) {
      const Sum* v = &sums[quad / (Tiled::sums / 4)][quad % (Tiled::sums / 4) * 4];
      store(first.stepped(0, quad, 0), fragment_of<Sum>(Array<Sum, 4>{v[0], v[1], v[2], v[3]}));
    }
  }

  // Registers cannot be indexed at run time, so each piece has a branch. The pins keep the branches apart.
  template <int Values, int... Piece>
  WEFT_DEVICE static void add_own(Array<Sum, Values>& totals, const typename Tiled::Accumulators& sums, int wanted,
                                  Indices<Piece...>) {
    const auto add_piece = [&](auto piece) {
      constexpr int first = piece * Values;
      WEFT_UNROLL
      for (int i = 0; i < Values; ++i)
        pin_register(totals[i] = plus(totals[i], sums[first / Tiled::sums][first % Tiled::sums + i]));
    };
    ((wanted == Piece ? add_piece(Constant<Piece>{}) : void()), ...);
  }

  template <int Values, class W, class Load>
  WEFT_DEVICE static void add(Array<Sum, Values>& totals, const W& first, const Load& load_quad) {
    Array<Fragment<Sum, 4>, Values / 4> part;
    WEFT_UNROLL
    for (int quad = 0; quad < part.size; ++quad) part[quad] = load_quad(first.stepped(0, quad, 0));
    WEFT_UNROLL
    for (int i = 0; i < Values; ++i) totals[i] = plus(totals[i], part[i / 4].get(i % 4));
  }

  const WorkspaceSlots& workspace_;
  Sum* shared_;
  ClusterPlace cluster_;
  int warp_;
};

}  // namespace weft::detail
