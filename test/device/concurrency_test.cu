// Calls among other work: host threads, streams, graphs, and kernels that overlap their neighbours.
#include <array>
#include <cstdlib>
#include <deque>
#include <iostream>
#include <latch>
#include <thread>

#include <weft/device/select/describe.hpp>

#include "test/harness/operation_case.hpp"

#ifndef WEFT_EMULATE
#include "test/harness/graph.hpp"
#endif

namespace weft::test {
namespace {

using support::DeviceStream;
using support::emulated;
using support::operations;

using Concurrency = DeviceTest;

TEST_F(Concurrency, ManyHostThreadsOnTheirOwnStreams) {
  constexpr int threads = emulated ? 4 : 16;
  constexpr int rounds = emulated ? 3 : 40;
  constexpr int side = emulated ? 40 : 700;
  std::latch start(threads);
  std::vector<std::jthread> workers;
  workers.reserve(threads);
  for (int thread = 0; thread < threads; ++thread) {
    workers.emplace_back([&start, thread] {
      const DeviceStream stream;
      Random random(static_cast<std::uint64_t>(thread));
      start.arrive_and_wait();
      for (int round = 0; round < rounds; ++round) {
        const Operation& operation = *operations()[static_cast<std::size_t>(round) % operations().size()];
        OperationCase test_case(operation, {.m = random.between(1, side),
                                            .n = random.between(1, side),
                                            .k = random.between(1, side) * random.pick({1, 8}),
                                            .a = integers(random.bits()),
                                            .options = {.stream = stream.get()}});
        if (random.one_in(2)) test_case.give_workspace();
        EXPECT_TRUE(test_case.right(test_case.gemm()));
      }
    });
  }
}

#ifndef WEFT_EMULATE

testing::AssertionResult capture_then_replay() {
  const Operation& operation = *operations().front();
  const DeviceStream stream;
  const OperationCase test_case(operation, {128, 128, 128, all(1), all(1), nans(), {.stream = stream.get()}});
  const Graph graph(stream.get(), [&] { return test_case.gemm(); });
  if (const auto result = test_case.untouched(); !result) return result;
  for (const int a : {1, 2}) {
    fill(test_case.a(), all(a));
    graph.replay();
    if (const auto result = holds(test_case.c(), all(128 * a)); !result) return result;
  }
  fill(test_case.a(), integers(1));
  graph.replay();
  return matches_reference(test_case.c(), {128, 128, 128, integers(1), all(1)});
}

// This style of death test starts the program afresh.
TEST_F(Concurrency, TheFirstCallOfAProcessMayBeCaptured) {
  testing::GTEST_FLAG(death_test_style) = "threadsafe";
  const auto exit_with = [](const testing::AssertionResult& result) {
    std::cerr << result.message();
    std::exit(result ? 0 : 1);
  };
  EXPECT_EXIT(exit_with(capture_then_replay()), testing::ExitedWithCode(0), "");
}

// A replay finds the workspace as the last one left it.
TEST_F(Concurrency, EveryInstanceReplays) {
  const DeviceStream stream;
  const Operation& operation = *operations().front();
  for (const int offset : {0, 1}) {
    Problem problem{.m = 136, .n = 264, .k = 1032, .options = {.stream = stream.get()}, .a_spacing = {0, offset}};
    OperationCase test_case(operation, problem);
    test_case.give_workspace();
    for (const Config& instance : instances_of(operation)) {
      const Graph graph(stream.get(), [&] { return test_case.gemm_with(instance); });
      for (const int seed : {5, 6}) {
        problem.a = integers(seed);
        fill(test_case.a(), problem.a);
        graph.replay();
        ASSERT_TRUE(matches_reference(test_case.c(), problem)) << weft::to_string(instance);
      }
    }
  }
}

TEST_F(Concurrency, AReplayReadsARepackedB) {
  const DeviceStream stream;
  for (const Operation* operation : operations()) {
    if (operation->signature().b != Storage::packed) continue;
    const OperationCase test_case(*operation, {16, 128, 128, all(1), all(1), nans(), {.stream = stream.get()}});
    const Graph graph(stream.get(), [&] { return test_case.gemm(); });
    const Graph repack(stream.get(), [&] {
      return operation->pack(test_case.operands().b, Storage::col, test_case.packed_b(), stream.get()).status();
    });
    graph.replay();
    EXPECT_TRUE(holds(test_case.c(), all(128)));
    for (const Values& b : {all(2), integers(4)}) {
      fill(test_case.b(), b);
      repack.replay();
      graph.replay();
      EXPECT_TRUE(matches_reference(test_case.c(), {16, 128, 128, all(1), b}));
    }
  }
}

// Each launch adds to C, so one wrong launch among them shows at the end. The signs alternate to keep C exact.
TEST_F(Concurrency, StreamKSharesTheGpuWithItself) {
  constexpr int launches = 1001;
  const Operation* operation = operations().front();
  for (const Operation* other : operations()) {
    if (other->signature().output == Element::f32) operation = other;
  }
  const bool accumulates = operation->signature().output == Element::f32;
  const std::vector<Config> instances = instances_of(*operation, [](const Config& config) { return config.stream_k; });
  ASSERT_FALSE(instances.empty());

  const std::array<DeviceStream, 4> streams;
  std::deque<OperationCase> test_cases;
  for (const DeviceStream& stream : streams) {
    const Options options{.stream = stream.get(), .beta = accumulates ? 1.0F : 0.0F};
    test_cases.emplace_back(*operation,
                            Problem{384, 384, 8192, integers(test_cases.size()), integers(9), all(0), options});
    test_cases.back().give_workspace();
  }
  for (std::size_t launch = 0; launch < launches; ++launch) {
    for (const OperationCase& test_case : test_cases) {
      Options options = test_case.options();
      options.alpha = launch % 2 == 0 ? 1 : -1;
      ASSERT_TRUE(succeeds(operation->gemm_with(instances[launch % instances.size()], test_case.operands(), options)));
    }
  }
  for (const OperationCase& test_case : test_cases) {
    EXPECT_TRUE(test_case.right({}));
    EXPECT_TRUE(test_case.wrote_workspace());
  }
}

TEST_F(Concurrency, ValuesThatThePreviousKernelWritesLateAreUsed) {
  const DeviceStream stream;
  for (const Operation* operation : operations()) {
    for (const int offset : {0, 1}) {
      const Problem problem{40, 72, 264, integers(1), integers(2), integers(3), {stream.get(), 1, 1}, {0, offset}};
      OperationCase test_case(*operation, problem);
      test_case.give_workspace();
      std::vector<std::pair<AnyMatrix, Values>> inputs{{test_case.a(), problem.a}, {test_case.c(), problem.c}};
      if (operation->signature().b != Storage::packed) inputs.emplace_back(test_case.b(), problem.b);

      for (const Config& instance : sampled_instances_of(*operation)) {
        for (const auto& [matrix, values] : inputs) {
          test_case.reset_c();
          Options options = test_case.options();
          options.constant_b = matrix.data != test_case.b().data;
          fill_late(matrix, values, stream.get());
          ASSERT_TRUE(test_case.right(operation->gemm_with(instance, test_case.operands(), options)))
              << weft::to_string(instance);
        }
      }
    }
  }
}

// The kernel that writes B releases its successor at once. That is the first call, which must not release the second
// until it has waited itself.
TEST_F(Concurrency, AConstantBMayComeFromTheKernelBeforeThePreviousOne) {
  const DeviceStream stream;
  for (const Operation* operation : operations()) {
    if (operation->signature().b == Storage::packed) continue;
    Problem problem{40, 72, 264, integers(1), integers(2), integers(3), {.stream = stream.get()}};
    const OperationCase first(*operation, problem);
    problem.options.constant_b = true;
    const OperationCase second(*operation, problem);
    for (const Config& instance : sampled_instances_of(*operation)) {
      second.reset_c();
      fill_late(second.b(), problem.b, stream.get());
      if (!first.gemm_with(instance).ok()) continue;
      ASSERT_TRUE(second.right(second.gemm_with(instance))) << weft::to_string(instance);
    }
  }
}

#ifdef WEFT_EMULATE
TEST_F(Concurrency, OnlyAConstantDirectBIsLoadedBeforeTheWait) {
  if (!detail::builds_for(Target::sm90)) GTEST_SKIP() << "Only sm90 overlaps its kernels.";
  for (const Operation* operation : operations()) {
    const OperationCase test_case(*operation, {.m = 40, .n = 72, .k = 264});
    for (const Config& instance : sampled_instances_of(*operation)) {
      if (instance.b_staging == Staging::shared) continue;
      // Anything else that is declared constant leaves B out.
      emulator::settings().constant = {{static_cast<const std::byte*>(test_case.c().data), 1}};
      const Status early = operation->gemm_with(instance, test_case.operands(), {.constant_b = true});
      if (early.code() == StatusCode::unsupported) continue;
      EXPECT_THAT(early.message(), testing::HasSubstr("before wait_for_previous_kernel")) << weft::to_string(instance);
      EXPECT_TRUE(succeeds(operation->gemm_with(instance, test_case.operands(), {})));
      emulator::settings().constant.clear();
      EXPECT_TRUE(succeeds(operation->gemm_with(instance, test_case.operands(), {.constant_b = true})));
    }
  }
}
#endif

// Each layer packs other weights into the same buffer, while the call before it may still be reading them. On a GPU
// they are large enough to be prefetched.
TEST_F(Concurrency, AChainWhoseWeightsAreRepackedGivesTheBitsOfCallsThatEachWait) {
  constexpr int side = emulated ? 72 : 2048;
  constexpr int rows = 5;
  constexpr int layers = emulated ? 2 : 8;
  const DeviceStream stream;
  for (const Operation* operation : operations()) {
    const Signature signature = operation->signature();
    if (signature.b != Storage::packed || signature.input != signature.output || signature.a != signature.c) continue;
    const Options options{.stream = stream.get(), .alpha = emulated ? 1 : 0.125F};
    const OperationCase test_case(*operation, {.m = rows, .n = side, .k = side, .a = reals(1), .b = reals(2)});
    const GuardedMatrix other(signature.input, {1, side, side}, reals(3), Layout::col_major);
    const auto result_of = [&](const Config& instance, bool each_waits) {
      fill(test_case.a(), reals(1));
      support::synchronize(nullptr);
      Operands operands = test_case.operands();
      for (int layer = 0; layer < layers; ++layer) {
        const support::InputMatrix weights = layer % 2 == 0 ? operands.b : other.untyped();
        operands.packed_b = operation->pack(weights, Storage::col, test_case.packed_b(), stream.get()).value();
        if (each_waits) support::synchronize(stream.get());
        operands.a.data = layer % 2 == 0 ? test_case.a().data : test_case.c().data;
        operands.c.data = layer % 2 == 0 ? test_case.c().data : test_case.a().data;
        if (!operation->gemm_with(instance, operands, options).ok()) return std::vector<std::uint32_t>{};
        if (each_waits) support::synchronize(stream.get());
      }
      support::synchronize(stream.get());
      return bits_of(test_case.a(), rows);
    };
    int compared = 0;
    for (const Config& instance : sampled_instances_of(*operation)) {
      const std::vector<std::uint32_t> expected = result_of(instance, true);
      ASSERT_EQ(result_of(instance, false), expected) << weft::to_string(instance);
      compared += expected.empty() ? 0 : 1;
    }
    EXPECT_GT(compared, 0);
  }
}

// Each call reads what the one before wrote, and overwrites what that one read. They share one workspace.
TEST_F(Concurrency, AChainOfCallsStaysInOrder) {
  constexpr int side = 520;
  for (const Operation* operation : operations()) {
    const Signature signature = operation->signature();
    if (signature.input != signature.output || signature.a != signature.c) continue;
    OperationCase test_case(*operation,
                            {.m = 200, .n = side, .k = side, .b = identity(), .options = {.constant_b = true}});
    test_case.give_workspace();
    Operands backwards = test_case.operands();
    backwards.a.data = test_case.c().data;
    backwards.c.data = test_case.a().data;
    Options options = test_case.options();
    for (const Config& instance : instances_of(*operation)) {
      options.alpha = 2;
      ASSERT_TRUE(succeeds(operation->gemm_with(instance, test_case.operands(), options)));
      options.alpha = -0.5;
      ASSERT_TRUE(succeeds(operation->gemm_with(instance, backwards, options)));
      options.alpha = 1;
      ASSERT_TRUE(succeeds(operation->gemm(test_case.operands(), options)));
      options.alpha = -1;
      ASSERT_TRUE(succeeds(operation->gemm(backwards, options)));
    }
    EXPECT_TRUE(test_case.right(test_case.gemm()));
  }
}

#endif

}  // namespace
}  // namespace weft::test
