// The emulator would take hours over a model's shapes.
#pragma once

#include <vector>

#include "profiler/shapes/shapes.hpp"
#include "profiler/workload/workload.hpp"

namespace weft::profiler {

// Cuts large shapes down, and drops the repeats that this makes.
std::vector<Extents> shrink_for_emulator(const std::vector<Extents>& shapes);

// Also cuts a convolution and the number of batches or experts. Tells whether anything was too large.
bool shrink_for_emulator(Workload& workload, std::vector<Suite>& suites);

// The same for chains, which keep all their shapes.
bool shrink_chains(std::vector<Suite>& suites);

}  // namespace weft::profiler
