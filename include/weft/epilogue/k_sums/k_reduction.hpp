// Adds up a tile whose K was split: over a block's warps, a cluster's blocks, or clusters that meet in the workspace.
//
// Every K slice leaves its partial accumulators in memory just as its lanes hold them. The tile's subtiles are then
// divided among the slices, and a subtile's owner adds the partials in a fixed order, so the result does not depend on
// who finished first.
#pragma once

#include <weft/block/cluster.hpp>
#include <weft/block/tiled_atom.hpp>
#include <weft/core/plan.hpp>
#include <weft/epilogue/protocol.hpp>
#include <weft/schedule/work.hpp>
#include <weft/thread/threadwise_copy.hpp>

namespace weft::detail {

template <class Tiled>
class KReduction {
  using Accumulator = typename Tiled::Accumulator;
  static constexpr int vectors = Tiled::repeats * Tiled::atom_accumulators / 4;  // of accumulators, in a lane

 public:
  static constexpr bool through_cluster = Tiled::shares_tiles && capabilities_of(Tiled::target).clusters;
  static constexpr bool through_workspace =
      Tiled::shares_tiles && Tiled::k_warps == 1 && Tiled::c_staging == Staging::shared;
  static constexpr bool through_shared = through_cluster || Tiled::k_warps > 1;
  static constexpr bool possible = through_shared || through_workspace;

  WEFT_HOST_DEVICE static constexpr Region<Accumulator> region() {
    constexpr int for_telling = for_amd && through_workspace ? 1 : 0;
    return {through_shared ? Tiled::threads * vectors * 4 : for_telling, 16, reducing};
  }

  WEFT_DEVICE KReduction(const WorkspaceSlots& workspace, Accumulator* shared, const ClusterPlace& cluster, int warp)
      : workspace_(workspace), shared_(shared), cluster_(cluster), warp_(warp) {}

  // The subtiles that a warp must finish: those whose number leaves `own` when divided by `k_slices`.
  struct Ownership {
    int k_slices;
    int own;

    WEFT_DEVICE bool includes(int subtile) const {
      return (k_slices == 1 ? 0 : static_cast<unsigned>(subtile) % static_cast<unsigned>(k_slices)) ==
             static_cast<unsigned>(own);
    }
  };

  WEFT_DEVICE bool splits(const Work& work) const { return in_shared_memory() || in_workspace(work); }

  // All multiplying threads call this, and later retire.
  WEFT_DEVICE Ownership publish(const typename Tiled::Accumulators& accumulators, const Work& work) const {
    if constexpr (through_workspace) {
      if (in_workspace(work)) return publish_in_workspace(accumulators, work);
    }
    const int k_slices = Tiled::k_warps * cluster_k_slices();
    if (k_slices == 1) return {1, 0};
    sync_multipliers();  // The accumulators may take the place of the stages.
    put(accumulators, in_shared(warp_));
    if (cluster_k_slices() > 1) {
      if constexpr (through_cluster) {
        cluster_arrive();
        cluster_wait();
      }
    } else {
      sync_multipliers();
    }
    return {k_slices, cluster_.at.k * Tiled::k_warps + Tiled::place(warp_).k};
  }

  // The totals of this lane's values [subtile * Values, (subtile + 1) * Values).
  template <int Values>
  WEFT_DEVICE Array<Accumulator, Values> total(const typename Tiled::Accumulators& accumulators, int subtile,
                                               const Work& work) const {
    Array<Accumulator, Values> totals;
    WEFT_UNROLL
    for (int i = 0; i < Values; ++i)
      totals[i] = static_cast<Accumulator>(-0.0F);  // Unlike +0, adding this changes no bit.
    const int first_vector = subtile * (Values / 4);
    if (!in_shared_memory()) {
      WEFT_NO_UNROLL
      for (int slot = 0; slot < (through_workspace ? work.slots : 1); ++slot) {
        if (!through_workspace || work.first_slot + slot == work.own_slot) {
          add_own(totals, accumulators, subtile, IndicesBelow<4 * vectors / Values>{});
        } else if constexpr (through_workspace) {
          add(totals, in_slot(work.first_slot + slot).stepped(0, first_vector, 0),
              [](auto vector) { return load(vector); });
        }
      }
    } else if constexpr (through_shared) {
      // Each block starts with its own partials. If all went in K order, they would queue at one block after another.
      WEFT_NO_UNROLL
      for (int i = cluster_.at.k; i < cluster_.at.k + cluster_k_slices(); ++i) {
        const int block = i < cluster_k_slices() ? i : i - cluster_k_slices();
        WEFT_UNROLL
        for (int k = 0; k < Tiled::k_warps; ++k) {
          const int warp = k * Tiled::k_slice_warps + warp_ % Tiled::k_slice_warps;
          add(totals, in_shared(warp).stepped(0, first_vector, 0),
              [&](auto vector) { return load_from(block, vector); });
        }
      }
    }
    return totals;
  }

  // Nobody may overwrite its accumulators, or exit, while another still reads them.
  WEFT_DEVICE void retire() const {
    if (cluster_k_slices() > 1) {
      if constexpr (through_cluster) {
        cluster_arrive_relaxed();
        cluster_wait();
      }
    } else if (Tiled::k_warps > 1) {
      sync_multipliers();
    }
  }

