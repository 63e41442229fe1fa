// Finds numbers such as 14,336 that the commas of a shape file may have split in two.
#pragma once

#include <map>
#include <string>

#include "profiler/shapes/shape_table.hpp"

namespace weft::profiler {

struct Doubt {
  // Names the value and the fix.
  std::string cause;
  // The rest of the table speaks for reading the row as it stands.
  bool tolerable = false;
};

// By line.
std::map<int, Doubt> find_split_numbers(const ShapeTable& table);

}  // namespace weft::profiler
