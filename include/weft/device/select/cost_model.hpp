// How long a dispatch will take. It knows no shapes, only what a block does in each step and what the blocks share.
#pragma once

#include <cstdint>

#include <weft/device/launch/dispatch.hpp>
#include <weft/device/select/fitted_costs.hpp>

namespace weft::detail {

// What the busiest block does, and with how many others.
struct Occupation {
  double iterations = 0;
  double k_blocks = 0;          // over all its iterations
  double partials_read = 0;     // from the workspace, under stream-K
  double partials_written = 0;  // by the busiest helper
  double blocks = 0;            // that run together
  double multiprocessors = 0;   // that can take part
  double sharing = 0;           // blocks on its multiprocessor
  double room = 0;              // for so many there
};

inline Occupation occupation_of(const Dispatch& dispatch, const DeviceInfo& device) {
  const auto real = [](std::int64_t value) { return static_cast<double>(value); };
  const Schedule& schedule = dispatch.schedule;
  const std::int64_t resident = schedule.resident_clusters;
  const std::int64_t cluster_tiles = PersistentWalk<>::cluster_tile_count(schedule);
  const std::int64_t iterations = ceil_div(cluster_tiles, resident);
  std::int64_t clusters = schedule.cluster.k > 1 ? min(cluster_tiles, resident) : ceil_div(cluster_tiles, iterations);
  Occupation busiest{real(iterations), real(iterations) * ceil_div(schedule.k_blocks, schedule.cluster.k)};

  if (const LastWave last = last_wave(schedule); last.cluster_tiles > 0) {
    busiest.k_blocks = real(iterations - 1) * schedule.k_blocks + StreamKWalk<>::run_length(schedule);
    busiest.partials_read = last.k_slices - 1;
    busiest.partials_written = last.helper_iterations;
    clusters = iterations > 1 ? resident : last.cluster_tiles + last.helpers;
  }
  const int size = ClusterLayout::size_of(schedule.cluster);
  const int room = max(dispatch.kernel.resident_clusters[1] / device.multiprocessors, 1);
  const std::int64_t sharing = ceil_div(clusters * room, resident);
  busiest.blocks = real(clusters * size);
  busiest.multiprocessors = real(resident * size) / room;
  busiest.sharing = real(sharing);
  busiest.room = room;
  return busiest;
}

// The time of things that go on together. With a power of 1 it is their sum, and with a high one the longest.
inline double overlapped(double power, double x, double y, double z = 0) {
  return __builtin_pow(__builtin_pow(x, power) + __builtin_pow(y, power) + __builtin_pow(z, power), 1 / power);
}

class CostModel {
 public:
  CostModel(const Dispatch& dispatch, const Problem& problem, const DeviceInfo& device)
      : dispatch_(dispatch),
        config_(dispatch.config),
        problem_(problem),
        device_(device),
        busiest_(occupation_of(dispatch, device)),
        m_(static_cast<double>(problem.m) * static_cast<double>(problem.grouped ? 1 : problem.products)),
        n_(static_cast<double>(problem.n)),
        k_(static_cast<double>(problem.k_of_product()) * problem.a.element_bytes / 2),
        tile_k_(config_.tile.k * problem.a.element_bytes / 2.0),
        code_bits_(dispatch.instance->b.code_bits),
        b_size_(quantised() ? code_bits_ / 8.0 / problem.a.element_bytes : 1),
        distinct_bs_(static_cast<double>(problem.along_k ? problem.products
                                                         : min(problem.b.batches, problem.busy_products()))) {}

  // The blocks' own loops, the memory and the L2 overlap, but not perfectly.
  [[nodiscard]] double microseconds() const {
    const double streaming = overlapped(fitted::overlap, loop(), memory(), a_from_l2());
    return streaming + b_from_l2() + start_and_end() + reduction() + realignment();
  }

 private:
  [[nodiscard]] bool quantised() const { return code_bits_ > 0; }
  [[nodiscard]] bool block_scaled() const { return dispatch_.instance->block_scaled && !quantised(); }
  [[nodiscard]] bool wgmma() const { return config_.instruction == Instruction::wgmma; }
  [[nodiscard]] bool direct() const { return config_.b_staging == Staging::direct; }
  [[nodiscard]] bool b_by_threads() const { return direct() || config_.main_loop == MainLoop::multistage; }
  [[nodiscard]] bool multicasts() const { return config_.cluster.m * config_.cluster.n > 1; }
  [[nodiscard]] int width() const { return lhs_along_m(config_.tile, config_).n; }
  [[nodiscard]] double tile_area() const { return config_.tile.m * config_.tile.n; }

