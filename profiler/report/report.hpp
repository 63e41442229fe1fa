// Measurements as text for people and as CSV for programs.
#pragma once

#include <cstdint>
#include <string>
#include <vector>

#include "profiler/cli/settings.hpp"
#include "profiler/measure/sweep.hpp"
#include "profiler/shapes/shapes.hpp"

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

// A line of C++ that declares the config.
std::string declaration_of(const std::string& code);

// One column of a measurement's row.
struct Field {
  enum class Kind : std::uint8_t { text, number, flag };

  const char* name;
  std::string value;
  Kind kind = Kind::number;
};

std::vector<Field> fields_of(const Settings& settings, const std::string& suite, const Extents& shape,
                             const Measurement& one);

std::string csv_header();
std::string csv_rows(const Settings& settings, const std::string& suite, const ShapeResult& result);

}  // namespace weft::profiler
