// The files that a run writes. Each is replaced atomically after every shape, so an interrupted run loses nothing.
#pragma once

#include <string>

#include "profiler/report/report.hpp"
#include "profiler/report/samples.hpp"

namespace weft::profiler {

class Outputs {
 public:
  // Writes nothing yet. Throws std::runtime_error for a bad path, or a tuning file that is damaged or not for `gpu`.
  Outputs(const Settings& settings, std::string gpu);

  // `problem` is the shape's key in a tuning file.
  void add(const std::string& suite, const ShapeResult& result, const std::string& problem);
  void add_samples(const support::SelectorReport& report, const ShapeResult& result);

 private:
  void save_winner(const std::string& problem, const std::string& code) const;

  const Settings& settings_;
  std::string gpu_;
  std::string csv_ = csv_header();
  std::string json_rows_;
  std::string samples_ = samples_header();
};

}  // namespace weft::profiler
