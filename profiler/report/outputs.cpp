#include "profiler/report/outputs.hpp"

#include <filesystem>
#include <nlohmann/json.hpp>
#include <stdexcept>
#include <utility>
#include <vector>

#include <weft/device/select/tuning_file.hpp>

#include "profiler/report/files.hpp"

namespace weft::profiler {
namespace {

detail::TuningFile earlier_tuning(const std::filesystem::path& path, const std::string& gpu) {
  if (path.empty() || !std::filesystem::exists(path)) return {gpu};
  const auto file = detail::TuningFile::read(path.string());
  if (!file.ok()) throw std::runtime_error(file.message() + ". It is left as it is");
  if (file.value().gpu != gpu) {
    throw std::runtime_error(path.string() + " is for " + file.value().gpu + ", but this GPU is " + gpu +
                             ". It is left as it is");
  }
  return file.value();
}

// An object with the columns of the CSV, and the config's code.
std::string json_of(const std::vector<Field>& fields, const std::string& code) {
  nlohmann::ordered_json row;
  for (const auto& [name, text, kind] : fields) {
    if (kind == Field::Kind::text) row[name] = text;
    if (kind == Field::Kind::flag) row[name] = text == "1";
    if (kind == Field::Kind::number) {
      const auto number = nlohmann::ordered_json::parse(text, nullptr, false);
      row[name] = number.is_number() ? number : nullptr;
    }
  }
  row["config"] = code;
  return row.dump(-1, ' ', false, nlohmann::ordered_json::error_handler_t::replace);
}

}  // namespace

Outputs::Outputs(const Settings& settings, std::string gpu) : settings_(settings), gpu_(std::move(gpu)) {
  for (const auto& file : {settings.csv, settings.json, settings.save_tuning, settings.samples}) {
    if (!file.empty()) check_writable(file);
  }
  earlier_tuning(settings.save_tuning, gpu_);
}

void Outputs::add(const std::string& suite, const ShapeResult& result, const std::string& problem) {
  csv_ += csv_rows(settings_, suite, result);
  for (const Measurement& one : result.measurements) {
    if (one.winner && !settings_.save_tuning.empty()) save_winner(problem, one.code);
    if (settings_.json.empty()) continue;
    json_rows_ +=
        (json_rows_.empty() ? "\n" : ",\n") + json_of(fields_of(settings_, suite, result.shape, one), one.code);
  }
  if (!settings_.csv.empty()) write_atomically(settings_.csv, csv_);
  if (!settings_.json.empty()) write_atomically(settings_.json, "[" + json_rows_ + "\n]\n");
}

void Outputs::add_samples(const support::SelectorReport& report, const ShapeResult& result) {
  samples_ += sample_rows(report, result.measurements);
  write_atomically(settings_.samples, samples_);
}

// Another sweep may be adding to the same file.
void Outputs::save_winner(const std::string& problem, const std::string& code) const {
  const FileLock lock(settings_.save_tuning);
  detail::TuningFile tuning = earlier_tuning(settings_.save_tuning, gpu_);
  tuning.configs[problem] = code;
  write_atomically(settings_.save_tuning, tuning.written());
}

}  // namespace weft::profiler
