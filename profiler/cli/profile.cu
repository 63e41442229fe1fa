#include "profiler/cli/profile.hpp"

#include <unistd.h>

#include <algorithm>
#include <cstddef>
#include <iomanip>
#include <iostream>
#include <memory>
#include <sstream>
#include <stdexcept>
#include <string>
#include <utility>

#include <weft/arch/arch.hpp>
#include <weft/device/select/config_code.hpp>
#include <weft/device/select/describe.hpp>

#include "profiler/measure/device_timers.hpp"
#include "profiler/measure/problem.hpp"
#include "profiler/measure/sweep.hpp"
#include "profiler/peers/peers.hpp"
#include "profiler/report/console.hpp"
#include "profiler/report/outputs.hpp"
#include "profiler/report/report.hpp"

namespace weft::profiler {
namespace {

class Profiler {
 public:
  Profiler(const Settings& settings, const support::Operation& operation)
      : settings_(settings), operation_(operation), watchdog_(settings.timeout_seconds, give_up) {}

  int profile_all() {
    print(title());
    std::string summaries;
    for (const Suite& suite : settings_.suites) shapes_ += suite.shapes.size();
    for (const Suite& suite : settings_.suites) summaries += profile_suite(suite);
    console_.hide_progress();
    if (settings_.suites.size() > 1 && !summaries.empty()) print("\n" + summaries);
    if (failures_ == 0) return 0;
    print(std::to_string(failures_) + " FAILED\n");
    return failure;
  }

 private:
  [[nodiscard]] std::string title() const {
    std::string text = support::device_name() + ", " + name_of(settings_.operation());
    if (const std::string details = settings_.workload.details(); !details.empty()) text += " (" + details + ")";
    if (settings_.pack_b) text += ", B packed";
    if (settings_.has_peer() && !settings_.check_only) {
      text += against_grouped_cublas()                  ? ", against cuBLAS's grouped GEMM, without graphs"
              : settings_.peer == Peer::cublaslt_blocks ? ", against autotuned cuBLASLt with the same block scales"
              : settings_.peer == Peer::cutlass         ? ", against CUTLASS"
              : settings_.peer == Peer::cudnn           ? ", against autotuned cuDNN"
                                                        : ", against autotuned cuBLASLt";
    }
    return text + "\n";
  }

  [[nodiscard]] bool against_grouped_cublas() const {
    return settings_.has_peer() && is_grouped(settings_.operation().variant);
  }

  void print(const std::string& lines) { console_.print(lines); }

  void report_failure(const Extents& shape, const std::string& cause) {
    ++failures_;
    print("FAILED " + to_string(shape) + ": " + cause + "\n");
  }

  std::string profile_suite(const Suite& suite) {
    print((suite.name.empty() ? "" : "\n" + suite.name + "\n") + table_header(settings_));
    std::vector<ShapeResult> results;
    for (const Extents& shape : suite.shapes) {
      ShapeResult& result = results.emplace_back(ShapeResult{shape, {}});
      console_.show_progress(done_++, shapes_, to_string(shape));
      std::string key;
      try {
        Problem problem(settings_, operation_, shape, stream_.get());
        const bool asks = !settings_.save_tuning.empty() || !settings_.samples.empty() || settings_.runs_instances();
        const auto report = asks ? problem.selector_report().value() : support::SelectorReport{};
        key = report.problem;
        result.measurements = measure(problem, shape, instances_among(report.candidates));
        if (!settings_.samples.empty()) outputs_.add_samples(report, result);
      } catch (const std::runtime_error& error) {
        report_failure(shape, error.what());
        // Throws, and so ends the run, after a fault that the device cannot recover from.
        support::synchronize(stream_.get());
      }
      print(table_rows(settings_, result));
      outputs_.add(suite.name, result, key);
    }
    const std::string lines = suite.name.empty() ? "" : summary(settings_, suite.name, results);
    print(lines);
    return lines;
  }

  // Those that the selector weighs for this shape, from the best predicted on. A pattern may also name any that is
  // listed.
  [[nodiscard]] std::vector<Config> instances_among(std::vector<support::Weighed> weighed) const {
    if (!settings_.runs_instances()) return {};
    std::ranges::stable_sort(weighed, {}, &support::Weighed::predicted_us);
    std::vector<Config> chosen;
    for (const support::Weighed& one : weighed) {
      const bool wanted = settings_.selects(to_string(one.config), one.config.b_staging);
      if (wanted && std::cmp_less(chosen.size(), settings_.shortlist)) chosen.push_back(one.config);
    }
    return chosen.empty() ? selected_instances(settings_, operation_) : chosen;
  }

  // The selector stands in for the instance that it chooses, so that each instance has one row.
  [[nodiscard]] std::vector<Candidate> candidates(const Problem& problem, std::vector<Config> others) {
    if (settings_.operation().variant == support::Variant::list)
      return {{"grouped_gemm", problem.through_selector(), true}};
    std::vector<Candidate> all;
    if (settings_.runs_selector()) {
      const Result<Choice> choice = problem.explain();
      if (!choice.ok()) throw std::runtime_error(choice.message());
      const Config& config = choice.value().config;
      if (settings_.explain) print(choice.value().reason + "\n");
      all.push_back({to_string(config), problem.through_selector(), true,
                     settings_.selects(to_string(config), config.b_staging), detail::code_of(config)});
      std::erase(others, config);
    }
    for (const Config& config : others)
      all.push_back({to_string(config), problem.instance(config), false, true, detail::code_of(config)});
    return all;
  }

