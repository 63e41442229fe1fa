// What only a GPU has. A build that lacks one of these declares it and never calls it.
#pragma once

#include <cstddef>
#include <memory>
#include <vector>

#include "profiler/problem.hpp"
#include "profiler/timing.hpp"

namespace weft::profiler {

// How much must be read before what was read first has left every cache.
std::size_t bytes_that_evict_caches();

// Captures bursts in graphs. A burst must not outlive its timer.
std::unique_ptr<Timer> make_graph_timer(Stream stream, int copies_of_b);

inline constexpr bool has_cublaslt = !catalog::emulated && !catalog::on_amd;

// The first eight algorithms that cuBLASLt's heuristic offers, with a workspace. They must not outlive the problem.
std::vector<Call> cublaslt_algorithms(const Problem& problem, Stream stream);

}  // namespace weft::profiler
