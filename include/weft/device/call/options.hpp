// What a caller may say about one GEMM call, and what the selector answers.
#pragma once

#include <cstddef>
#include <cstdint>
#include <span>
#include <string>

#include <weft/arch/stream.hpp>
#include <weft/core/config.hpp>

namespace weft {

inline namespace v0_2 {
class Tuning;
}

// Designated initialisers fix the order of these members, so new ones go at the end.
struct Options {
  Stream stream = nullptr;
  float alpha = 1;  // with 0, A and B are not read
  float beta = 0;   // with 0, C is not read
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
};

struct Choice {
  Config config{};
  std::string reason{};
};

}  // namespace weft
