// One GEMM problem laid out in guarded device memory, and the check of its result against a float64 reference.
#pragma once

#include <gtest/gtest.h>

#include <cstddef>
#include <cstdint>
#include <functional>
#include <string>
#include <vector>

#include <weft/arch/targets.hpp>

#include "support/operations/operation.hpp"
#include "support/runtime/device.hpp"
#include "test/support/guarded.hpp"
#include "test/support/status.hpp"

namespace weft::test {

using detail::for_amd;
using support::Operands;
using support::Operation;
using support::Signature;

struct Problem {
  std::int64_t m = 0;
  std::int64_t n = 0;
  std::int64_t k = 0;
  Values a = integers(1);
  Values b = integers(2);
  Values c = nans();
  Options options{};
  Placing a_placing{};
  Placing b_placing{};  // before packing, if B is packed
  Placing c_placing{};
  Storage packed_from = Storage::col;
};

std::string to_string(const Problem& problem);

// An epilogue that gives another answer if it runs twice, or on parts of a sum.
struct Fold {
  WEFT_HOST_DEVICE float operator()(float value) const { return (value < 0 ? -value : value) + 3; }
};

// What a call does beyond the plain product.
struct Fused {
  float added_to_a = 0;
  float added_to_b = 0;
  bool folds = false;
};

// C must be exact, unless A or B holds reals.
testing::AssertionResult matches_reference(const AnyMatrix& c, const Problem& problem, const Fused& fused = {});

class Trial {
 public:
  // All is in place when this returns. A packed B needs its operation to be in the build.
  Trial(const Signature& signature, const Problem& problem);
  Trial(const Operation& operation, const Problem& problem) : Trial(operation.signature(), problem) {}

  [[nodiscard]] const Operands& operands() const { return operands_; }
  [[nodiscard]] const Options& options() const { return problem_.options; }
  [[nodiscard]] const AnyMatrix& a() const { return a_.view(); }
  [[nodiscard]] const AnyMatrix& b() const { return b_.view(); }
  [[nodiscard]] const AnyMatrix& c() const { return c_.view(); }
  [[nodiscard]] std::span<std::byte> packed_b() const { return packed_.bytes(); }

  [[nodiscard]] std::size_t workspace_size() const;
  void give_workspace(std::size_t bytes, int offset = 0, std::uint8_t garbage = 0xA5);
  void give_workspace() { give_workspace(workspace_size()); }
  [[nodiscard]] bool wrote_workspace() const { return !workspace_.holds_only(garbage_); }

  // Gives C its first values again.
  void reset_c() const;

  // These enqueue. On the emulator an access outside the operands and the workspace is a fault.
  Status run(const std::function<Status()>& call) const;
  Status gemm() const;
  Status gemm_with(const Config& instance) const;

  // The call succeeded, C is right, and nothing else was written but the workspace.
  [[nodiscard]] testing::AssertionResult right(const Status& status, const Fused& fused = {}) const;
  // Nothing was written but the workspace.
  [[nodiscard]] testing::AssertionResult untouched() const;

 private:
  [[nodiscard]] testing::AssertionResult intact_with(const testing::AssertionResult& c) const;

  const Operation* operation_;
  Signature signature_;
  Problem problem_;
  GuardedMatrix a_;
  GuardedMatrix b_;
  GuardedMatrix c_;
  GuardedLines packed_;
  GuardedLines workspace_;
  std::uint8_t garbage_ = 0;
  Operands operands_;
};

// The operation's instances for which the device has the target and the shared memory, and which `wanted` accepts.
std::vector<Config> instances_of(const Operation& operation, const std::function<bool(const Config&)>& wanted = {});

// The same kernel with no cluster, band or stream-K.
Config unscheduled(Config instance);

// One instance for each kernel, with no schedule.
std::vector<Config> kernels_of(const Operation& operation);

int multiprocessors();

// Skips without a device, and gives each test the emulator's default settings.
class DeviceTest : public testing::Test {
 protected:
  void SetUp() override;
  void TearDown() override;
};

}  // namespace weft::test