  // A call that fuses tensors is a layer of a model, and starts while some other kernel ends. Its blocks then fill each
  // multiprocessor as that comes free, and find the L1 as small as the other kernel's shared memory has left it.
  [[nodiscard]] bool follows_others() const { return dispatch_.instance->fuses_tensors && !quantised() && !for_amd; }

  // How many times each operand is asked of the L2.
  [[nodiscard]] double a_reads() const {
    return static_cast<double>(ceil_div(dispatch_.schedule.tiles.n, config_.cluster.n));
  }
  [[nodiscard]] double b_reads() const {
    return static_cast<double>(ceil_div(dispatch_.schedule.tiles.m, config_.cluster.m)) / distinct_bs_;
  }

  [[nodiscard]] double wgmma_rate() const {
    const Schedule& schedule = dispatch_.schedule;
    const double work = static_cast<double>(schedule.tiles.m * schedule.tiles.n) * schedule.k_blocks;
    const double idle = 1 - work / (max(busiest_.k_blocks * busiest_.sharing, 1.0) * device_.multiprocessors);
    return fitted::wgmma_rate / (direct() && !quantised() ? fitted::wgmma_from_ring : 1) /
           (1 + fitted::narrow_wgmma / width()) / (1 - fitted::idle_power * idle);
  }

  [[nodiscard]] double dequantising_rate() const {
    namespace q = fitted::quantised;
    const double codes = 2.0 / problem_.a.element_bytes;  // in 16 bits of K
    const double converting = codes / (wgmma() ? q::wgmma_conversion_rate : q::mma_conversion_rate) / config_.tile.m;
    const double multiplying = wgmma() ? fitted::wgmma_rate / wgmma_rate() / q::wgmma_rate : 1 / q::mma_rate;
    const double both = wgmma() ? overlapped(q::wgmma_overlap, converting, multiplying) : converting + multiplying;
    return 1 / (both * (1 + q::few_warps / (ClusterLayout::size_of(config_.warps) * busiest_.sharing)) *
                (direct() ? q::from_ring : 1));
  }

  [[nodiscard]] double multiply_k_block() const {
    double rate = quantised()                                             ? dequantising_rate()
                  : wgmma()                                               ? wgmma_rate()
                  : direct() && !dispatch_.instance->b.packed && !for_amd ? fitted::unpacked_direct_mma_rate
                                                                          : fitted::mma_rate;
    if (config_.instruction == Instruction::fma) rate = fitted::fma_rate;
    if (promotes(config_, dispatch_.instance->fp8)) {
      rate /= ClusterLayout::size_of(config_.warps) > 2 * warps_per_warpgroup ? fitted::promotion_by_three
                                                                              : fitted::promotion;
    }
    if (block_scaled() && wgmma() && ClusterLayout::size_of(config_.warps) == warps_per_warpgroup) {
      rate /= fitted::block_scaled::folding_alone;
    }
    if (dispatch_.instance->fp8 && config_.instruction == Instruction::mma_sync) rate /= fitted::fp8_mma;
    if (config_.alignment < 16) {
      rate /= fitted::any_alignment * (problem_.a.meets({8}) && problem_.b.meets({8}) ? 1 : fitted::through_registers);
    }
    return (busiest_.sharing + (crowded() && quantised() ? fitted::quantised::crowding : 0)) * tile_area() * tile_k_ /
           rate;
  }

  // Blocks start while the previous kernel still runs, so they double up on the multiprocessors that it left idle.
  [[nodiscard]] bool crowded() const {
    return busiest_.sharing < busiest_.room && config_.cluster == Shape{1, 1, 1} &&
           2 * busiest_.blocks > busiest_.multiprocessors;
  }

  [[nodiscard]] double load_k_block() const {
    const double rows =
        min<double>(static_cast<double>(problem_.m), config_.tile.m) /
            (wgmma() || (quantised() && config_.main_loop != MainLoop::multistage) ? fitted::tma_rate
                                                                                   : fitted::thread_rate) +
        b_size_ * config_.tile.n / (b_by_threads() ? fitted::thread_rate : fitted::tma_rate);
    return (busiest_.sharing + (crowded() && !quantised() ? fitted::crowding : 0)) * rows * tile_k_ * 2;
  }

  [[nodiscard]] double warps_meet() const {
    if (config_.warps.k == 1) return 0;
    return quantised() ? fitted::quantised::warps_meet : block_scaled() ? fitted::block_scaled::warps_meet : 0;
  }

  // What it costs a warp to store its share of a tile, subtile by subtile.
  [[nodiscard]] double subtiles() const { return width() * fitted::stored_subtile / gcd(width(), 64); }

