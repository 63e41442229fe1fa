// Shapes and operands that broke other GEMM libraries.
#include <algorithm>
#include <limits>
#include <utility>

#include <weft/device/select/describe.hpp>

#include "test/harness/operation_case.hpp"

namespace weft::test {
namespace {

using support::emulated;
using support::operations;

using Cases = DeviceTest;

Problem of_ones(Problem problem) {
  problem.a = problem.b = all(1);
  return problem;
}

// Every operation takes the problem under each staging, and with and without a workspace. The emulator is slow, so
// there the operations share out the stagings.
void expect_right(Problem problem) {
  constexpr Staging stagings[] = {Staging::automatic, Staging::direct, Staging::shared};
  for (std::size_t i = 0; i < operations().size(); ++i) {
    for (const Staging staging : stagings) {
      if (emulated && staging != stagings[i % 3]) continue;
      problem.options.b_staging = staging;
      OperationCase test_case(*operations()[i], problem);
      if (staging == Staging::automatic) test_case.give_workspace();
      EXPECT_TRUE(test_case.right(test_case.gemm()));
    }
  }
}

// With A = B = 1, every element of C is K. Constants hide faults of indexing, so varying integers follow.
void expect_k_then_right(const Problem& problem) {
  for (const Operation* operation : operations().first(emulated ? 1 : operations().size())) {
    const OperationCase test_case(*operation, of_ones(problem));
    EXPECT_TRUE(test_case.right(test_case.gemm()));
    EXPECT_TRUE(holds(test_case.c(), all(static_cast<float>(problem.k))));
  }
  expect_right(problem);
}

TEST_F(Cases, KTailsReadNothingBeyondTheirOperands) {
  for (const int k : {8, 40, 72, 200}) expect_k_then_right({128, 128, k});
}

TEST_F(Cases, SmallerThanAnInstruction) { expect_k_then_right({4, 4, 4}); }

TEST_F(Cases, NoKOnlyScalesC) {
  for (const Operation* operation : operations()) {
    const OperationCase test_case(*operation, {.m = 20, .n = 33, .k = 0, .c = all(3), .options = {.beta = 2}});
    ASSERT_EQ(test_case.operands().a.data, nullptr);
    ASSERT_EQ(test_case.operands().b.data, nullptr);
    EXPECT_TRUE(test_case.right(test_case.gemm()));
    EXPECT_TRUE(holds(test_case.c(), all(6)));
  }
  expect_right({.m = 20, .n = 33, .k = 0, .c = integers(3), .options = {.beta = 2}});
}

TEST_F(Cases, AlphaOfZeroReadsNeitherInput) {
  expect_right({20, 33, 40, nans(), nans(), integers(3), {.alpha = 0, .beta = -1}});
}

TEST_F(Cases, AnEmptyCTouchesNothing) {
  for (const Operation* operation : operations()) {
    for (const Problem& problem : {Problem{0, 24, 16}, Problem{24, 0, 16}, Problem{0, 0, 0}}) {
      OperationCase test_case(*operation, problem);
      test_case.give_workspace(4096);
      EXPECT_TRUE(succeeds(test_case.gemm()));
      EXPECT_TRUE(test_case.untouched());
      EXPECT_FALSE(test_case.wrote_workspace());
    }
  }
}

TEST_F(Cases, BetaOfZeroIgnoresC) {
  const Values infinities = all(std::numeric_limits<float>::infinity());
  expect_k_then_right({.m = 65, .n = 65, .k = 64, .c = nans()});
  expect_k_then_right({.m = 65, .n = 65, .k = 64, .c = infinities});
}

TEST_F(Cases, BetaOfZeroIgnoresCUnderSplitK) {
  const Operation& operation = *operations().front();
  const std::vector<Config> splitting = instances_of(operation, [](const Config& instance) {
    const Shape cluster = instance.cluster;
    return emulated ? cluster.m * cluster.n == 1 && (instance.stream_k || cluster.k == 2) && instance.tile.n <= 128
                    : instance.stream_k || cluster.k > 1;
  });
  ASSERT_FALSE(splitting.empty());
  for (const Config& instance : splitting) {
    const Problem deep{.m = 65, .n = 65, .k = 2 * instance.tile.k, .c = all(std::numeric_limits<float>::infinity())};
    for (const Problem& problem : {of_ones({65, 65, 64}), deep}) {
      OperationCase test_case(operation, problem);
      test_case.give_workspace();
      EXPECT_TRUE(test_case.right(test_case.gemm_with(instance))) << weft::to_string(instance);
    }
  }
}

TEST_F(Cases, RowsOfCThatAreNotAligned) { expect_k_then_right({16, 130, 64}); }

// A TMA store writes whole chunks of 16 bytes.
TEST_F(Cases, AlignedLinesOfCThatEndInsideAChunk) {
  expect_k_then_right({.m = 16, .n = 130, .k = 64, .c_spacing = {.gap = 6}});
  for (const Operation* operation : operations()) {
    const bool by_rows = operation->signature().c == Storage::row;
    OperationCase test_case(*operation,
                            {.m = by_rows ? 16 : 130, .n = by_rows ? 130 : 16, .k = 64, .c_spacing = {.gap = 6}});
    test_case.give_workspace();
    for (const Config& kernel : kernels_of(*operation)) {
      test_case.reset_c();
      EXPECT_TRUE(test_case.right(test_case.gemm_with(kernel))) << weft::to_string(kernel);
    }
  }
}

TEST_F(Cases, AFewRowsAndALongK) {
  for (const Operation* operation : operations()) {
    if (operation->signature().b != Storage::packed) continue;
    for (const int n : {32, 128}) {
      if (emulated && (n > 32 || operation->signature().a == Storage::col)) continue;  // to save time
      const OperationCase test_case(*operation, {3, n, 10944});
      EXPECT_TRUE(test_case.right(test_case.gemm()));
    }
  }
  expect_right({3, 32, emulated ? 520 : 10944});
}

// Runs `test`, or skips if the device has too little memory for it.
template <class Test>
void if_memory_allows(const Test& test) {
  try {
    test();
  } catch (const support::OutOfDeviceMemory& error) {
    GTEST_SKIP() << error.what();
  }
}

// One operand at a time has the stride, and only a few rows or columns.
TEST_F(Cases, LeadingDimensionsFromTwoToThe31) {
  const std::pair<std::int64_t, int> strides[] = {{1LL << 31, 3}, {(1LL << 31) + 1, 2}, {(1LL << 32) + 8, 2}};
  if_memory_allows([&] {
    for (const Operation* operation : operations()) {
      for (const auto& [stride, side] : strides) {
        const Spacing wide{.gap = stride - side};
        for (Problem problem : {Problem{.a_spacing = wide}, Problem{.b_spacing = wide}, Problem{.c_spacing = wide}}) {
          problem.m = problem.n = problem.k = side;
          OperationCase test_case(*operation, problem);
          EXPECT_TRUE(test_case.right(test_case.gemm()));
          test_case.give_workspace();
          test_case.reset_c();
          EXPECT_TRUE(test_case.right(test_case.gemm()));
        }
      }
    }
  });
}

// Whole vectors let every kernel take the operands where they lie, unless it reads them through AMD's buffers.
TEST_F(Cases, EveryKernelTakesLeadingDimensionsBeyondTwoToThe31) {
  const Operation* operation = support::find_operation({});
  if (operation == nullptr) GTEST_SKIP() << "the build lacks " << name_of(Signature{});
  if_memory_allows([&] {
    const Spacing wide{.gap = 1LL << 31};
    OperationCase inputs(*operation, {.m = 3, .n = 3, .k = 72, .a_spacing = wide, .b_spacing = wide});
    const OperationCase output(*operation,
                               {.m = 3, .n = 72, .k = 8, .c = integers(3), .options = {.beta = 1}, .c_spacing = wide});
    if (for_amd) {
      const Status status = inputs.gemm_with(kernels_of(*operation).front());
      EXPECT_TRUE(refuses(status, StatusCode::unsupported, {"a workspace of"}));
      inputs.give_workspace();
    }
    for (const Config& kernel : kernels_of(*operation)) {
      for (const OperationCase* test_case : std::initializer_list<const OperationCase*>{&inputs, &output}) {
        test_case->reset_c();
        EXPECT_TRUE(test_case->right(test_case->gemm_with(kernel))) << weft::to_string(kernel);
      }
    }
  });
}

// One operand at a time has 1,048 rows or columns that are 4 MB apart. A buffer reaches only 2 GB, so it must be
// rebased.
TEST_F(Cases, EveryKernelTakesOperandsThatSpanOver4GB) {
  if (emulated && !for_amd) GTEST_SKIP() << "only AMD has offsets of 32 bits";
  constexpr int many = 1048;
  constexpr int few = 8;
  if_memory_allows([] {
    for (const Operation* operation : operations().first(std::min<std::size_t>(operations().size(), 3))) {
      const Signature signature = operation->signature();
      const Spacing wide{.gap = (1 << 21) - few};
      const auto extent = [](Storage storage, Storage wanted) { return storage == wanted ? many : few; };
      const auto rows = [&](Storage storage) { return extent(storage, Storage::row); };
      const auto columns = [&](Storage storage) { return extent(storage, Storage::col); };
      std::vector<Problem> problems{{.m = rows(signature.a), .n = few, .k = columns(signature.a), .a_spacing = wide},
                                    {.m = rows(signature.c), .n = columns(signature.c), .k = few, .c_spacing = wide}};
      if (signature.b != Storage::packed) {
        problems.push_back({.m = few, .n = columns(signature.b), .k = rows(signature.b), .b_spacing = wide});
      }
      for (const Problem& problem : problems) {
        const OperationCase test_case(*operation, problem);
        for (const Config& kernel : kernels_of(*operation)) {
          if (emulated && kernel.alignment < 16) continue;  // to save time: these use no buffer
          test_case.reset_c();
          EXPECT_TRUE(test_case.right(test_case.gemm_with(kernel))) << weft::to_string(kernel);
        }
      }
    }
  });
}

#ifndef WEFT_EMULATE

TEST_F(Cases, MoreThanTwoToThe31ElementsOfA) {
  if_memory_allows([] {
    expect_right({175000, 64, 12288, numbered_rows(), all(1)});
    const OperationCase test_case(*operations().front(), {175000, 64, 12288});
    EXPECT_TRUE(test_case.right(test_case.gemm()));
  });
}

TEST_F(Cases, MoreThanTwoToThe31ElementsOfB) {
  if_memory_allows([] { expect_right({8, 175000, 12288}); });
}

TEST_F(Cases, MoreThanTwoToThe31ElementsOfC) {
  if_memory_allows([] { expect_k_then_right({65537, 32768, 16}); });
}

#endif

}  // namespace
}  // namespace weft::test
