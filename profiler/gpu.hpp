// What only a GPU has. The emulator's build declares these and never calls them.
#pragma once

#include <cstddef>
#include <memory>
#include <vector>

#include "profiler/problem.hpp"
#include "profiler/timing.hpp"

namespace weft::profiler {

std::size_t l2_cache_bytes();

// Captures bursts in CUDA graphs. A burst must not outlive its timer.
std::unique_ptr<Timer> make_graph_timer(Stream stream, int copies_of_b);

// The first eight algorithms that cuBLASLt's heuristic offers, with a workspace. They must not outlive the problem.
std::vector<Call> cublaslt_algorithms(const Problem& problem, Stream stream);

}  // namespace weft::profiler
