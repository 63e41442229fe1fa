#include "profiler/cli/combinations.hpp"

#include <algorithm>
#include <cstdint>
#include <stdexcept>
#include <string>

#include "profiler/cli/operation_rules.hpp"
#include "profiler/report/files.hpp"

namespace weft::profiler {
namespace {

using support::Element;
using support::Signature;
using support::Storage;
using support::Variant;

void refuse_if(bool condition, const std::string& cause) {
  if (condition) throw std::invalid_argument(cause);
}

void check_types(const Workload& workload) {
  const auto [input, output, a, b, c, variant, quantisation] = workload.signature;
  refuse_if(input == Element::f64 && (output != input || has_epilogue(variant)),
            "--type double takes no other --out-type and no --epilogue");
  refuse_if(!has_word(rule_of(input).outputs, name_of(output)),
            size_of(input) > 1 ? "--out-type must be float or the same as --type, unless that has 8 bits"
                               : "--out-type int32 needs --type int8");
  refuse_if(excludes(variant, name_of(output)), "--epilogue works in float, so --out-type cannot be int32");
  refuse_if(workload.split_float && input != Element::f32, "--split-float changes only float");
  refuse_if(workload.fast_math && input != Element::f32 && !is_fp8(input), "--fast-math changes only float and fp8");
  refuse_if(quantisation && !has_word(rule_of(input).codes, support::name_of_codes(*quantisation)),
            "--b-type needs --type bf16 or f16; int4 also takes e4m3 and e4m3_fnuz, and mxfp4 takes e4m3");
  refuse_if(quantisation && is_fnuz(input) && quantisation->group_size == 32,
            "--type e4m3_fnuz needs a --group-size of 0, 64 or 128");
}

void check_block_scales(const Settings& settings) {
  const Workload& workload = settings.workload;
  const Signature& signature = workload.signature;
  const bool by_peer = settings.peer == Peer::cublaslt_blocks;
  refuse_if(by_peer && (!workload.block_scales || signature.variant != Variant::plain || signature.a != Storage::row ||
                        signature.c != Storage::row),
            "--vs cublaslt-blocks has only a plain linear layer with --block-scales");
  if (!workload.block_scales) return;
  refuse_if(!has_word(rule_of(signature.input).codes, "blocks"), "--block-scales needs --type e4m3 or e4m3_fnuz");
  refuse_if(settings.pack_b || signature.b != Storage::col, "--block-scales needs --layout-b col, and no --pack-b");
  for (const Suite& suite : settings.suites) {
    for (const Extents& shape : suite.shapes) {
      refuse_if(
          signature.variant == Variant::swiglu && shape.n % 256 != 0,
          "--epilogue swiglu with --block-scales needs a multiple of 256 as N, and " + to_string(shape) + " has none");
      // It would want the rows of B's scales padded to 16 bytes.
      refuse_if(by_peer && shape.k % 512 != 0,
                "--vs cublaslt-blocks needs a multiple of 512 as K, and " + to_string(shape) + " has none");
    }
  }
}

void check_variant(const Settings& settings) {
  constexpr std::int64_t most_experts = 1 << 20;
  const Workload& workload = settings.workload;
  const auto [input, output, a, b, c, variant, quantisation] = workload.signature;
  refuse_if(excludes(variant, "col") && (a != Storage::row || c != Storage::row),
            "--experts and --conv need --layout-a row and --layout-c row");
  refuse_if(is_grouped(variant) && workload.count > most_experts,
            "--experts is at most " + std::to_string(most_experts));
  refuse_if(variant == Variant::list && (settings.runs_instances() || settings.explain),
            "--list has no instances for --sweep, --instance or --explain; --b-staging picks one of its two kernels");
  const auto multiple = static_cast<std::int64_t>(support::pixel_alignment_bytes / size_of(input));
  refuse_if(variant == Variant::conv && workload.convolution.channels % multiple != 0,
            "--conv needs a multiple of " + std::to_string(multiple) + " channels of this type");
}

void check_shape(const Workload& workload, const Extents& shape) {
  refuse_if(workload.signature.variant == Variant::swiglu && shape.n % 2 != 0,
            "--epilogue swiglu needs an even N, and " + to_string(shape) + " has none");
  refuse_if(workload.signature.variant == Variant::swiglu && workload.signature.quantisation && shape.n % 32 != 0,
            "--epilogue swiglu with --b-type needs a multiple of 32 as N, and " + to_string(shape) + " has none");
  // So that no count of bytes overflows.
  const auto largest = static_cast<double>(std::max({shape.m * shape.k, shape.k * shape.n, shape.m * shape.n}));
  refuse_if(workload.count > 1 && largest * static_cast<double>(workload.count) > 0x1p50,
            "--batch or --experts gives " + to_string(shape) + " an operand of over 2^50 elements");
}

void check_files(const Settings& settings) {
  const std::filesystem::path files[] = {settings.csv, settings.json, settings.save_tuning};
  for (int i = 0; i < 3; ++i) {
    refuse_if(same_file(files[i], files[(i + 1) % 3]), "--csv, --json and --save-tuning need a file each");
    refuse_if(same_file(files[i], settings.samples), "--samples needs a file of its own");
  }
  refuse_if(!settings.samples.empty() && (!settings.sweep || settings.check_only),
            "--samples needs the times of a --sweep");
  refuse_if(!settings.samples.empty() && settings.workload.after_kernel,
            "--samples needs the times of the calls alone, without --after-kernel");
  refuse_if(!settings.samples.empty() && settings.operation().variant == support::Variant::list,
            "--samples needs instances, and a list has none");
  refuse_if(!settings.save_tuning.empty() && (!settings.sweep || settings.check_only),
            "--save-tuning needs the times of a --sweep");
  refuse_if(!settings.save_tuning.empty() && (settings.instance_pattern || settings.b_staging != Staging::automatic),
            "--save-tuning needs the best of all instances: leave out --instance and --b-staging");
}

void check_chain(const Settings& settings) {
  if (settings.chain == 0) return;
  const support::Signature signature = settings.operation();
  refuse_if(signature.variant != Variant::plain || signature.input != signature.output ||
                signature.a != support::Storage::row || signature.c != support::Storage::row,
            "--chain needs plain products whose A and C are row-major and of one type");
  refuse_if(settings.runs_instances() || settings.has_peer() || settings.explain || settings.errors ||
                settings.method.host_cost || settings.workload.after_kernel || !settings.csv.empty() ||
                !settings.json.empty(),
            "--chain times only the selector's choices, and only prints: leave out the flags that compare or save");
  for (const Suite& suite : settings.suites) {
    refuse_if(suite.shapes.size() < 2, "--chain needs a file of --shapes with at least two");
    Extents previous = suite.shapes.back();
    for (const Extents& shape : suite.shapes) {
      refuse_if(shape.m != previous.m || shape.k > previous.n, "--chain cannot feed " + to_string(shape) + " from " +
                                                                   to_string(previous) +
                                                                   ": it needs the same M, and a K of at most that N");
      previous = shape;
    }
  }
}

void check_peer(const Workload& workload) {
  const auto [given, output, a, b, c, variant, quantisation] = workload.signature;
  const Element input = workload.formula({1, 2, 1}).a.element;
  const auto lacks = [](bool condition, const std::string& what) {
    refuse_if(condition, "--vs cublaslt has no peer for " + what + ". Leave it out to time Weft alone");
  };
  refuse_if(variant == Variant::conv, "--vs cublaslt has no peer for a convolution. Give --vs cudnn");
  lacks(is_fp8(input) && input != Element::e4m3, "two operands of " + std::string(name_of(input)));
  lacks(input != given && output == Element::f16, "a C of f16 here, where it multiplies bf16");
  lacks(input == Element::int8 && output != Element::int32, "int8 unless C is int32");
  lacks(size_of(input) == 1 && (a != Storage::row || b != Storage::col), "8-bit operands that do not lie along K");
  lacks(is_grouped(variant) && input == Element::f64, "experts of double");
  lacks(is_scaled(variant) && !is_fp8(input), "scales unless the type is fp8");
  lacks(is_grouped(variant) && input != output, "experts whose C has another type than A");
  // cuBLASLt's bias runs down the columns of its column-major result.
  lacks(variant == Variant::bias_gelu && c != Storage::row, "a bias for each column of a column-major C");
  lacks(variant == Variant::bias_gelu && is_fp8(input) && output == Element::f32, "fp8 with a float bias");
}

}  // namespace

void check_combination(const Settings& settings) {
  check_types(settings.workload);
  refuse_if(settings.pack_b && settings.workload.signature.input == Element::f64,
            "--pack-b does not take --type double");
  check_variant(settings);
  check_block_scales(settings);
  for (const Suite& suite : settings.suites) {
    for (const Extents& shape : suite.shapes) check_shape(settings.workload, shape);
  }
  if (settings.peer == Peer::cublaslt) check_peer(settings.workload);
  const Signature& given = settings.workload.signature;
  refuse_if(settings.peer == Peer::cudnn && (given.variant != Variant::conv || size_of(given.input) != 2 ||
                                             given.output != given.input || given.b != Storage::col),
            "--vs cudnn has only a convolution in one 16-bit type, with column-major filters");
  Signature unquantised = settings.workload.signature;
  unquantised.quantisation.reset();
  refuse_if(settings.peer == Peer::cutlass && unquantised != Signature{},
            "--vs cutlass has only a plain linear layer in bf16: leave out the types, layouts and variants");
  check_files(settings);
  check_chain(settings);
}

}  // namespace weft::profiler