  [[nodiscard]] double loop() const {
    const int in_flight = (direct() || for_amd ? config_.ring : config_.stages) - (wgmma() ? 1 : 0);
    const double wait = (b_by_threads() ? fitted::thread_latency : fitted::tma_latency) / in_flight;
    const double step = max(multiply_k_block() * (multicasts() ? fitted::lockstep : 1),
                            max(load_k_block(), wait) * (multicasts() ? fitted::load_lockstep : 1));
    const double element =
        fitted::stored_element + (promotes(config_, dispatch_.instance->fp8) ? fitted::promoted_element : 0);
    const double between_iterations = tile_area() * element + subtiles() +
                                      dispatch_.instance->awaited_bytes / fitted::store_rate +
                                      (config_.cluster.k > 1 ? fitted::split_wave : 0) + warps_meet();
    return busiest_.k_blocks * step + (busiest_.iterations - 1) * between_iterations;
  }

  // Multiprocessors wait for memory in pairs. With a few more blocks than pairs, most of the memory's rate goes unused.
  [[nodiscard]] double busiest_pair() const {
    const double blocks = follows_others() ? min(2 * busiest_.room, busiest_.blocks)
                                           : __builtin_ceil(2 * busiest_.blocks / device_.multiprocessors);
    const double bytes = 2 * b_size_ * busiest_.k_blocks * config_.tile.n * tile_k_;
    return blocks * bytes / (b_reads() * config_.cluster.m) /
           (quantised() ? fitted::quantised::pair_rate : fitted::pair_rate);
  }

  [[nodiscard]] double memory() const {
    // The blocks that share one product's B run at the same time.
    const double rereads = distinct_bs_ > 1 ? 0 : fitted::reread * __builtin_log2(b_reads());
    const double bytes =
        2 * (b_size_ * distinct_bs_ * k_ * n_ * (1 + rereads) + m_ * k_) + m_ * n_ * problem_.c.element_bytes;
    // Neighbours that multicast keeps in step read B in a pattern that the memory likes better.
    const double pattern = !direct()          ? 1 - fitted::neighbour_gain * (config_.cluster.n - 1)
                           : wgmma()          ? fitted::wgmma_ring_traffic
                           : follows_others() ? fitted::small_l1_traffic
                                              : fitted::mma_ring_traffic;
    const double unevenness =
        busiest_.sharing > 1 ? busiest_.sharing * device_.multiprocessors / busiest_.blocks - 1 : 0;
    return max(bytes / fitted::memory_rate * pattern * (1 + fitted::imbalance * unevenness), busiest_pair());
  }

  // Neighbouring blocks read the same B, which costs the L2 much less than their different rows of A.
  [[nodiscard]] double a_from_l2() const {
    const double distinct = min(static_cast<double>(dispatch_.schedule.tiles.m) / fitted::distinct_rows, 1.0);
    return 2 * k_ * m_ * a_reads() * distinct / fitted::a_l2_rate;
  }
  [[nodiscard]] double b_from_l2() const {
    return 2 * b_size_ * distinct_bs_ * k_ * n_ * b_reads() / fitted::b_l2_rate;
  }

  [[nodiscard]] double start_and_end() const {
    const double multicast = quantised() ? fitted::quantised::multicast_launch : fitted::multicast_launch;
    const double scaled = block_scaled() ? warps_meet() + config_.tile.m * fitted::block_scaled::row : 0;
    return fitted::launch + scaled + (multicasts() ? multicast : 0) + load_k_block() +
           fitted::first_multiply * multiply_k_block() + tile_area() * fitted::last_element + subtiles();
  }

  [[nodiscard]] double reduction() const {
    if (config_.cluster.k > 1) {
      const double doubling = block_scaled() ? fitted::block_scaled::split_doubling
                              : wgmma()      ? fitted::split_doubling
                              : quantised()  ? fitted::quantised::split_doubling_mma
                                             : fitted::split_doubling_mma;
      return __builtin_log2(config_.cluster.k) * doubling + tile_area() * fitted::split_element;
    }
    if (busiest_.partials_read == 0) return 0;
    return fitted::workspace_launch + tile_area() * (busiest_.partials_read * fitted::partial_read +
                                                     busiest_.partials_written * fitted::partial_written);
  }

  [[nodiscard]] double realignment() const {
    const auto bytes = static_cast<double>(dispatch_.workspace.a_bytes + dispatch_.workspace.b_bytes);
    return bytes == 0 ? 0 : fitted::launch + 2 * bytes / fitted::realign_rate;
  }

  const Dispatch& dispatch_;
  const Config& config_;
  const Problem& problem_;
  const DeviceInfo& device_;
  Occupation busiest_;
  double m_;
  double n_;
  double k_;
  double tile_k_;
  int code_bits_;
  double b_size_;  // of an element, over A's
  double distinct_bs_;
};

}  // namespace weft::detail
