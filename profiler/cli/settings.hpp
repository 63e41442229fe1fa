// What the command line asks for.
#pragma once

#include <cstdint>
#include <filesystem>
#include <optional>
#include <string>
#include <vector>

#include <weft/core/interface/config.hpp>
#include <weft/device/select/tuned.hpp>

#include "profiler/measure/sweep.hpp"
#include "profiler/shapes/shapes.hpp"
#include "profiler/workload/workload.hpp"
#include "support/operations/signature.hpp"

namespace weft::profiler {

enum class Command : std::uint8_t { measure, list, explain };

enum class Peer : std::uint8_t { none, cublaslt, cublaslt_blocks, cutlass, cudnn };

struct Settings {
  Command command = Command::measure;
  std::vector<Suite> suites;

  Workload workload;
  bool pack_b = false;

  Staging b_staging = Staging::automatic;
  bool batch_invariant = false;
  bool constant_b = false;
  bool no_workspace = false;

  int chain = 0;  // layers
  bool sweep = false;
  std::optional<std::string> instance_pattern;
  Peer peer = Peer::none;
  bool check_only = false;
  bool explain = false;
  bool errors = false;
  Method method;
  double timeout_seconds = 20;
  int shortlist = 100'000;
  int top = 5;
  bool lists_code = false;

  std::filesystem::path csv;
  std::filesystem::path json;
  std::filesystem::path save_tuning;
  std::filesystem::path samples;
  std::optional<Tuning> tuning;

  [[nodiscard]] support::Signature operation() const {
    support::Signature signature = workload.signature;
    if (pack_b || signature.quantisation) signature.b = support::Storage::packed;
    if (workload.block_scales) signature.b = support::Storage::blocks;
    return signature;
  }

  [[nodiscard]] bool has_peer() const { return peer != Peer::none; }
  [[nodiscard]] bool runs_selector() const { return sweep || !instance_pattern; }
  [[nodiscard]] bool runs_instances() const { return sweep || instance_pattern; }

  // Whether --b-staging and --instance let an instance through.
  [[nodiscard]] bool selects(const std::string& name, Staging instance_staging) const;
};

inline constexpr const char* pattern_advice =
    "A pattern matches any part of a name, so wgmma needs no stars. Write .* for any text, . for any one character, "
    "and \\ before a bracket or another such sign to mean the sign itself";

// Throws std::invalid_argument unless `pattern` is a regular expression.
void check_pattern(const std::string& pattern);

}  // namespace weft::profiler
