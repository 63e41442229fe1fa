// The files that a run writes. Each is replaced atomically after every shape, so an interrupted run loses nothing.
#pragma once

#include <string>

#include <weft/device/tuning_file.hpp>

#include "profiler/report.hpp"

namespace weft::profiler {

class Outputs {
 public:
  // Writes them at once, so that a bad path shows before any work. A tuning file keeps the entries that it has.
  // Throws std::runtime_error if it is damaged or not for `gpu`.
  Outputs(const Settings& settings, const std::string& gpu);

  // `problem` is the shape's key in a tuning file.
  void add(const std::string& suite, const ShapeResult& result, const std::string& problem);

 private:
  void save() const;

  const Settings& settings_;
  std::string csv_ = csv_header();
  std::string json_rows_;
  detail::TuningFile tuning_;
};

}  // namespace weft::profiler
