// The calls that the property test draws, and the goals that they must reach.
#pragma once

#include <cstdint>
#include <map>
#include <optional>
#include <string>
#include <utility>
#include <vector>

#include "test/harness/operation_case.hpp"
#include "test/harness/random.hpp"

namespace weft::test {

enum class Workspace : std::uint8_t { none, too_small, ample };

struct Call {
  const Operation* operation = nullptr;
  std::optional<Config> instance{};  // for gemm_with
  bool weighed = false;              // takes any instance that the selector weighs for it
  Problem problem{};
  Workspace workspace = Workspace::none;
  int multiprocessors = 0;
};

// Whether A and B have pointers, strides and contiguous extents that are multiples of 16 bytes.
bool has_aligned_inputs(const Call& call);

// Something that at least one right answer must have gone through.
struct Goal {
  // Any of these will do.
  std::vector<std::pair<const Operation*, Config>> instances{};

  bool wraps = false;     // a block's K blocks outnumber its stages and its ring
  bool persists = false;  // the tiles outnumber the blocks that can be resident
  bool streams = false;   // stream-K leaves sums in the workspace
  bool splits = false;    // split-K does
  bool realigns = false;  // an input is copied to the workspace
};

// By name: each kernel, whole and narrowed, each kind of schedule and, on a GPU, each listed instance.
std::map<std::string, Goal> list_goals();

class CallGenerator {
 public:
  explicit CallGenerator(std::uint64_t seed);

  Random& random() { return random_; }

  Call any_call();

  // Its shape wraps and persists if the goal asks for it. A tame call is one that its instance has no reason to refuse.
  Call call_for(const Goal& goal, bool tame);

 private:
  std::int64_t extent(std::int64_t limit);
  std::int64_t covering(std::int64_t tiles, int tile, bool aligned);
  Spacing spacing(std::int64_t length, bool aligned);
  Call blank_call(const Operation& operation);
  void shape_for(const Goal& goal, bool aligned, Call& call);
  void place(Call& call, bool aligned_inputs);

  Random random_;
  std::map<const Operation*, std::vector<Config>> instances_;
};

}  // namespace weft::test
