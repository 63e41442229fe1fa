// The state of a running cluster. Clusters run one after another, on the host thread that launched them.
#pragma once

#include <bit>
#include <cstddef>
#include <cstdint>
#include <memory>
#include <new>
#include <string>
#include <vector>

#include <weft/core/capabilities.hpp>
#include <weft/emulator/banks.hpp>
#include <weft/emulator/clock.hpp>
#include <weft/emulator/fiber.hpp>
#include <weft/emulator/history.hpp>
#include <weft/emulator/settings.hpp>

namespace weft::detail::emulation {

struct Block;
struct Warp;

// One launch.
struct Grid {
  void (*run)(const void* context);  // what each thread does
  const void* context;
  int blocks;
  int threads;
  int shared_bytes;
  int cluster;
  Capabilities has;             // what the kernel may use
  bool starts_early = false;    // before the previous kernel has ended
  int resident_blocks = 1;      // that share a multiprocessor's registers
  emulator::Range arguments{};  // where they lie, if all threads share one copy
};

// SplitMix64: unlike the standard distributions, it gives a seed the same meaning under every library.
class Random {
 public:
  explicit Random(std::uint64_t seed) : state_(seed) {}

  int below(int bound) {
    std::uint64_t z = state_ += 0x9E3779B97F4A7C15;
    z = (z ^ z >> 30) * 0xBF58476D1CE4E5B9;
    z = (z ^ z >> 27) * 0x94D049BB133111EB;
    return static_cast<int>((z >> 32) * static_cast<std::uint64_t>(bound) >> 32);
  }

 private:
  std::uint64_t state_;
};

// Something that the lanes of a warp do together.
struct WarpInstruction {
  const char* name;
  void (*perform)(Warp&) = nullptr;  // called once, when all have come
  bool needs_all_lanes = true;       // or only those that have not exited
  bool orders_memory = true;         // among the warp's lanes
};

// Why a lane cannot run.
struct Wait {
  enum Reason : std::uint8_t { warp, block_barrier, cluster_barrier, mbarrier, registers };
  Reason reason = warp;
  int which = 0;  // of the barriers
};

// A cp.async that has not been waited for.
struct AsyncCopy {
  std::byte data[chunk_bytes];
  int offset;
  int bytes;
  int group;
  EventId event;
};

// Shared memory that TMA or wgmma reads until it is waited for.
struct AsyncRead {
  EventId event = 0;
  std::vector<int> chunks{};
  std::uint64_t checksum = 0;
};

// The buffers that a lane has used since its warp last converged.
struct BufferTrace {
  int accesses = 0;
  std::uint64_t hash = 0;
};

struct Lane {
  Warp* warp = nullptr;
  Block* block = nullptr;
  int thread = 0;  // in the block
  Fiber* fiber = nullptr;
  View view;
  Wait wait;
  void* operands = nullptr;  // of the warp instruction that it waits at
  bool may_touch_global = false;
  bool may_load_early = false;
  int copy_groups = 0;  // committed so far
  std::vector<AsyncCopy> copies;
  std::vector<AsyncRead> tma_stores;
  std::vector<const void*> acquired_maps;  // tensor maps in global memory
  BufferTrace buffers;

  [[nodiscard]] int index() const { return thread % lanes_per_warp; }
  [[nodiscard]] LaneSet bit() const { return LaneSet{1} << index(); }
};

// 16 x 8 accumulators. Integers are kept as their bits.
struct alignas(16) Tile {
  float values[16][8];
};

// Registers that belong to wgmma instructions in flight. Their values are kept here meanwhile.
struct HeldAccumulator {
  float* registers[lanes_per_warp];
  std::vector<Tile> tiles;
  int group;  // the last that uses it
};

// A warp's quarter of a wgmma in flight.
struct Wgmma {
  int group = 0;
  AsyncRead read;
  const std::uint32_t* a_registers[lanes_per_warp] = {};  // null if A is in shared memory
  std::uint32_t a_values[lanes_per_warp][4] = {};
};

struct Warp {
  Block* block = nullptr;
  Lane* lanes = nullptr;
  int index = 0;  // in the block

  LaneSet live = 0;
  LaneSet ready = 0;
  LaneSet gathered = 0;  // at `instruction`
  const WarpInstruction* instruction = nullptr;
  std::uint64_t uniform_operand = 0;

  RequestLog requests;
  bool used_buffers = false;  // since it last converged
  int registers = 0;          // for each lane
  int cluster_arrivals = 0;   // how often it has arrived at the cluster's barrier
  bool owes_cluster_wait = false;

  bool wgmma_fenced = false;
  int wgmma_groups = 0;  // committed so far
  int wgmmas_issued = 0;
  std::vector<Wgmma> wgmmas;
  std::vector<HeldAccumulator> accumulators;

