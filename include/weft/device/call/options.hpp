// What a caller may say about one GEMM call, and what the selector answers.
#pragma once

#include <cstddef>
#include <cstdint>
#include <span>
#include <string>

#include <weft/arch/stream.hpp>
#include <weft/core/interface/config.hpp>

namespace weft {

inline namespace v0_2 {
class Tuning;
}

// Designated initialisers fix the order of these members, so new ones go at the end.
struct Options {
  Stream stream = nullptr;
  // Unless C is double, these are rounded to float.
  double alpha = 1;  // with 0, A and B are not read
  double beta = 0;   // with 0, C is not read
  // Device memory that the call may overwrite until it has run. It may hold garbage, and only makes some calls faster.
  std::span<std::byte> workspace = {};
  Staging b_staging = Staging::automatic;
  // Gives a row of C the same bits whatever M is.
  bool batch_invariant = false;
  // A promise that the previous kernel in the stream does not write B, so B may be loaded while that kernel runs.
  bool constant_b = false;
  // Lets gemm choose instances that have Config::fast_math: tf32 for float, and fast accumulation and rounded weights
  // for fp8.
  bool fast_math = false;

  // Where it names an instance for the problem, and the other options allow that one, gemm runs it.
  const Tuning* tuning = nullptr;
  // A bad offset of a group, or a bad entry of a list, traps. Given a word of device memory that starts as 0, the
  // kernel writes the cause and the index there instead, and fault_status reads them.
  std::uint64_t* fault = nullptr;
  // Lets gemm choose instances of Instruction::split_float, which are faster than fma and as accurate.
  bool split_float = false;
};

struct Choice {
  Config config{};
  std::string reason{};
};

namespace detail {

// Null if the options let the selector choose such an instance, and else why not.
constexpr const char* missing_option(const Config& config, const Options& options) {
  if (config.fast_math && !options.fast_math) return "it needs Options::fast_math";
  return config.instruction == Instruction::split_float && !options.split_float ? "it needs Options::split_float"
                                                                                : nullptr;
}

}  // namespace detail
}  // namespace weft
