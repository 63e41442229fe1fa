#include "profiler/settings.hpp"

#include <CLI/CLI.hpp>
#include <exception>
#include <map>
#include <regex>
#include <stdexcept>
#include <system_error>

namespace weft::profiler {
namespace {

using catalog::Element;
using catalog::Storage;

// The arguments that need more work before they are settings.
struct Arguments {
  Extents shape;
  std::vector<std::string> shape_files;
  std::optional<Element> output;
};

template <class Value, class Target>
void add_choice(CLI::App& app, const std::string& flag, Target& target, const std::map<std::string, Value>& choices,
                const std::string& help) {
  const auto assign = [&target, choices](const std::string& name) { target = choices.at(name); };
  app.add_option_function<std::string>(flag, assign, help)->transform(CLI::IsMember(choices, CLI::ignore_case));
}

// CLI11's own conversion would read 0100 as octal.
CLI::Option* add_extent(CLI::App& app, const std::string& flag, std::int64_t& target, const std::string& help) {
  const auto assign = [&target, flag](const std::string& text) {
    try {
      target = parse_extent(text);
    } catch (const std::invalid_argument& error) {
      throw std::invalid_argument(flag + " " + error.what());
    }
  };
  return app.add_option_function<std::string>(flag, assign, help)->type_name("INT");
}

void add_problem_options(CLI::App& app, Settings& settings, Arguments& arguments) {
  app.option_defaults()->group("Problem");
  auto* m = add_extent(app, "--m", arguments.shape.m, "Rows of A and C");
  auto* n = add_extent(app, "--n", arguments.shape.n, "Columns of B and C");
  auto* k = add_extent(app, "--k", arguments.shape.k, "Columns of A and rows of B");
  m->needs(n, k);
  n->needs(m);
  k->needs(m);
  app.add_option("--shapes", arguments.shape_files, "A table with columns m, n and k; may be repeated")
      ->type_name("FILE")
      ->excludes(m);

  add_choice<Element>(app, "--type", settings.matrices.input, {{"bf16", Element::bf16}, {"f16", Element::f16}},
                      "Elements of A and B (bf16)");
  add_choice<Element>(app, "--out-type", arguments.output,
                      {{"bf16", Element::bf16}, {"f16", Element::f16}, {"float", Element::f32}},
                      "Elements of C: the same as --type, or float");
  const std::map<std::string, Storage> layouts{{"row", Storage::row}, {"col", Storage::col}};
  add_choice(app, "--layout-a", settings.matrices.a, layouts, "Layout of A (row)");
  add_choice(app, "--layout-b", settings.matrices.b, layouts, "Layout of B (col, as a linear layer's weight is)");
  add_choice(app, "--layout-c", settings.matrices.c, layouts, "Layout of C (row)");
}

void add_call_options(CLI::App& app, Settings& settings) {
  app.option_defaults()->group("Call");
  add_choice<Staging>(app, "--b-staging", settings.b_staging,
                      {{"automatic", Staging::automatic}, {"shared", Staging::shared}, {"direct", Staging::direct}},
                      "How B reaches the matrix unit (automatic)");
  app.add_flag("--pack-b", settings.pack_b, "Pack B first; packing is not timed");
  app.add_flag("--batch-invariant", settings.batch_invariant, "Set Options::batch_invariant");
  app.add_flag("--constant-b", settings.constant_b, "Set Options::constant_b");
  app.add_flag("--no-workspace", settings.no_workspace, "Give Weft no workspace; the peer keeps its own");
  app.add_flag("--sweep", settings.sweep, "Time every instance, and the front door beside the best");
  const auto set_pattern = [&settings](const std::string& pattern) { settings.instance_pattern = pattern; };
  app.add_option_function<std::string>("--instance", set_pattern,
                                       "Only instances whose name matches; without --sweep, no front door")
      ->type_name("REGEX");
}

void add_measuring_options(CLI::App& app, Settings& settings) {
  app.option_defaults()->group("Measuring");
  add_choice<bool>(app, "--vs", settings.against_cublaslt, {{"cublaslt", true}}, "Time a peer in the same run");
  const auto add_count = [&](const std::string& flag, int& target, const std::string& help) {
    app.add_option(flag, target, help)->check(CLI::Range(1, 100'000))->capture_default_str();
  };
  add_count("--rounds", settings.method.rounds, "Paired rounds behind each reported figure");
  add_count("--sweep-rounds", settings.method.screening_rounds, "Short bursts that screen each instance");
  add_count("--finalists", settings.method.finalists, "How many of the screened instances are timed again");
  auto* host_cost = app.add_flag("--host-cost", settings.method.host_cost, "Also time the host's share of a call");
  app.add_flag("--check-only", settings.check_only, "Launch once, check, and time nothing")->excludes(host_cost);
  app.add_flag("--explain", settings.explain, "Print why the front door chose its instance");
  app.add_option("--timeout", settings.timeout_seconds, "Seconds after which a launch counts as hung; 0 for never")
      ->check(CLI::Range(0.0, 1e6))
      ->capture_default_str();
  app.add_option_function<std::string>(
         "--csv", [&settings](const std::string& file) { settings.csv = file; }, "Write every measurement here")
      ->type_name("FILE");
}

void complete(Settings& settings, const Arguments& arguments) {
  settings.matrices.output = arguments.output.value_or(settings.matrices.input);
  if (settings.matrices.output != settings.matrices.input && settings.matrices.output != Element::f32) {
    throw std::invalid_argument("--out-type must be float or the same as --type");
  }
  if (settings.instance_pattern) {
    try {
      static_cast<void>(std::regex(*settings.instance_pattern));
    } catch (const std::regex_error& error) {
      throw std::invalid_argument("--instance is not a regular expression: " + std::string(error.what()));
    }
  }
  if (arguments.shape.m > 0) settings.suites.push_back({"", {arguments.shape}});
  for (const std::string& file : arguments.shape_files) {
    settings.suites.push_back(read_suite(file));
    if (std::error_code absent; std::filesystem::equivalent(file, settings.csv, absent)) {
      throw std::invalid_argument("--csv would overwrite the shapes in " + file);
    }
  }
  if (settings.suites.empty()) throw std::invalid_argument("give --m, --n and --k, or --shapes FILE");
}

}  // namespace

bool Settings::selects(const std::string& name, Staging instance_staging) const {
  if (b_staging != Staging::automatic && instance_staging != b_staging) return false;
  // A name that the profiler printed selects its instance, whatever characters it holds.
  return !instance_pattern || name == *instance_pattern || std::regex_search(name, std::regex(*instance_pattern));
}

std::variant<Settings, ExitCode> parse_command_line(int argc, const char* const* argv, std::ostream& out,
                                                    std::ostream& err) {
  Settings settings;
  Arguments arguments;
  CLI::App app("Checks and times Weft's kernels.", "weft-profiler");
  app.require_subcommand(1);
  CLI::App& gemm = *app.add_subcommand("gemm", "C = A * B");
  add_problem_options(gemm, settings, arguments);
  add_call_options(gemm, settings);
  add_measuring_options(gemm, settings);
  try {
    app.parse(argc, argv);
    complete(settings, arguments);
  } catch (const CLI::ParseError& error) {
    return ExitCode{app.exit(error, out, err) == 0 ? 0 : usage_error};
  } catch (const std::exception& error) {
    err << "weft-profiler: " << error.what() << '\n';
    return ExitCode{usage_error};
  }
  return settings;
}

}  // namespace weft::profiler
