// What a program may tell the emulator and learn from it. Each host thread has its own settings and counters.
#pragma once

#include <cstddef>
#include <cstdint>
#include <new>
#include <span>
#include <vector>

namespace weft::emulator {

// Of global memory, as std::as_bytes gives it.
using Range = std::span<const std::byte>;

struct Settings {
  std::uint64_t seed = 0;  // orders clusters, warps, lanes and the ends of copies
  int devices = 1;
  int device = 0;  // the current one
  int multiprocessors = 4;
  int shared_bytes = 0;  // the most that a block can have; 0 for that of the emulated GPU

  std::vector<Range> accessible{};  // unless empty, a global access that lies in none of these is a fault
  std::vector<Range> constant{};    // may be read before the wait for the previous kernel
  Range watched{};                  // unless empty, the global counters count only these bytes

  int largest_cluster = 8;  // in blocks; a green context of CUDA may have less
};

// A load or a store is one lane's access, or one row of a TMA box.
struct Counters {
  std::int64_t launches = 0;
  std::int64_t global_loads = 0;
  std::int64_t global_load_bytes = 0;
  std::int64_t global_to_shared_bytes = 0;  // the part of those that cp.async and TMA loaded
  std::int64_t global_stores = 0;
  std::int64_t global_store_bytes = 0;
  std::int64_t shared_load_bytes = 0;
  std::int64_t shared_store_bytes = 0;
  std::int64_t bank_conflicts = 0;  // passes over the banks beyond the fewest that the accesses' widths need
  std::uint64_t fault = 0;          // the emulator's own fault word, for weft::fault_status
};

inline Settings& settings() {
  // A call may come after the thread's objects have been destroyed, so this one only gives up its memory then.
  alignas(Settings) thread_local std::byte storage[sizeof(Settings)];
  thread_local auto* const instance = new (storage) Settings;
  struct Release {
    ~Release() {
      instance->accessible = std::vector<Range>();
      instance->constant = std::vector<Range>();
    }
  };
  thread_local const Release release;
  return *instance;
}

// Launches add to these. Assign {} to start again.
inline Counters& counters() {
  thread_local Counters instance;
  return instance;
}

}  // namespace weft::emulator
