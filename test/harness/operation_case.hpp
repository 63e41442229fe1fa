// The test case for one of the build's operations. The device fills and checks it, so it may take gigabytes.
#pragma once

#include <gtest/gtest.h>

#include <cstddef>
#include <cstdint>
#include <functional>
#include <string>
#include <vector>

#include "support/operations/operation.hpp"
#include "test/harness/fixture.hpp"
#include "test/harness/problem.hpp"
#include "test/harness/products.hpp"

namespace weft::test {

std::string to_string(const Problem& problem);
using support::Operands;
using support::Operation;
using support::Signature;

class OperationCase {
 public:
  // All is in place when this returns. A packed B needs its operation to be in the build.
  OperationCase(const Signature& signature, const Problem& problem);
  OperationCase(const Operation& operation, const Problem& problem) : OperationCase(operation.signature(), problem) {}

  [[nodiscard]] const Operands& operands() const { return operands_; }
  [[nodiscard]] const Options& options() const { return problem_.options; }
  [[nodiscard]] const AnyMatrix& a() const { return a_.any(); }
  [[nodiscard]] const AnyMatrix& b() const { return b_.any(); }
  [[nodiscard]] const AnyMatrix& c() const { return c_.any(); }
  [[nodiscard]] std::span<std::byte> packed_b() const { return packed_.bytes(); }

  [[nodiscard]] std::size_t workspace_size() const;
  void give_workspace(std::size_t bytes, int offset = 0, std::uint8_t garbage = GuardedBuffer::garbage);
  void give_workspace() { give_workspace(workspace_size()); }
  [[nodiscard]] bool wrote_workspace() const { return !workspace_.holds_only(garbage_); }

  // Gives C its first values again.
  void reset_c() const { c_.restore(); }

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
  GuardedBuffer packed_;
  GuardedBuffer workspace_;
  std::uint8_t garbage_ = 0;
  Operands operands_;
};

// The operation's instances for which the device has the target and the shared memory, and which `wanted` accepts.
std::vector<Config> instances_of(const Operation& operation, const std::function<bool(const Config&)>& wanted = {});

// Every fifth of those and each kernel, or all of them in thorough tests. The schedules so change from kernel to
// kernel.
std::vector<Config> sampled_instances_of(const Operation& operation,
                                         const std::function<bool(const Config&)>& wanted = {});

// The same kernel with no cluster, band, stream-K or split-K.
Config unscheduled(Config instance);

// One instance for each kernel, with no schedule.
std::vector<Config> kernels_of(const Operation& operation);

}  // namespace weft::test
