// Measurements as text for people and as CSV for programs.
#pragma once

#include <string>
#include <vector>

#include "profiler/contest.hpp"
#include "profiler/settings.hpp"
#include "profiler/shapes.hpp"

namespace weft::profiler {

struct ShapeResult {
  Extents shape;
  std::vector<Measurement> measurements;
};

// Every function gives whole lines, or nothing.
std::string table_header(const Settings& settings);
std::string table_rows(const Settings& settings, const ShapeResult& result);

// Geometric means and worst shapes.
std::string summary(const Settings& settings, const std::string& suite, const std::vector<ShapeResult>& results);

std::string csv_header();
std::string csv_rows(const Settings& settings, const std::string& suite, const ShapeResult& result);

}  // namespace weft::profiler
