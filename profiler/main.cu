// weft-profiler: checks Weft's kernels on the shapes it is given, and times them.
#include <algorithm>
#include <cstdlib>
#include <exception>
#include <iostream>
#include <memory>
#include <stdexcept>
#include <string>
#include <utility>
#include <variant>
#include <vector>

#include <weft/device/describe.hpp>

#include "profiler/contest.hpp"
#include "profiler/csv.hpp"
#include "profiler/gpu.hpp"
#include "profiler/problem.hpp"
#include "profiler/report.hpp"
#include "profiler/settings.hpp"
#include "profiler/shrink.hpp"

namespace weft::profiler {
namespace {

constexpr int failure = 1;
constexpr int hung = 3;

// Flushes, so that a run which is cut short has shown all that it found.
void print(const std::string& text) { std::cout << text << std::flush; }

const catalog::Operation& operation_for(const Settings& settings) {
  if (const catalog::Operation* operation = catalog::find_operation(settings.operation())) return *operation;
  std::string built;
  for (const catalog::Operation* operation : catalog::all_operations()) {
    built += "\n  " + name_of(operation->signature());
  }
  const std::string name = name_of(settings.operation());
  const catalog::Element input = settings.operation().input;
  const std::string needs = !is_fp8(input) ? "" : is_fnuz(input) ? ", which needs gfx942" : ", which needs sm90";
  throw std::runtime_error("this build leaves out " + name + needs +
                           ". Use script/run, or configure with -DWEFT_OPERATIONS=" + name + ". It holds:" + built);
}

void adapt_to_emulator(Settings& settings) {
  print("This is the CPU emulator. It checks results and measures no speed.\n");
  settings.check_only = true;
  settings.timeout_seconds = 0;
  if (shrink_for_emulator(settings.workload, settings.suites)) {
    print("Shapes too large to emulate are cut down to those shown.\n");
  }
}

// Leaves at once: destructors would wait for the device.
[[noreturn]] void give_up(const std::string& activity) {
  std::cerr << "weft-profiler: " << activity << " has hung, or needs a longer --timeout\n";
  std::_Exit(hung);
}

class Profiler {
 public:
  explicit Profiler(const Settings& settings)
      : settings_(settings), operation_(operation_for(settings)), watchdog_(settings.timeout_seconds, give_up) {
    if (!settings.runs_instances()) return;
    for (const Config& config : operation_.instances()) {
      if (config.fast_math && !settings.workload.fast_math) continue;
      if (settings.selects(to_string(config), config.b_staging)) instances_.push_back(config);
    }
    if (instances_.empty()) throw std::runtime_error("no instance passes --instance and --b-staging");
  }

  int profile_all() {
    save_csv();
    print(title());
    std::string summaries;
    for (const Suite& suite : settings_.suites) summaries += profile_suite(suite);
    if (settings_.suites.size() > 1 && !summaries.empty()) print("\n" + summaries);
    if (failures_ == 0) return 0;
    print(std::to_string(failures_) + " FAILED\n");
    return failure;
  }

 private:
  [[nodiscard]] std::string title() const {
    std::string text = catalog::device_name() + ", " + name_of(settings_.operation());
    if (const std::string details = settings_.workload.details(); !details.empty()) text += " (" + details + ")";
    if (settings_.pack_b) text += ", B packed";
    if (settings_.against_cublaslt && !settings_.check_only) {
      text +=
          against_grouped_cublas() ? ", against cuBLAS's grouped GEMM, without graphs" : ", against autotuned cuBLASLt";
    }
    return text + "\n";
  }

  [[nodiscard]] bool against_grouped_cublas() const {
    return settings_.against_cublaslt && is_grouped(settings_.operation().variant);
  }

  void save_csv() const {
    if (!settings_.csv.empty()) write_atomically(settings_.csv, csv_);
  }

  void report_failure(const Extents& shape, const std::string& cause) {
    ++failures_;
    print("FAILED " + to_string(shape) + ": " + cause + "\n");
  }

  std::string profile_suite(const Suite& suite) {
    print((suite.name.empty() ? "" : "\n" + suite.name + "\n") + table_header(settings_));
    std::vector<ShapeResult> results;
    for (const Extents& shape : suite.shapes) {
      ShapeResult& result = results.emplace_back(ShapeResult{shape, {}});
      try {
        result.measurements = measure(shape);
      } catch (const std::runtime_error& error) {
        report_failure(shape, error.what());
        // Throws, and so ends the run, after a fault that the device cannot recover from.
        catalog::synchronize(stream_.get());
      }
      print(table_rows(settings_, result));
      csv_ += csv_rows(settings_, suite.name, result);
      save_csv();
    }
    const std::string lines = suite.name.empty() ? "" : summary(settings_, suite.name, results);
    print(lines);
    return lines;
  }