  [[nodiscard]] std::unique_ptr<Timer> timer_for([[maybe_unused]] const Problem& problem) const {
    if constexpr (!support::emulated) {
      const auto make = against_grouped_cublas() ? make_queue_timer : make_graph_timer;
      if (!settings_.check_only) return make(stream_.get(), problem.copies_of_b());
    }
    return nullptr;
  }

  // Weft is still timed on a shape that the peer does not take.
  std::vector<Call> peer_for([[maybe_unused]] const Problem& problem, [[maybe_unused]] const Extents& shape) {
    if constexpr (has_cublaslt) {
      if (settings_.check_only || !settings_.has_peer()) return {};
      try {
        if constexpr (has_cutlass) {
          if (settings_.peer == Peer::cutlass) return cutlass_algorithms(problem.buffers(), stream_.get());
        }
        if constexpr (has_cudnn) {
          if (settings_.peer == Peer::cudnn) return cudnn_algorithms(problem.buffers(), stream_.get());
        }
        const auto algorithms = settings_.peer == Peer::cublaslt_blocks ? cublaslt_block_algorithms
                                : against_grouped_cublas()              ? cublas_grouped_algorithms
                                                                        : cublaslt_algorithms;
        return algorithms(problem.buffers(), stream_.get());
      } catch (const std::runtime_error& error) {
        report_failure(shape, std::string("the peer: ") + error.what());
      }
    }
    return {};
  }

  std::vector<Measurement> measure(Problem& problem, const Extents& shape, const std::vector<Config>& instances) {
    const std::unique_ptr<Timer> timer = timer_for(problem);
    Sweep sweep{
        .checker = problem,
        .watchdog = watchdog_,
        .timer = timer.get(),
        .method = settings_.method,
        .copies_of_b = problem.copies_of_b(),
        .candidates = candidates(problem, instances),
        .peer = peer_for(problem, shape),
        .on_failure = [&](const auto& instance, const auto& cause) { report_failure(shape, instance + ": " + cause); },
    };
    if constexpr (!support::emulated) {
      if (settings_.workload.after_kernel) {
        for (Candidate& candidate : sweep.candidates)
          candidate.call = after_small_kernel(candidate.call, stream_.get());
        for (Call& call : sweep.peer) call = after_small_kernel(call, stream_.get());
      }
    }
    std::vector<Measurement> measurements = run(sweep);
    if (measurements.empty()) explain_refusal(problem, instances.at(0));
    if (settings_.errors) print_errors(problem, sweep.peer);
    return measurements;
  }

  void print_errors(const Problem& problem, const std::vector<Call>& peer) {
    std::ostringstream line;
    line << std::setprecision(3) << "relative error: " << problem.relative_error_of(problem.through_selector());
    std::vector<double> errors(peer.size());
    std::ranges::transform(peer, errors.begin(), [&](const Call& call) { return problem.relative_error_of(call); });
    if (!errors.empty())
      line << ", and the peer's algorithms have " << std::ranges::min(errors) << " to " << std::ranges::max(errors);
    print(line.str() + "\n");
  }

  static void explain_refusal(const Problem& problem, const Config& instance) {
    try {
      problem.instance(instance)(0);
    } catch (const Unsupported& refusal) {
      throw std::runtime_error("no selected instance takes it; the first says: " + std::string(refusal.what()));
    }
  }

  const Settings& settings_;
  const support::Operation& operation_;
  Watchdog watchdog_;
  support::DeviceStream stream_;
  Console console_{std::cout, isatty(STDERR_FILENO) != 0 ? &std::cerr : nullptr};
  Outputs outputs_{settings_, detail::gpu_key(detail::device_info(detail::current_device().value()).value())};
  std::size_t shapes_ = 0;
  std::size_t done_ = 0;
  int failures_ = 0;
};

}  // namespace

std::vector<Config> selected_instances(const Settings& settings, const support::Operation& operation) {
  std::vector<Config> selected;
  for (const Config& config : operation.instances()) {
    const Options allowed{.fast_math = settings.workload.fast_math, .split_float = settings.workload.split_float};
    if (detail::missing_option(config, allowed) != nullptr) continue;
    if (settings.selects(to_string(config), config.b_staging)) selected.push_back(config);
  }
  if (selected.empty()) {
    std::string cause = "no instance passes --instance and --b-staging";
    if (settings.instance_pattern.value_or("").find_first_of("*?") != std::string::npos) {
      cause.append(". The pattern is a regular expression, not a shell's wildcard. ").append(pattern_advice);
    }
    throw std::runtime_error(cause);
  }
  return selected;
}

int profile(const Settings& settings, const support::Operation& operation) {
  return Profiler(settings, operation).profile_all();
}

}  // namespace weft::profiler
