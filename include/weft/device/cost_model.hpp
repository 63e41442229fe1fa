// How long a dispatch will take. It knows no shapes, only what a block does in each step and what the blocks share.
#pragma once

#include <cstdint>

#include <weft/device/dispatch.hpp>

namespace weft::detail {

// Fitted on an H100 to rank instances (docs/performance.md says how), so they are not quite the hardware's own.
// Times are in microseconds, and rates are per microsecond.
namespace fitted {

// Multiply-adds on one multiprocessor, and what slows them.
inline constexpr double wgmma_rate = 3.89e6;
inline constexpr double mma_rate = 1.97e6;
inline constexpr double unpacked_direct_mma_rate = 4.15e5;
inline constexpr double wgmma_from_ring = 1.09;
inline constexpr double any_alignment = 3.03;
inline constexpr double through_registers = 1.92;

// Bytes into one multiprocessor, and how long the first takes.
inline constexpr double tma_rate = 1.49e5;
inline constexpr double thread_rate = 1.59e5;
inline constexpr double tma_latency = 0.917;
inline constexpr double thread_latency = 1.25;
inline constexpr double multicast_lockstep = 1.0503;
inline constexpr double crowding = 0.804;

// Bytes from memory, and what changes them.
inline constexpr double memory_rate = 3.49e6;
inline constexpr double reread = 0.154;
inline constexpr double mma_ring_traffic = 0.991;
inline constexpr double wgmma_ring_traffic = 1.09;
inline constexpr double neighbour_gain = 0.01437;
inline constexpr double imbalance = 0.0976;
inline constexpr double l2_rate = 5.42e7;
inline constexpr double overlap = 2.71;
inline constexpr double realign_rate = 5.33e6;

// Once in a launch, or for each element of a tile.
inline constexpr double launch = 1.34;
inline constexpr double multicast_launch = 0.57;
inline constexpr double workspace_launch = 0.178;
inline constexpr double split_block = 0.181;
inline constexpr double split_round = 3.26;
inline constexpr double split_element = 1.6e-4;
inline constexpr double stream_k_element = 1.35e-4;
inline constexpr double out_of_step = 0.349;
inline constexpr double stored_element = 7.66e-5;
inline constexpr double last_element = 6.66e-5;

}  // namespace fitted

// What the busiest block does, and with how many others.
struct Occupation {
  double turns = 0;
  double k_blocks = 0;         // over all its turns
  double stream_k_parts = 0;   // of its last tile
  double blocks = 0;           // that run together
  double multiprocessors = 0;  // that can take part
  double sharing = 0;          // blocks on its multiprocessor
  bool has_room = false;       // for another block there
};

inline Occupation occupation_of(const Dispatch& dispatch, const DeviceInfo& device) {
  const auto real = [](std::int64_t value) { return static_cast<double>(value); };
  const Schedule& schedule = dispatch.schedule;
  const std::int64_t resident = schedule.resident_clusters;
  const std::int64_t patches = PersistentWalk<>::patch_count(schedule);
  const std::int64_t turns = ceil_div(patches, resident);
  std::int64_t clusters = schedule.cluster.k > 1 ? min(patches, resident) : ceil_div(patches, turns);
  Occupation busiest{real(turns), real(turns) * ceil_div(schedule.k_blocks, schedule.cluster.k)};

  if (const int run = StreamKWalk<>::run_length(schedule); run > 0) {
    // Runs that straddle tiles put the blocks out of step along K, and the L2 then holds less that they share.
    const bool straddles = 2 * (patches % resident) > resident;
    busiest.k_blocks = real(turns - 1) * schedule.k_blocks + run * (straddles ? 1 + fitted::out_of_step : 1);
    busiest.stream_k_parts = ceil_div(schedule.k_blocks, run) + (straddles && schedule.k_blocks % run != 0 ? 1 : 0);
    clusters = turns > 1 ? resident : ceil_div(patches * schedule.k_blocks, run);
  }
  const int size = ClusterLayout::size_of(schedule.cluster);
  const int room = max(dispatch.kernel.resident_clusters[1] / device.multiprocessors, 1);
  const std::int64_t sharing = ceil_div(clusters * room, resident);
  busiest.blocks = real(clusters * size);
  busiest.multiprocessors = real(resident * size) / room;
  busiest.sharing = real(sharing);
  busiest.has_room = sharing < room;
  return busiest;
}

class CostModel {
 public:
  CostModel(const Dispatch& dispatch, const Problem& problem, const DeviceInfo& device)
      : dispatch_(dispatch),
        config_(dispatch.config),
        problem_(problem),
        device_(device),
        busiest_(occupation_of(dispatch, device)),
        m_(static_cast<double>(problem.m)),
        n_(static_cast<double>(problem.n)),
        k_(static_cast<double>(problem.k)) {}

