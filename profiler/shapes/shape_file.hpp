// Files that list shapes.
#pragma once

#include <filesystem>
#include <ostream>
#include <string>
#include <string_view>
#include <vector>

#include "profiler/shapes/shapes.hpp"

namespace weft::profiler {

// Reads a table with columns m, n and k. Writes a line to `notes` for what it skipped or had reason to doubt.
// Throws std::runtime_error with `source`, the line and the cause.
std::vector<Extents> parse_shapes(std::string_view text, const std::string& source, std::ostream& notes);

Suite read_suite(const std::filesystem::path& file, std::ostream& notes);

}  // namespace weft::profiler
