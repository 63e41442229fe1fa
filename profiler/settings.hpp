// What the command line asks for.
#pragma once

#include <filesystem>
#include <optional>
#include <ostream>
#include <string>
#include <variant>
#include <vector>

#include <weft/core/config.hpp>

#include "instances/signature.hpp"
#include "profiler/contest.hpp"
#include "profiler/shapes.hpp"
#include "profiler/workload.hpp"

namespace weft::profiler {

struct Settings {
  std::vector<Suite> suites;

  Workload workload;
  bool pack_b = false;

  Staging b_staging = Staging::automatic;
  bool batch_invariant = false;
  bool constant_b = false;
  bool no_workspace = false;

  bool sweep = false;
  std::optional<std::string> instance_pattern;
  bool against_cublaslt = false;
  bool check_only = false;
  bool explain = false;
  Method method;
  double timeout_seconds = 20;
  std::filesystem::path csv;

  [[nodiscard]] catalog::Signature operation() const {
    catalog::Signature signature = workload.signature;
    if (pack_b || signature.quantisation) signature.b = catalog::Storage::packed;
    return signature;
  }

  [[nodiscard]] bool runs_front_door() const { return sweep || !instance_pattern; }
  [[nodiscard]] bool runs_instances() const { return sweep || instance_pattern; }

  // Whether --b-staging and --instance let an instance through.
  [[nodiscard]] bool selects(const std::string& name, Staging instance_staging) const;
};

inline constexpr int usage_error = 2;

struct ExitCode {
  int value = 0;
};

// Gives an exit code when it has printed help or a usage error instead.
std::variant<Settings, ExitCode> parse_command_line(int argc, const char* const* argv, std::ostream& out,
                                                    std::ostream& err);

}  // namespace weft::profiler
