// The timers that only a GPU has. An emulated build declares them and never calls them.
#pragma once

#include <cstddef>
#include <memory>

#include "profiler/measure/timing.hpp"
#include "support/runtime/device.hpp"

namespace weft::profiler {

// How much must be read before what was read first has left every cache.
std::size_t bytes_that_evict_caches();

// The same call after a small kernel of the ordinary kind, which neither starts early nor lets the next one do so.
Call after_small_kernel(Call call, Stream stream);

// Captures bursts in graphs. A burst must not outlive its timer.
std::unique_ptr<Timer> make_graph_timer(Stream stream, int copies_of_b);

// For calls that a graph may not hold. The device waits while the host enqueues a burst, so only its own work is timed.
std::unique_ptr<Timer> make_queue_timer(Stream stream, int copies_of_b);

}  // namespace weft::profiler
