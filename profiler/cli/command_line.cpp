#include "profiler/cli/command_line.hpp"

#include <CLI/CLI.hpp>
#include <algorithm>
#include <exception>
#include <map>
#include <stdexcept>
#include <string_view>
#include <weft/tuning.hpp>

#include "profiler/cli/combinations.hpp"
#include "profiler/cli/convolution_text.hpp"
#include "profiler/cli/operation_rules.hpp"
#include "profiler/cli/ranges.hpp"
#include "profiler/report/files.hpp"
#include "profiler/shapes/numbers.hpp"
#include "profiler/shapes/shape_file.hpp"

namespace weft::profiler {
namespace {

using support::Element;
using support::Storage;
using support::Variant;

// The arguments that need more work before they are settings.
struct Arguments {
  std::vector<std::int64_t> ms;
  std::vector<std::int64_t> ns;
  std::vector<std::int64_t> ks;
  std::string tuning_file;
  std::vector<std::string> shape_files;
  std::optional<Element> output;
  bool list = false;
  ConvolutionText convolution;
  std::int64_t filters = 0;
  std::optional<Quantisation> codes;
  std::optional<int> group_size;
  bool zero_points = false;
  std::string notes;
};

template <class Value, class Target>
CLI::Option* add_choice(CLI::App& app, const std::string& flag, Target& target,
                        const std::map<std::string, Value>& choices, const std::string& help) {
  const auto assign = [&target, choices](const std::string& name) { target = choices.at(name); };
  return app.add_option_function<std::string>(flag, assign, help)->transform(CLI::IsMember(choices, CLI::ignore_case));
}

// In place of CLI11's own conversions, which read 0100 as octal.
template <class Value, class Parse>
CLI::Option* add_parsed(CLI::App& app, const std::string& flag, Value& target, const Parse& parse,
                        const std::string& help) {
  const auto assign = [&target, flag, parse](const std::string& text) {
    try {
      target = parse(text);
    } catch (const std::invalid_argument& error) {
      throw std::invalid_argument(flag + " " + error.what());
    }
  };
  return app.add_option_function<std::string>(flag, assign, help);
}

CLI::Option* add_extent(CLI::App& app, const std::string& flag, std::int64_t& target, const std::string& help) {
  return add_parsed(app, flag, target, parse_extent, help)->type_name("INT");
}

CLI::Option* add_extents(CLI::App& app, const std::string& flag, std::vector<std::int64_t>& target, std::string& notes,
                         const std::string& help) {
  const auto parse = [flag, &notes](std::string_view text) {
    const std::string note = note_on_commas(text);
    if (!note.empty()) notes += "weft-profiler: note: " + flag + " " + note + "\n";
    return parse_extents(text);
  };
  return add_parsed(app, flag, target, parse, help)->type_name("LIST");
}

// CLI11 takes the next word as an option's value, even if that is another option.
std::string unless_an_option(const std::string& value) {
  return value.starts_with("--") || value == "-h" ? "needs a value, but the option " + value + " follows it" : "";
}

std::string unless_no_file(const std::string& value) {
  if (value.empty()) return "needs a file, but its name is empty";
  if (!value.starts_with('-')) return "";
  return "needs a file, but " + value + " follows it. For a file of that name, write ./" + value;
}

CLI::Option* as_file(CLI::Option* option) { return option->type_name("FILE")->check(unless_no_file); }

CLI::Option* add_path(CLI::App& app, const std::string& flag, std::filesystem::path& target, const std::string& help) {
  const auto assign = [&target](const std::string& file) { target = file; };
  return as_file(app.add_option_function<std::string>(flag, assign, help));
}

void add_problem_options(CLI::App& app, Settings& settings, Arguments& arguments) {
  app.option_defaults()->group("Problem");
  std::string& notes = arguments.notes;
  auto* m = add_extents(app, "--m", arguments.ms, notes, "Rows of A and C: 16, or 1,8,16, or 64:512:64, or 1:4096:x2");
  auto* n = add_extents(app, "--n", arguments.ns, notes, "Columns of B and C, likewise");
  auto* k = add_extents(app, "--k", arguments.ks, notes, "Columns of A and rows of B, likewise");
  m->needs(n, k);
  n->needs(m);
  k->needs(m);
  as_file(app.add_option("--shapes", arguments.shape_files, "A table with columns m, n and k; may be repeated"))
      ->excludes(m);

  support::Signature& signature = settings.workload.signature;
  add_choice(app, "--type", signature.input, input_types(), "Elements of A and B (bf16)");
  add_choice(app, "--out-type", arguments.output, output_types(),
             "Elements of C (the same; bf16 for 8 bits, but int32 for int8 without an epilogue)");
  const std::map<std::string, Storage> layouts{{"row", Storage::row}, {"col", Storage::col}};
  add_choice(app, "--layout-a", signature.a, layouts, "Layout of A (row)");
  add_choice(app, "--layout-b", signature.b, layouts, "Layout of B (col, as a linear layer's weight is)");
  add_choice(app, "--layout-c", signature.c, layouts, "Layout of C (row)");
}

void add_quantisation_options(CLI::App& app, Workload& workload, Arguments& arguments) {
  const std::map<std::string, Quantisation> formats{{"int4", {Codes::int4}},
                                                    {"int8", {Codes::int8}},
                                                    {"e4m3", {Codes::e4m3}},
                                                    {"mxfp4", support::mxfp4_codes},
                                                    {"nvfp4", support::nvfp4_codes}};
  auto* codes = add_choice(app, "--b-type", arguments.codes, formats,
                           "Quantise B to these codes and pack it; the peer's operands have 16 bits");
  add_choice<int>(app, "--group-size", arguments.group_size, group_sizes(),
                  "Codes along K that share a scale, or 0 for a whole column (128)")
      ->needs(codes);
  app.add_flag("--zero-points", arguments.zero_points, "Give each group a zero point")->needs(codes);
  app.add_flag("--block-scales", workload.block_scales, "Give fp8 a scale for each 1 x 128 of A and 128 x 128 of B")
      ->excludes(codes);
}

CLI::Option* add_convolution_options(CLI::App& app, Arguments& arguments) {
  ConvolutionText& text = arguments.convolution;
  auto* conv = app.add_option("--conv", text.input, "A 2-D convolution of these images, in place of a shape");
  conv->type_name("NxHxWxC")->excludes("--m", "--shapes");
  conv->needs(add_extent(app, "--filters", arguments.filters, "Channels of the convolution's output")->needs(conv));
  const auto add_pair = [&](const std::string& flag, std::string& target, const std::string& help) {
    app.add_option(flag, target, help)->type_name("H[xW]")->capture_default_str()->needs(conv);
  };
  add_pair("--window", text.window, "The size of a filter");
  add_pair("--padding", text.padding, "Zeros on each side of an image");
  add_pair("--stride", text.stride, "The step from one window to the next");
  add_pair("--dilation", text.dilation, "The step within a window");
  return conv;
}

void add_variant_options(CLI::App& app, Workload& workload, Arguments& arguments) {
  app.option_defaults()->group("Variants, one at a time");
  Variant& variant = workload.signature.variant;
  const auto selects = [&variant](Variant chosen) {
    return [&variant, chosen](const std::string& /*value*/) { variant = chosen; };
  };
  auto* epilogue = add_choice<Variant>(app, "--epilogue", variant, epilogues(),
                                       "Fused into the GEMM; under swiglu, C has N / 2 columns");
  auto* batch = add_extent(app, "--batch", workload.count, "This many products of each shape");
  auto* experts = add_extent(app, "--experts", workload.count, "This many Bs, which share out the M rows");
  add_choice<Routing>(app, "--routing", workload.routing, {{"even", Routing::even}, {"skewed", Routing::skewed}},
                      "How the experts share them (even)")
      ->needs(experts);
  app.add_flag("--list", arguments.list, "Run the experts as a list of products, with grouped_gemm")->needs(experts);
  auto* conv = add_convolution_options(app, arguments);

  epilogue->excludes(batch, experts, conv);
  batch->each(selects(Variant::batched))->excludes(experts, conv);
  experts->each(selects(Variant::experts))->excludes(conv);
  conv->each(selects(Variant::conv));
  for (const support::VariantRule& rule : support::variant_rules) {
    if (has_word(rule.excludes, "quantised"))
      app.get_option(std::string(rule.option))->excludes("--b-type", "--block-scales");
  }
}

void add_call_options(CLI::App& app, Settings& settings, Arguments& arguments) {
  app.option_defaults()->group("Call");
  add_choice<Staging>(app, "--b-staging", settings.b_staging,
                      {{"automatic", Staging::automatic}, {"shared", Staging::shared}, {"direct", Staging::direct}},
                      "How B reaches the matrix unit (automatic)");
  app.add_flag("--pack-b", settings.pack_b, "Pack B first; packing is not timed");
  app.add_flag("--split-float", settings.workload.split_float, "Allow float on the tensor cores, split into parts");
  app.add_flag("--fast-math", settings.workload.fast_math,
               "Allow tf32 for float, and fast accumulation and rounded weights for fp8");
  app.add_flag("--batch-invariant", settings.batch_invariant, "Set Options::batch_invariant");
  app.add_flag("--constant-b", settings.constant_b, "Set Options::constant_b");
  app.add_flag("--no-workspace", settings.no_workspace, "Give Weft no workspace; the peer keeps its own");
  as_file(app.add_option("--tuning", arguments.tuning_file, "Give the selector this tuning file"));
}

void add_filter(CLI::App& app, Settings& settings, const std::string& names, const std::string& help) {
  const auto set_pattern = [&settings](const std::string& pattern) { settings.instance_pattern = pattern; };
  app.add_option_function<std::string>(names, set_pattern, help)->type_name("REGEX");
}

void add_measuring_options(CLI::App& app, Settings& settings) {
  app.option_defaults()->group("Measuring");
  app.add_flag("--sweep", settings.sweep, "Time every instance, and the selector's choice beside the best");
  add_filter(app, settings, "--instance",
             "Only instances whose name matches; without --sweep, not the selector's choice");
  add_choice<Peer>(app, "--vs", settings.peer,
                   {{"cublaslt", Peer::cublaslt},
                    {"cublaslt-blocks", Peer::cublaslt_blocks},
                    {"cutlass", Peer::cutlass},
                    {"cudnn", Peer::cudnn}},
                   "Time a peer in the same run");
  const auto add_count = [&](const std::string& flag, int& target, const std::string& help) {
    const auto parse = [](std::string_view text) { return static_cast<int>(parse_whole(text, 1, 100'000)); };
    add_parsed(app, flag, target, parse, help)->type_name("INT")->default_str(std::to_string(target));
  };
  add_count("--rounds", settings.method.rounds, "Paired rounds behind each reported figure");
  add_count("--sweep-rounds", settings.method.screening_rounds, "Short bursts that screen each instance");
  add_count("--shortlist", settings.shortlist, "How many instances a sweep screens, from the best predicted on");
  add_count("--finalists", settings.method.finalists, "How many of the screened instances are timed again");
  add_count("--top", settings.top, "How many of a sweep's instances are shown");
  add_count("--chain", settings.chain, "Run each file's shapes for so many layers, each on the last one's result");
  auto* host_cost = app.add_flag("--host-cost", settings.method.host_cost, "Also time the host's share of a call");
  app.add_flag("--errors", settings.errors,
               "Print the error of the selector's choice, and the peer's, against float64");
  app.add_flag("--check-only", settings.check_only, "Launch once, check, and time nothing")->excludes(host_cost);
  app.add_flag("--after-kernel", settings.workload.after_kernel,
               "Put a small ordinary kernel before each call, the peer's too")
      ->excludes(host_cost);
  app.add_flag("--explain", settings.explain, "Print why the selector chose its instance");
  add_parsed(app, "--timeout", settings.timeout_seconds, parse_seconds,
             "Seconds after which a launch counts as hung; 0 for never")
      ->type_name("FLOAT")
      ->default_str(std::to_string(static_cast<int>(settings.timeout_seconds)));

  app.option_defaults()->group("Files, each replaced atomically after every shape");
  add_path(app, "--csv", settings.csv, "Every measurement");
  add_path(app, "--json", settings.json, "The same, with each instance's config");
  add_path(app, "--save-tuning", settings.save_tuning, "Adds a sweep's winners to this tuning file");
  add_path(app, "--samples", settings.samples, "A sweep's times and what the selector knows, for script/fit");
}

CLI::App& add_command(CLI::App& app, const std::string& name, const std::string& help, Command command,
                      Settings& settings, Arguments& arguments) {
  CLI::App& added = *app.add_subcommand(name, help);
  added.callback([&settings, command] { settings.command = command; });
  add_problem_options(added, settings, arguments);
  add_quantisation_options(added, settings.workload, arguments);
  add_variant_options(added, settings.workload, arguments);
  add_call_options(added, settings, arguments);
  if (command == Command::measure) add_measuring_options(added, settings);
  return added;
}

// An operation's subcommand is gemm with one flag required. It has none of the flags that go against that one.
void require(CLI::App& command, const std::string& flag) {
  const auto excluded = command.get_option(flag)->required()->get_excludes();
  const auto is_excluded = [&](CLI::Option* option) { return excluded.contains(option); };
  std::vector<CLI::Option*> others = command.get_options();
  std::erase_if(others, [&](CLI::Option* option) {
    return !is_excluded(option) && std::ranges::none_of(option->get_needs(), is_excluded);
  });
  for (CLI::Option* option : others) command.remove_option(option);
}

void add_commands(CLI::App& app, Settings& settings, Arguments& arguments) {
  const auto add = [&](const char* name, const char* help, Command command = Command::measure) -> CLI::App& {
    return add_command(app, name, help, command, settings, arguments);
  };
  add("gemm", "Checks and times C = A * B. It takes the flags of the next five too");
  require(add("fused", "The same with an epilogue"), "--epilogue");
  require(add("quantised", "The same with a B of 4 or 8 bits"), "--b-type");
  require(add("batched", "A batch of products"), "--batch");
  require(add("experts", "A mixture of experts"), "--experts");
  require(add("conv", "A 2-D convolution"), "--conv");
  CLI::App& list = add("list", "Names an operation's instances; needs no GPU", Command::list);
  add_filter(list, settings, "filter,--instance", "Only those whose name matches");
  list.add_flag("--code", settings.lists_code, "Print each as a weft::Config");
  add("explain", "Tells which instance the selector picks for a problem, its shared memory, and why no other",
      Command::explain);
  for (CLI::App* command : app.get_subcommands({})) {
    for (CLI::Option* option : command->get_options()) option->check(unless_an_option);
  }
}

void read_inputs(Settings& settings, const Arguments& arguments, std::ostream& notes) {
  const auto protect = [&](const std::string& input, const std::string& what) {
    if (same_file(input, settings.csv)) throw std::invalid_argument("--csv would overwrite " + what + " in " + input);
    if (same_file(input, settings.samples)) {
      throw std::invalid_argument("--samples would overwrite " + what + " in " + input);
    }
    if (same_file(input, settings.json)) throw std::invalid_argument("--json would overwrite " + what + " in " + input);
  };
  if (!arguments.ms.empty()) settings.suites.push_back({"", all_shapes(arguments.ms, arguments.ns, arguments.ks)});
  std::size_t count = 0;
  for (const std::string& file : arguments.shape_files) {
    protect(file, "the shapes");
    if (same_file(file, settings.save_tuning)) {
      throw std::invalid_argument("--save-tuning would overwrite the shapes in " + file);
    }
    count += settings.suites.emplace_back(read_suite(file, notes)).shapes.size();
    if (count > most_shapes) throw std::invalid_argument(file + " is one file too many: " + too_many_shapes());
  }
  if (settings.suites.empty() && settings.command != Command::list)
    throw std::invalid_argument("give --m, --n and --k, or --shapes FILE");

  if (arguments.tuning_file.empty()) return;
  protect(arguments.tuning_file, "the tuning");
  const Result<Tuning> tuning = load_tuning(arguments.tuning_file);
  if (!tuning.ok()) throw std::invalid_argument(tuning.message());
  settings.tuning = tuning.value();
}

void complete(Settings& settings, const Arguments& arguments, std::ostream& notes) {
  notes << arguments.notes;
  settings.method.steadies_screening = !settings.samples.empty();
  Workload& workload = settings.workload;
  workload.signature.output = arguments.output.value_or(default_output(workload.signature));
  if (arguments.codes) {
    if (arguments.codes->codes == Codes::e2m1 && (arguments.group_size || arguments.zero_points)) {
      throw std::invalid_argument("mxfp4 and nvfp4 have groups of their own size, and no zero points");
    }
    workload.signature.quantisation = {
        arguments.codes->codes, arguments.group_size.value_or(arguments.codes->group_size), arguments.zero_points};
  }
  if (arguments.list) workload.signature.variant = Variant::list;
  if (workload.signature.variant == Variant::conv) {
    workload.convolution = parse_convolution(arguments.convolution);
    settings.suites.push_back({"", {extents_of(workload.convolution, arguments.filters)}});
  }
  if (settings.instance_pattern) check_pattern(*settings.instance_pattern);
  read_inputs(settings, arguments, notes);
  check_combination(settings);
}

}  // namespace

std::variant<Settings, ExitCode> parse_command_line(int argc, const char* const* argv, std::ostream& out,
                                                    std::ostream& err) {
  Settings settings;
  Arguments arguments;
  CLI::App app("Checks and times Weft's kernels.", "weft-profiler");
  app.require_subcommand(1);
  app.footer(
      "Examples:\n"
      "  weft-profiler gemm --m 1:4096:x4 --n 4096 --k 4096 --vs cublaslt\n"
      "  weft-profiler gemm --shapes model.csv --sweep --save-tuning model.tuning\n"
      "  weft-profiler explain --m 16 --n 4096 --k 14336");
  add_commands(app, settings, arguments);

  try {
    app.parse(argc, argv);
    complete(settings, arguments, err);
  } catch (const CLI::ParseError& error) {
    return ExitCode{app.exit(error, out, err) == 0 ? 0 : usage_error};
  } catch (const std::exception& error) {
    err << "weft-profiler: " << error.what() << '\n';
    return ExitCode{usage_error};
  }
  return settings;
}

}  // namespace weft::profiler
