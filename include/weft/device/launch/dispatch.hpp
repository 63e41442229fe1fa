// Whether an instance can take a problem under a given schedule, and the launch if it can.
#pragma once

#include <cstddef>
#include <cstdint>

#include <weft/device/launch/device_kernels.hpp>
#include <weft/device/launch/instance.hpp>
#include <weft/device/launch/workspace.hpp>
#include <weft/operand/check_needs.hpp>

namespace weft::detail {

// An instance that has been found able to take a problem.
struct Dispatch {
  const Instance* instance = nullptr;
  LoadedKernel kernel{};
  Config config{};  // with the schedule
  Schedule schedule{};
  WorkspacePlan workspace{};
};

// How many bytes of workspace it takes to make the operand fit, if it may be realigned.
inline Result<std::size_t> fit_operand(const char* name, const StridedMemory& operand, const OperandLimits& limits,
                                       bool realign) {
  if (operand.meets(limits.needs)) return std::size_t{0};
  if (realign && limits.realignable && realigned(operand).meets(limits.needs)) {
    return std::size_t{realigned(operand).span_bytes()};
  }
  return check_operand("this instance", name, operand, limits.needs);
}

// The checks that do not depend on the schedule.
inline Result<Dispatch> admit(const Instance& instance, bool realign, const Problem& problem, const Options& options,
                              const DeviceKernels& device) {
  if (Status status = instance.fp8 ? check_fp8(device.info(), instance.config.target) : Status{}; !status.ok())
    return status;
  if (options.b_staging != Staging::automatic && options.b_staging != instance.config.b_staging) {
    return unsupported("the options ask for another b_staging than this instance has");
  }
  if (options.batch_invariant && !instance.accumulates_in_order) {
    return unsupported(
        "this instance splits or permutes K, or rounds in a way of its own, which batch_invariant rules out");
  }
  const Result<std::size_t> a = fit_operand("A", problem.a, instance.a, realign);
  if (!a.ok()) return a.status();
  const Result<std::size_t> b = fit_operand("B", problem.b, instance.b, realign);
  if (!b.ok()) return b.status();
  if (problem.n % instance.b.rows_multiple != 0) {
    return unsupported("this instance needs B to have a multiple of ", instance.b.rows_multiple,
                       " columns under this epilogue, but it has ", problem.n);
  }
  const Shape tile = instance.config.tile;
  if (problem.k > max_k / 16 * tile.k) return unsupported("this instance takes a K of up to ", max_k / 16 * tile.k);
  if (instance.widths.step > 0 && max(problem.m, problem.n) > max_group_extent) {
    return unsupported("this instance takes an M and an N of up to ", max_group_extent);
  }
  const Result<LoadedKernel> kernel = device.load(instance.kernel);
  if (!kernel.ok()) return kernel.status();

  const Schedule schedule{.k_blocks = static_cast<int>(ceil_div(problem.k_of_product(), tile.k)),
                          .dies = device.info().dies,
                          .members = problem.products,
                          .extents = {problem.m, problem.n}};
  return Dispatch{&instance, kernel.value(), instance.config, schedule, {a.value(), b.value()}};
}

// The config with another extent of its tile along the MMA's right operand.
constexpr Config with_width_of(Config config, int width) {
  (config.first_operand == FirstOperand::b ? config.tile.m : config.tile.n) = width;
  return config;
}

// The instance's config, narrowed to this tile if it can be.
inline Config narrowed_to(const Instance& instance, Shape tile) {
  const int width = from_lhs(tile, instance.config).n;
  return instance.widths.has(width) ? with_width_of(instance.config, width) : instance.config;
}

// Null if the instance's kernel can run under the config's schedule, and else why not.
inline const char* schedule_fault(const Instance& instance, const Config& config) {
  const auto [m, n, k] = config.cluster;
  if (min(m, min(n, k)) < 1 || max(m, max(n, k)) > max_cluster_blocks || m * n * k > max_cluster_blocks) {
    return "a cluster has 1 to 8 blocks";
  }
  if (m * n > 1 && !instance.multicasts) return "a cluster along M or N needs sm90 and the warp-specialised main loop";
  const auto divides = [](const OperandLimits& operand, int rows, int own_rows, int peers) {
    return operand.max_peers % peers == 0 && (rows == own_rows || !operand.k_major || rows / 8 % peers == 0);
  };
  const Shape own = instance.config.tile;
  if (!divides(instance.a, config.tile.m, own.m, n) || !divides(instance.b, config.tile.n, own.n, m)) {
    return "a cluster along M or N must divide the tile that it shares into a power of two of boxes, whose outer "
           "extent is at least 8";
  }
  if (k > 1 && !instance.splits_cluster)
    return "a cluster along K needs a target that has clusters, and for groups a tile of at most 32 rows. Lists and "
           "groups along K have none";
  if (config.stream_k && !instance.splits_workspace) {
    return "stream-K needs StreamKWalk, C through shared memory, one warp along K and a call that is not grouped";
  }
  if (config.stream_k && k > 1) return "stream-K needs a cluster of 1 along K";
  if (config.split_k < 1) return "split_k is at least 1";
  if (config.split_k > 1 && instance.launch_sums == nullptr) {
    return "split_k needs NVIDIA, one product of plain matrices, an element-wise epilogue, C through shared memory and "
           "one warp along K";
  }
  if (config.split_k > 1 && (config.stream_k || k > 1)) return "split_k rules out stream-K and a cluster along K";
  return config.band < 0 ? "a band has at least 1 row" : nullptr;
}

// The tiles that run together on one die should cover a square of C: that asks the least of the memory behind the L2.
inline int square_band(Shape tile, int resident_blocks) {
  int band = 1;
  while (2 * band * band * tile.m <= resident_blocks * tile.n) band *= 2;
  return band;
}

// Of all products together. Groups find their own on the device, so for them it is a guess for the selector: that the
// rows are spread evenly, and that a group's last cluster tile is half full.
inline std::int64_t rows_of_tiles(const Problem& problem, int tile_rows, int cluster_rows) {
  if (problem.products == 1) return ceil_div(problem.m, tile_rows);
  const std::int64_t cluster_tile_rows = std::int64_t{tile_rows} * cluster_rows;
  const std::int64_t products = problem.busy_products();
  return cluster_rows * (problem.grouped ? max(products, problem.m / cluster_tile_rows + products / 2)
                                         : products * ceil_div(problem.m, cluster_tile_rows));
}

// Split-K counts its slots, and the warps that add them, in 32 bits.
inline constexpr std::int64_t most_slots = 1 << 16;

inline std::int64_t split_slots(const Schedule& schedule) {
  const TileIndex tiles = padded_tiles(schedule);
  return min(tiles.m, most_slots) * min(tiles.n, most_slots) * min<std::int64_t>(schedule.split_k, most_slots + 1);
}

// Gives an admitted dispatch the schedule of `config`, which has no fault.
inline Dispatch scheduled(Dispatch dispatch, const Config& config, const Problem& problem) {
  Schedule& schedule = dispatch.schedule;
  schedule.tile = dispatch.config.tile = config.tile;
  schedule.tiles = {rows_of_tiles(problem, config.tile.m, config.cluster.m), ceil_div(problem.n, config.tile.n)};
  schedule.split_k = dispatch.config.split_k = config.split_k;
  schedule.cluster = config.cluster;
  schedule.resident_clusters = dispatch.kernel.resident_clusters[ClusterLayout::size_of(config.cluster)];
  schedule.band = config.band > 0
                      ? config.band
                      : square_band(dispatch.config.tile, dispatch.kernel.resident_clusters[1] / schedule.dies);
  schedule.stream_k = config.stream_k;
  if (schedule.resident_clusters > 0) {
    const Shape whole = dispatch.instance->config.tile;
    const std::int64_t counted = StreamKWalk<>::slots(schedule);
    const std::int64_t slots = config.split_k > 1 ? min(split_slots(schedule), most_slots + 1) : counted;
    dispatch.workspace.counter_bytes = static_cast<std::size_t>(counted) * sizeof(int);
    dispatch.workspace.partial_bytes =
        static_cast<std::size_t>(slots * whole.m * whole.n * dispatch.instance->accumulator_bytes);
  }
  dispatch.config.cluster = config.cluster;
  dispatch.config.band = config.band;
  dispatch.config.stream_k = config.stream_k;
  dispatch.config.realign = config.realign;
  return dispatch;
}

constexpr bool shares_tiles(const Config& config) {
  return config.cluster.k > 1 || config.stream_k || config.split_k > 1;
}

// Every check but the size of the workspace.
inline Result<Dispatch> dispatch_as(const Instance& instance, const Config& config, const Problem& problem,
                                    const Options& options, const DeviceKernels& device) {
  if (const char* fault = schedule_fault(instance, config)) return unsupported(fault);
  if (options.batch_invariant && shares_tiles(config)) {
    return unsupported("this schedule splits K, which batch_invariant rules out");
  }
  const Result<Dispatch> admitted = admit(instance, config.realign, problem, options, device);
  if (!admitted.ok()) return admitted.status();
  const Dispatch dispatch = scheduled(admitted.value(), config, problem);
  if (config.split_k > 1 && split_slots(dispatch.schedule) > most_slots) {
    return unsupported("split_k times the number of tiles must be at most ", most_slots);
  }
  if (dispatch.schedule.resident_clusters == 0) {
    int largest = max_cluster_blocks;
    while (largest > 0 && dispatch.kernel.resident_clusters[largest] == 0) --largest;
    return unsupported("a cluster of ", ClusterLayout::size_of(config.cluster), " such blocks does not fit the ",
                       device.info().multiprocessors, " multiprocessors of this context, where the limit is ", largest);
  }
  return dispatch;
}

inline Status check_workspace(const Dispatch& dispatch, const Options& options) {
  if (dispatch.workspace.bytes() <= options.workspace.size()) return {};
  return unsupported("this instance needs a workspace of ", dispatch.workspace.bytes(),
                     " bytes for this problem, but has ", options.workspace.size());
}

// How many run at the same time.
inline std::int64_t running_blocks(const Schedule& given) {
  const Schedule schedule = with_slices_as_tiles(given);
  const std::int64_t size = ClusterLayout::size_of(schedule.cluster);
  if (const LastWave last = last_wave(schedule); last.cluster_tiles > 0) {
    const bool is_only_wave = last.cluster_tiles == PersistentWalk<>::cluster_tile_count(schedule);
    return (is_only_wave ? last.cluster_tiles + last.helpers : schedule.resident_clusters) * size;
  }
  return min<std::int64_t>(PersistentWalk<>::clusters_for(schedule), schedule.resident_clusters) * size;
}

inline int stages_of(const Dispatch& dispatch) {
  return dispatch.instance->stages_for(from_lhs(dispatch.schedule.tile, dispatch.config).n);
}

}  // namespace weft::detail
