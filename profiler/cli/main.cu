// weft-profiler: runs the subcommand that it is given, if this build and this machine can.
#include <fcntl.h>
#include <unistd.h>

#include <csignal>
#include <exception>
#include <iostream>
#include <stdexcept>
#include <string>
#include <utility>
#include <variant>

#include <weft/device/select/config_code.hpp>
#include <weft/device/select/describe.hpp>

#include "profiler/cli/chain.hpp"
#include "profiler/cli/command_line.hpp"
#include "profiler/cli/profile.hpp"
#include "profiler/measure/problem.hpp"
#include "profiler/peers/peers.hpp"
#include "profiler/report/explanation.hpp"
#include "profiler/workload/shrink.hpp"

namespace weft::profiler {
namespace {

const support::Operation& operation_for(const Settings& settings) {
  if (const support::Operation* operation = support::find_operation(settings.operation())) return *operation;
  std::string built;
  for (const support::Operation* operation : support::all_operations()) {
    built += "\n  " + name_of(operation->signature());
  }
  const std::string name = name_of(settings.operation());
  const std::string target(rule_of(settings.operation().input).target);
  const std::string needs = target.empty() ? "" : ", which needs " + target;
  throw std::runtime_error("this build leaves out " + name + needs +
                           ". Use script/run, or configure with -DWEFT_OPERATIONS=" + name + ". It holds:" + built);
}

void adapt_to_emulator(Settings& settings) {
  std::cout << "This is the CPU emulator. It checks results and measures no speed.\n";
  settings.check_only = true;
  settings.timeout_seconds = 0;
  if (settings.chain > 0 ? shrink_chains(settings.suites) : shrink_for_emulator(settings.workload, settings.suites)) {
    std::cout << "Shapes too large to emulate are cut down to those shown.\n";
  }
}

// Null if the build has all that the settings ask for. The emulator has no use for a peer, and takes any.
const char* what_is_missing(const Settings& settings) {
  if (support::emulated && !settings.samples.empty()) return "--samples needs a GPU: the emulator measures no speed.";
  if (support::emulated)
    return settings.save_tuning.empty() ? nullptr : "--save-tuning needs a GPU: the emulator measures no speed.";
  if ((settings.peer == Peer::cublaslt || settings.peer == Peer::cublaslt_blocks) && !has_cublaslt) {
    return "--vs cublaslt needs NVIDIA's GPUs, and this build is for AMD's. Leave it out to time Weft alone.";
  }
  if (settings.peer == Peer::cutlass && !has_cutlass) {
    return "--vs cutlass needs a CUDA build with -DWEFT_WITH_CUTLASS=ON, and an installed CUTLASS.";
  }
  if (settings.peer == Peer::cudnn && !has_cudnn) {
    return "--vs cudnn needs a CUDA build that found cuDNN 9: add its folder to CMAKE_PREFIX_PATH.";
  }
  return nullptr;
}

int list(const Settings& settings) {
  for (const Config& config : selected_instances(settings, operation_for(settings))) {
    std::cout << (settings.lists_code ? detail::code_of(config) : to_string(config)) << '\n';
  }
  return 0;
}

int explain(Settings settings) {
  settings.check_only = true;  // so that B is not copied
  const support::Operation& operation = operation_for(settings);
  const support::DeviceStream stream;
  for (const Suite& suite : settings.suites) {
    for (const Extents& shape : suite.shapes) {
      const auto report = Problem(settings, operation, shape, stream.get()).selector_report();
      throw_unless_ok(report.status());
      std::cout << '\n'
                << to_string(shape) << ", " << name_of(operation.signature()) << ", on " << report.value().gpu << '\n'
                << explanation(report.value());
    }
  }
  return 0;
}

int run(Settings settings) {
  if (settings.command == Command::list) return list(settings);
  if (const char* missing = what_is_missing(settings)) {
    std::cerr << "weft-profiler: " << missing << '\n';
    return usage_error;
  }
  if (!support::has_device()) {
    throw std::runtime_error(std::string(support::on_amd ? "found no AMD GPU. weft-profiler-gfx942"
                                                         : "found no CUDA GPU. weft-profiler-sm90") +
                             " checks small problems on the CPU emulator.");
  }
  if (support::emulated) adapt_to_emulator(settings);
  if (settings.command == Command::explain) return explain(settings);
  if (settings.chain == 0) return profile(settings, operation_for(settings));
  profile_chains(settings, operation_for(settings));
  return 0;
}

int run(int argc, char** argv) {
  auto parsed = parse_command_line(argc, argv, std::cout, std::cerr);
  if (const auto* exit_code = std::get_if<ExitCode>(&parsed)) return exit_code->value;
  return run(std::get<Settings>(std::move(parsed)));
}

}  // namespace
}  // namespace weft::profiler

int main(int argc, char** argv) {
  using namespace weft::profiler;
  // A file that outgrows ulimit -f is then a failed write like any other.
  std::signal(SIGXFSZ, SIG_IGN);
  try {
    // The next file to be opened would take its place.
    if (fcntl(STDOUT_FILENO, F_GETFD) < 0) throw std::runtime_error("cannot write to standard output: it is closed");
    const int exit_code = run(argc, argv);
    if (!std::cout.flush()) throw std::runtime_error("cannot write to standard output, so some of the output is lost");
    return exit_code;
  } catch (const std::exception& error) {
    std::cerr << "weft-profiler: " << error.what() << '\n';
    return failure;
  }
}
