// The lists and ranges that --m, --n and --k take.
#pragma once

#include <cstdint>
#include <string>
#include <string_view>
#include <vector>

#include "profiler/shapes/shapes.hpp"

namespace weft::profiler {

// Items are separated by commas. Each is a number, first:last, first:last:step, or first:last:xfactor.
// Throws std::invalid_argument, with the cause.
std::vector<std::int64_t> parse_extents(std::string_view text);

// Says how `text` is read, if one of its commas could be a thousands separator. Otherwise it is empty.
std::string note_on_commas(std::string_view text);

// Every combination, with M changing fastest. Throws std::invalid_argument beyond most_shapes.
std::vector<Extents> all_shapes(const std::vector<std::int64_t>& ms, const std::vector<std::int64_t>& ns,
                                const std::vector<std::int64_t>& ks);

}  // namespace weft::profiler
