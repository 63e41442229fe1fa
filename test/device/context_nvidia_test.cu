// Calls in contexts that have only a part of the GPU, or that are new.
#include <algorithm>
#include <cstdlib>
#include <vector>

#include <weft/arch/arch.hpp>
#include <weft/device/select/describe.hpp>
#include <weft/emulator/settings.hpp>
#include <weft/gemm.hpp>

#include "test/harness/operation_case.hpp"

#ifndef WEFT_EMULATE
#include <cuda.h>

#include "test/harness/graph.hpp"
#endif

namespace weft::test {
namespace {

using support::operations;

using Contexts = DeviceTest;

// On a whole GPU, this problem gets a cluster along K.
Problem deep(Stream stream = nullptr) {
  return {.m = 64, .n = 64, .k = support::emulated ? 1024 : 16384, .options = {.stream = stream}};
}

std::vector<Config> with_clusters_of_8() {
  return instances_of(*operations().front(), [](const Config& config) { return config.cluster.k == 8; });
}

// The test case's stream reaches a context of 4 multiprocessors.
void expect_what_fits(const OperationCase& test_case) {
  const Operation& operation = *operations().front();
  const Choice choice = operation.explain(test_case.operands(), test_case.options()).value();
  EXPECT_NE(choice.reason.find("on 4 multiprocessors"), std::string::npos) << choice.reason;
  test_case.reset_c();
  EXPECT_TRUE(test_case.right(test_case.gemm())) << weft::to_string(choice.config);

  int refused = 0;
  for (const Config& instance : instances_of(operation)) {
    if (support::emulated && instance.cluster.k < 4) continue;
    test_case.reset_c();
    const Status status = test_case.gemm_with(instance);
    if (status.ok()) {
      EXPECT_TRUE(test_case.right(status)) << weft::to_string(instance);
    } else if (!instance.stream_k) {
      EXPECT_TRUE(refuses(status, StatusCode::unsupported, {"the 4 multiprocessors", "the limit is "}));
      ++refused;
    }
  }
  EXPECT_GT(refused, 0);
}

#ifdef WEFT_EMULATE

TEST_F(Contexts, WithSmallClustersTheSelectorPicksWhatFitsAndAConfigIsRefusedWithTheLimit) {
  if (with_clusters_of_8().empty()) GTEST_SKIP() << "it needs sm90";
  emulator::settings().largest_cluster = 2;
  expect_what_fits(OperationCase(*operations().front(), deep()));
}

#elif CUDA_VERSION >= 12050

template <class Function>
Function* from_driver(const char* name) {
  Function* function = nullptr;
  detail::find_in_driver(function, name, 12050);
  return function;
}

#define WEFT_DRIVER(name, ...) ASSERT_EQ(from_driver<decltype(name)>(#name)(__VA_ARGS__), CUDA_SUCCESS)

class GreenContext : public DeviceTest {
 protected:
  void SetUp() override {
    DeviceTest::SetUp();
    if (IsSkipped()) return;
    if (with_clusters_of_8().empty()) GTEST_SKIP() << "it needs sm90";
    // The kernels are first loaded for the whole GPU.
    const OperationCase test_case(*operations().front(), deep());
    ASSERT_TRUE(test_case.right(test_case.gemm()));
    ASSERT_TRUE(test_case.right(test_case.gemm_with(with_clusters_of_8().front())));

    CUdevResource whole{};
    CUdevResource part{};
    CUdevResourceDesc description = nullptr;
    unsigned parts = 1;
    WEFT_DRIVER(cuDeviceGetDevResource, 0, &whole, CU_DEV_RESOURCE_TYPE_SM);
    WEFT_DRIVER(cuDevSmResourceSplitByCount, &part, &parts, &whole, nullptr,
                CU_DEV_SM_RESOURCE_SPLIT_IGNORE_SM_COSCHEDULING, 4);
    WEFT_DRIVER(cuDevResourceGenerateDesc, &description, &part, 1);
    WEFT_DRIVER(cuGreenCtxCreate, &green_, description, 0, CU_GREEN_CTX_DEFAULT_STREAM);
  }

  CUgreenCtx green_ = nullptr;
};

TEST_F(GreenContext, AsTheCurrentOne) {
  CUcontext context = nullptr;
  WEFT_DRIVER(cuCtxFromGreenCtx, &context, green_);
  const OperationCase test_case(*operations().front(), deep());
  {
    const detail::ContextScope scope({.context = context});
    expect_what_fits(test_case);
  }
  EXPECT_TRUE(test_case.right(test_case.gemm_with(with_clusters_of_8().front())));
}

TEST_F(GreenContext, ThroughItsStreamAloneAndInAGraph) {
  CUstream stream = nullptr;
  WEFT_DRIVER(cuGreenCtxStreamCreate, &stream, green_, CU_STREAM_NON_BLOCKING, 0);
  const OperationCase test_case(*operations().front(), deep(stream));
  const Graph graph(stream, [&] { return test_case.gemm(); });
  graph.replay();
  EXPECT_TRUE(test_case.right({}));
  expect_what_fits(test_case);
}

#undef WEFT_DRIVER

// The other tests' buffers come from a pool, which a reset would leave dangling.
bool multiplies_ones() {
  constexpr int side = 256;
  std::vector<bf16> values(std::size_t{side} * side, bf16(1.0F));
  const std::size_t bytes = values.size() * sizeof(bf16);
  bf16* ones = nullptr;
  bf16* c = nullptr;
  constexpr Config with_shared_memory_to_ask_for{.tile = {128, 128, 64}};
  return cudaMalloc(&ones, bytes) == cudaSuccess && cudaMalloc(&c, bytes) == cudaSuccess &&
         cudaMemcpy(ones, values.data(), bytes, cudaMemcpyHostToDevice) == cudaSuccess &&
         gemm<with_shared_memory_to_ask_for>(row_major(ones, side, side), col_major(ones, side, side),
                                             row_major(c, side, side))
             .ok() &&
         cudaMemcpy(values.data(), c, bytes, cudaMemcpyDeviceToHost) == cudaSuccess &&
         std::ranges::all_of(values, [](bf16 value) { return static_cast<float>(value) == side; });
}

bool is_right_before_and_after_a_reset() {
  return multiplies_ones() && cudaDeviceReset() == cudaSuccess && multiplies_ones();
}

TEST_F(Contexts, ANewOneAfterAReset) {
  testing::GTEST_FLAG(death_test_style) = "threadsafe";
  EXPECT_EXIT(std::_Exit(is_right_before_and_after_a_reset() ? 0 : 1), testing::ExitedWithCode(0), "");
}

#endif

}  // namespace
}  // namespace weft::test
