// What only a GPU has. A build that lacks one of these declares it and never calls it.
#pragma once

#include <cstddef>
#include <memory>
#include <vector>

#include "profiler/buffers.hpp"
#include "profiler/timing.hpp"

namespace weft::profiler {

// How much must be read before what was read first has left every cache.
std::size_t bytes_that_evict_caches();

// Captures bursts in graphs. A burst must not outlive its timer.
std::unique_ptr<Timer> make_graph_timer(Stream stream, int copies_of_b);

// For calls that a graph may not hold. The device waits while the host enqueues a burst, so only its own work is timed.
std::unique_ptr<Timer> make_queue_timer(Stream stream, int copies_of_b);

inline constexpr bool has_cublaslt = !catalog::emulated && !catalog::on_amd;

// The first eight algorithms that cuBLASLt's heuristic offers, with a workspace. They must not outlive the buffers.
std::vector<Call> cublaslt_algorithms(const Buffers& buffers, Stream stream);

#ifdef WEFT_WITH_CUTLASS
inline constexpr bool has_cutlass = true;
#else
inline constexpr bool has_cutlass = false;
#endif

// A cooperative and a ping-pong kernel, each in three orders of tiles.
std::vector<Call> cutlass_algorithms(const Buffers& buffers, Stream stream);

// cublasGemmGroupedBatchedEx with a group for each expert, and with one for each number of rows.
// It takes sizes from host memory, which a graph would read again at every replay, so time it with the queue timer.
std::vector<Call> cublas_grouped_algorithms(const Buffers& buffers, Stream stream);

}  // namespace weft::profiler
