// The rows of a shape file that one header describes.
#pragma once

#include <array>
#include <cstddef>
#include <string>
#include <string_view>
#include <vector>

#include "profiler/shapes/delimited.hpp"

namespace weft::profiler {

inline constexpr std::string_view extent_names = "mnk";

struct ShapeTable {
  char delimiter = ',';
  // In lower case.
  std::vector<std::string> names{"m", "n", "k"};
  // Those of m, n and k.
  std::array<std::size_t, 3> columns{0, 1, 2};
  std::vector<const CsvRow*> rows;
};

}  // namespace weft::profiler