  // The front door stands in for the instance that it chooses, so that each instance has one row.
  [[nodiscard]] std::vector<Candidate> candidates(const Problem& problem) const {
    if (settings_.operation().variant == catalog::Variant::list) return {{"grouped_gemm", problem.front_door(), true}};
    std::vector<Candidate> all;
    std::vector<Config> others = instances_;
    if (settings_.runs_front_door()) {
      const Result<Choice> choice = problem.explain();
      if (!choice.ok()) throw std::runtime_error(choice.message());
      const Config& config = choice.value().config;
      if (settings_.explain) print(choice.value().reason + "\n");
      all.push_back(
          {to_string(config), problem.front_door(), true, settings_.selects(to_string(config), config.b_staging)});
      std::erase(others, config);
    }
    for (const Config& config : others) all.push_back({to_string(config), problem.instance(config)});
    return all;
  }

  [[nodiscard]] std::size_t rotation_bytes() const {
    if constexpr (!catalog::emulated) {
      if (!settings_.check_only) return bytes_that_evict_caches();
    }
    return 0;
  }

  [[nodiscard]] std::unique_ptr<Timer> timer_for([[maybe_unused]] const Problem& problem) const {
    if constexpr (!catalog::emulated) {
      const auto make = against_grouped_cublas() ? make_queue_timer : make_graph_timer;
      if (!settings_.check_only) return make(stream_.get(), problem.copies_of_b());
    }
    return nullptr;
  }

  // Weft is still timed on a shape that the peer does not take.
  std::vector<Call> peer_for([[maybe_unused]] const Problem& problem, [[maybe_unused]] const Extents& shape) {
    if constexpr (has_cublaslt) {
      if (settings_.check_only || !settings_.against_cublaslt) return {};
      try {
        const auto algorithms = against_grouped_cublas() ? cublas_grouped_algorithms : cublaslt_algorithms;
        return algorithms(problem.buffers(), stream_.get());
      } catch (const std::runtime_error& error) {
        report_failure(shape, std::string("the peer: ") + error.what());
      }
    }
    return {};
  }

  std::vector<Measurement> measure(const Extents& shape) {
    Problem problem(settings_, operation_, shape, rotation_bytes(), stream_.get());
    const std::unique_ptr<Timer> timer = timer_for(problem);
    std::vector<Measurement> measurements = run({
        .checker = problem,
        .watchdog = watchdog_,
        .timer = timer.get(),
        .method = settings_.method,
        .copies_of_b = problem.copies_of_b(),
        .candidates = candidates(problem),
        .peer = peer_for(problem, shape),
        .on_failure = [&](const auto& instance, const auto& cause) { report_failure(shape, instance + ": " + cause); },
    });
    if (measurements.empty()) explain_refusal(problem);
    return measurements;
  }

  void explain_refusal(const Problem& problem) const {
    try {
      problem.instance(instances_.front())(0);
    } catch (const Unsupported& refusal) {
      throw std::runtime_error("no selected instance takes it; the first says: " + std::string(refusal.what()));
    }
  }

  const Settings& settings_;
  const catalog::Operation& operation_;
  Watchdog watchdog_;
  catalog::DeviceStream stream_;
  std::vector<Config> instances_;
  std::string csv_ = csv_header();
  int failures_ = 0;
};

int profile(Settings settings) {
  // The emulator times nothing, so it has no use for a peer and takes any command line.
  if (settings.against_cublaslt && !has_cublaslt && !catalog::emulated) {
    std::cerr << "weft-profiler: --vs cublaslt needs NVIDIA's GPUs, and this build is for AMD's. Leave it out to time "
                 "Weft alone.\n";
    return usage_error;
  }
  if (!catalog::has_device()) {
    throw std::runtime_error(std::string(catalog::on_amd ? "found no AMD GPU. weft-profiler-gfx942"
                                                         : "found no CUDA GPU. weft-profiler-sm90") +
                             " checks small problems on the CPU emulator.");
  }
  if (catalog::emulated) adapt_to_emulator(settings);
  return Profiler(settings).profile_all();
}

}  // namespace
}  // namespace weft::profiler

int main(int argc, char** argv) {
  using namespace weft::profiler;
  try {
    auto parsed = parse_command_line(argc, argv, std::cout, std::cerr);
    if (const auto* exit_code = std::get_if<ExitCode>(&parsed)) return exit_code->value;
    return profile(std::get<Settings>(std::move(parsed)));
  } catch (const std::exception& error) {
    std::cerr << "weft-profiler: " << error.what() << '\n';
    return failure;
  }
}