  // A lane that stands for them all.
  [[nodiscard]] Lane& leader() const { return lanes[live == 0 ? 0 : std::countr_zero(live)]; }
};

// What bar.sync waits at.
struct BlockBarrier {
  std::vector<Warp*> waiting;
  std::vector<Warp*> arrived;  // and gone on
  int threads = 0;             // that it waits for; 0 for all that have not exited
  bool vote = false;
  Bulletin bulletin;

  [[nodiscard]] int reached() const { return static_cast<int>(waiting.size() + arrived.size()); }
};

struct Block {
  static constexpr std::align_val_t shared_alignment{1024};
  struct FreeShared {
    void operator()(std::byte* data) const { ::operator delete(data, shared_alignment); }
  };

  int index = 0;  // in the grid
  Warp* warps = nullptr;
  int warp_count = 0;
  int live_warps = 0;
  int spare_registers = 0;  // for each lane of one warp

  // An allocation of its own and of the exact size, so that ASan guards it against plain pointers too.
  std::unique_ptr<std::byte, FreeShared> shared;
  History history;
  BlockBarrier barriers[16];
  bool has_named_barriers = false;

  std::vector<EventId> visits;  // by other blocks and by TMA: these must be over before it exits
  Bulletin exits;
};

struct Mbarrier {
  Block* block;
  int offset;
  EventId initialisation;
  int arrivals;  // in each phase
  int missing_arrivals;
  int missing_bytes = 0;
  int phase = 0;
  Bulletin bulletin{};
  SharedClock last_phase{};
  std::vector<Lane*> waiting{};
};

// A TMA load on its way to one block.
struct Transfer {
  Block* block;
  int offset;
  int inner_bytes;
  std::vector<std::byte> box;
  int barrier_offset;
  EventId event;
  View issuer;
};

// A row of a TMA store on its way to global memory.
struct StoredRow {
  std::byte* to;
  int bytes;
  std::byte data[128];
};

struct ClusterBarrier {
  int phase = 0;
  Bulletin bulletin;
  SharedClock last_phase;
};

struct Cluster {
  const Grid& grid;
  const emulator::Settings& settings;
  emulator::Counters& counters;
  Random& random;
  int elected_lane;

  std::vector<Block> blocks{};
  std::vector<Warp> warps{};
  std::vector<Lane> lanes{};  // a whole warp of them, even for the last of a block that does not fill it
  int live_warps = 0;

  Fiber host{};
  Lane* running = nullptr;
  int first_lane = 0;  // of the running warp, whose lanes take their turns round from here
  bool lanes_ascend = true;
  std::string fault{};

  Time now = 0;
  ClockMaker clocks{};
  std::vector<Event> events{};
  ClusterBarrier barrier{};
  std::vector<Mbarrier> mbarriers{};
  std::vector<Transfer> transfers{};
  std::vector<StoredRow> stored_rows{};
};

struct Dim3 {
  unsigned x, y, z;
};

// NOLINTBEGIN(readability-identifier-naming)
inline constinit thread_local Dim3 threadIdx{0, 0, 0};
inline constinit thread_local Dim3 blockIdx{0, 0, 0};
inline constinit thread_local Dim3 blockDim{1, 1, 1};
inline constinit thread_local Dim3 gridDim{1, 1, 1};
// NOLINTEND(readability-identifier-naming)

inline constinit thread_local Cluster* running_cluster = nullptr;

inline Cluster& cluster() { return *running_cluster; }
inline Lane& this_lane() { return *running_cluster->running; }

// Later events are later than the time that this returns, and earlier ones are earlier.
inline Time tick() { return ++cluster().now; }

inline void wake(Lane& lane) { lane.warp->ready |= lane.bit(); }

inline void acquire(Lane& lane, const SharedClock& clock) {
  lane.view.clock = cluster().clocks.joined(lane.view.clock, clock);
}

// An access that is in flight until it is given a time.
inline EventId start_event(const Lane& lane, Access access) {
  std::vector<Event>& events = cluster().events;
  const auto actor = static_cast<std::int16_t>(lane.view.lane);
  events.push_back({never, actor, actor, access});
  return static_cast<EventId>(events.size() - 1);
}

inline void finish_event(EventId id) { cluster().events[id].time = cluster().now; }

// An access that is over at once. A lane's consecutive ones share an event.
inline EventId instant_event(const Lane& lane, Access access) {
  const std::vector<Event>& events = cluster().events;
  const bool repeats = !events.empty() && events.back().time == cluster().now &&
                       events.back().actor == lane.view.lane && events.back().access == access;
  if (!repeats) finish_event(start_event(lane, access));
  return static_cast<EventId>(events.size() - 1);
}

inline const Lane& issuer_of(const Event& event) { return cluster().lanes[static_cast<std::size_t>(event.issuer)]; }

}  // namespace weft::detail::emulation
