// How the rows of A are shared out among experts.
#pragma once

#include <cstdint>
#include <vector>

namespace weft::profiler {

enum class Routing : std::uint8_t {
  // Shares differ by one row at most.
  even,
  // Each row draws the expert of rank r with weight 1 / r. The last eighth of the ranks get nothing.
  skewed,
};

// Where each expert's rows start, and then `rows`. The same on every machine.
std::vector<std::int32_t> route(std::int64_t rows, std::int64_t experts, Routing routing);

}  // namespace weft::profiler