  // The blocks' own loops and the memory that they share overlap, but not perfectly.
  [[nodiscard]] double microseconds() const {
    const auto power = [](double base, double exponent) { return __builtin_pow(base, exponent); };
    return power(power(loop(), fitted::overlap) + power(memory(), fitted::overlap), 1 / fitted::overlap) + l2() +
           start_and_end() + reduction() + realignment();
  }

 private:
  [[nodiscard]] bool wgmma() const { return config_.instruction == Instruction::wgmma; }
  [[nodiscard]] bool direct() const { return config_.b_staging == Staging::direct; }
  [[nodiscard]] bool b_by_threads() const { return direct() || config_.main_loop == MainLoop::multistage; }
  [[nodiscard]] bool multicasts() const { return config_.cluster.m * config_.cluster.n > 1; }
  [[nodiscard]] double tile_area() const { return config_.tile.m * config_.tile.n; }

  // How many times each operand is asked of the L2.
  [[nodiscard]] double a_reads() const {
    return static_cast<double>(ceil_div(dispatch_.schedule.tiles.n, config_.cluster.n));
  }
  [[nodiscard]] double b_reads() const {
    return static_cast<double>(ceil_div(dispatch_.schedule.tiles.m, config_.cluster.m));
  }

  [[nodiscard]] double multiply_k_block() const {
    double rate = wgmma() ? fitted::wgmma_rate / (direct() ? fitted::wgmma_from_ring : 1)
                  : direct() && !dispatch_.instance->b.packed ? fitted::unpacked_direct_mma_rate
                                                              : fitted::mma_rate;
    if (config_.alignment < 16) {
      rate /= fitted::any_alignment * (problem_.a.meets({8}) && problem_.b.meets({8}) ? 1 : fitted::through_registers);
    }
    return busiest_.sharing * tile_area() * config_.tile.k / rate;
  }

  [[nodiscard]] double load_k_block() const {
    // Blocks start while the previous kernel still runs, so they double up on the multiprocessors that it left idle.
    const bool crowded =
        busiest_.has_room && config_.cluster == Shape{1, 1, 1} && 2 * busiest_.blocks > busiest_.multiprocessors;
    const double rows = min<double>(m_, config_.tile.m) / (wgmma() ? fitted::tma_rate : fitted::thread_rate) +
                        config_.tile.n / (b_by_threads() ? fitted::thread_rate : fitted::tma_rate);
    return (busiest_.sharing + (crowded ? fitted::crowding : 0)) * rows * config_.tile.k * 2;
  }

  [[nodiscard]] double loop() const {
    const int in_flight = (direct() ? config_.ring : config_.stages) - (wgmma() ? 1 : 0);
    const double wait = (b_by_threads() ? fitted::thread_latency : fitted::tma_latency) / in_flight;
    const double step =
        max(max(multiply_k_block(), load_k_block()), wait) * (multicasts() ? fitted::multicast_lockstep : 1);
    const double between_turns =
        tile_area() * fitted::stored_element + (config_.cluster.k > 1 ? fitted::split_round : 0);
    return busiest_.k_blocks * step + (busiest_.turns - 1) * between_turns;
  }

  [[nodiscard]] double memory() const {
    const double bytes = 2 * (k_ * n_ * (1 + fitted::reread * __builtin_log2(b_reads())) + m_ * k_ + m_ * n_);
    // Neighbours that multicast keeps in step read B in a pattern that the memory likes better.
    const double pattern = !direct() ? 1 - fitted::neighbour_gain * (config_.cluster.n - 1)
                           : wgmma() ? fitted::wgmma_ring_traffic
                                     : fitted::mma_ring_traffic;
    const double unevenness =
        busiest_.sharing > 1 ? busiest_.sharing * device_.multiprocessors / busiest_.blocks - 1 : 0;
    return bytes / fitted::memory_rate * pattern * (1 + fitted::imbalance * unevenness);
  }

  [[nodiscard]] double l2() const { return 2 * k_ * (m_ * a_reads() + n_ * b_reads()) / fitted::l2_rate; }

  [[nodiscard]] double start_and_end() const {
    return fitted::launch + (multicasts() ? fitted::multicast_launch : 0) + load_k_block() +
           tile_area() * fitted::last_element;
  }

  [[nodiscard]] double reduction() const {
    if (config_.cluster.k > 1)
      return (config_.cluster.k - 1) * fitted::split_block + tile_area() * fitted::split_element;
    if (busiest_.stream_k_parts == 0) return 0;
    return fitted::workspace_launch + busiest_.stream_k_parts * tile_area() * fitted::stream_k_element;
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
};

}  // namespace weft::detail