 private:
  WEFT_DEVICE static void sync_multipliers() { sync_threads(multipliers_barrier, Tiled::threads); }
  // AMD's compiler would hold this mask in two scalar registers from the kernel's start.
  WEFT_DEVICE static bool is_first_thread() { return (for_amd ? fresh_thread_index() : thread_index()) == 0; }
  WEFT_DEVICE static bool in_workspace(const Work& work) { return through_workspace && work.slots > 1; }
  WEFT_DEVICE bool in_shared_memory() const { return Tiled::k_warps > 1 || cluster_k_slices() > 1; }
  WEFT_DEVICE int cluster_k_slices() const { return through_cluster ? cluster_.shape.k : 1; }

  // No block waits for another cluster: the last to arrive finishes the whole tile. Without counters, a later
  // kernel does.
  WEFT_DEVICE Ownership publish_in_workspace(const typename Tiled::Accumulators& accumulators, const Work& work) const {
    const bool counts = workspace_.counters != nullptr;
    const auto is_last = [&](const auto& count) {
      return tell_all(is_first_thread() && count(workspace_.counters + work.first_slot) == work.slots - 1);
    };
    // The first K slice is meant to be the longest, so it checks whether it is the last to arrive before it writes.
    if (counts && work.own_slot == work.first_slot && is_last([](int* arrived) { return read_arrivals(arrived); }))
      return {1, 0};
    put(accumulators, in_slot(work.own_slot));
    if (!counts) return {1, 1};
    sync_multipliers();
    return {1, is_last([](int* arrived) { return count_arrival(arrived); }) ? 0 : 1};
  }

  // Thread 0's answer. AMD's barrier carries no vote.
  WEFT_DEVICE bool tell_all(bool answer) const {
    if constexpr (for_amd) {
      if (is_first_thread()) store_shared<4>(shared_, {answer ? 1U : 0U});
      sync_multipliers();
      const bool told = load_shared<4>(shared_)[0] != 0;
      sync_multipliers();
      return told;
    } else {
      return sync_threads_any(multipliers_barrier, Tiled::threads, answer);
    }
  }

  // Both are (warp, vector, lane, value).
  WEFT_DEVICE auto in_shared(int warp) const {
    constexpr auto layout = dense<int>(Constant<Tiled::warps>{}, Constant<vectors>{}, Constant<warp_size>{}, Four{});
    return Window(shared_tensor<16>(shared_, layout), warp, 0, fresh_lane_index());
  }

  WEFT_DEVICE auto in_slot(int slot) const {
    const auto layout = dense((slot + 1) * Tiled::warps, Constant<vectors>{}, Constant<warp_size>{}, Four{});
    return Window(global_tensor<16>(static_cast<Accumulator*>(workspace_.partials), layout),
                  slot * Tiled::warps + warp_, 0, fresh_lane_index());
  }

  template <class W>
  WEFT_DEVICE Fragment<Accumulator, 4> load_from(int block, const W& vector) const {
    if constexpr (through_cluster) {
      const int rank = block * cluster_.k_slice_size + cluster_.rank_in_k_slice;
      constexpr int width = W::vector_width;
      Fragment<Accumulator, 4> loaded{};
      WEFT_UNROLL
      for (int i = 0; i < loaded.size; i += width) {
        loaded.template set_vector<width>(i, load_cluster(vector.data() + vector.vector(i).offset(), rank));
      }
      return loaded;
    } else {
      return load(vector);
    }
  }

  template <class W>
  WEFT_DEVICE static void put(const typename Tiled::Accumulators& accumulators, const W& first) {
    WEFT_UNROLL
    for (int vector = 0; vector < vectors; ++vector) {
      const Accumulator* v =
          &accumulators[vector / (Tiled::atom_accumulators / 4)][vector % (Tiled::atom_accumulators / 4) * 4];
      store(first.stepped(0, vector, 0), fragment_of<Accumulator>(Array<Accumulator, 4>{v[0], v[1], v[2], v[3]}));
    }
  }

  // Registers cannot be indexed at run time, so each subtile has a branch. The pins keep the branches apart.
  template <int Values, int... Subtile>
  WEFT_DEVICE static void add_own(Array<Accumulator, Values>& totals, const typename Tiled::Accumulators& accumulators,
                                  int wanted, Indices<Subtile...>) {
    const auto add_subtile = [&](auto subtile) {
      constexpr int first = subtile * Values;
      WEFT_UNROLL
      for (int i = 0; i < Values; ++i)
        pin_register(
            totals[i] =
                plus(totals[i], accumulators[first / Tiled::atom_accumulators][first % Tiled::atom_accumulators + i]));
    };
    ((wanted == Subtile ? add_subtile(Constant<Subtile>{}) : void()), ...);
  }

  template <int Values, class W, class Load>
  WEFT_DEVICE static void add(Array<Accumulator, Values>& totals, const W& first, const Load& load_vector) {
    Array<Fragment<Accumulator, 4>, Values / 4> partial;
    WEFT_UNROLL
    for (int vector = 0; vector < partial.size; ++vector) partial[vector] = load_vector(first.stepped(0, vector, 0));
    WEFT_UNROLL
    for (int i = 0; i < Values; ++i) totals[i] = plus(totals[i], partial[i / 4].get(i % 4));
  }

  const WorkspaceSlots& workspace_;
  Accumulator* shared_;
  ClusterPlace cluster_;
  int warp_;
};

}  // namespace weft::detail
