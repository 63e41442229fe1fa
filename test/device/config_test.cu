// gemm<config> with kernels that the selector's lists lack.
#include <type_traits>

#include <weft/emulator/settings.hpp>
#include <weft/gemm.hpp>

#include "test/harness/operation_case.hpp"

#if defined(__HIP__)
#include <hip/hip_bfloat16.h>
#include <hip/hip_fp16.h>
#elif !defined(WEFT_EMULATE)
#include <cuda_bf16.h>
#include <cuda_fp16.h>
#endif

namespace weft::test {
namespace {

constexpr Staging direct = Staging::direct;
constexpr Storage row = Storage::row;
constexpr Storage col = Storage::col;

template <class T, Storage storage>
auto typed(const AnyMatrix& matrix) {
  using View = Matrix<T, storage == row ? Layout::row_major : Layout::col_major>;
  return View{reinterpret_cast<T*>(matrix.data), matrix.rows, matrix.cols, matrix.leading_dimension};
}

// Several tiles each way with ragged edges, in whole vectors. The stages and the ring wrap, and K has a tail.
Problem problem_for(const Config& config) {
  const Shape tile = config.tile;
  const int k_blocks = detail::max(detail::max(config.stages, config.ring), config.cluster.k) + 1;
  return {.m = tile.m + 24,
          .n = 2 * tile.n + 8,
          .k = k_blocks * tile.k + 8,
          .c = integers(3),
          .options = {.alpha = 0.5, .beta = -2},
          .a_spacing = {8, 8},
          .b_spacing = {16, 0},
          .c_spacing = {3, 1}};
}

template <Config config, Storage storage_a, Storage storage_b, Storage storage_c, class Parts = Policies,
          class Function = Identity>
void expect_right(const Problem& problem, const Function& epilogue = {}) {
  OperationCase test_case({Element::bf16, Element::f32, storage_a, storage_b, storage_c}, problem);
  const auto a = typed<const bf16, storage_a>(test_case.a());
  const auto b = typed<bf16, storage_b>(test_case.b());
  const auto c = typed<float, storage_c>(test_case.c());
  if constexpr (config.realign) test_case.give_workspace(workspace_size<config, Parts>(a, b, c, {}, epilogue));
  const Status status = test_case.run([&] { return gemm<config, Parts>(a, b, c, test_case.options(), epilogue); });
  EXPECT_TRUE(test_case.right(status, {.folds = std::is_same_v<Function, Fold>})) << weft::to_string(config);
  EXPECT_EQ(test_case.wrote_workspace(), bool{config.realign});
}

using Configs = DeviceTest;

// Padding that went through this would turn the whole of C into NaN.
struct AddUnlessZero {
  float amount;

  WEFT_HOST_DEVICE float operator()(float value) const { return value == 0 ? __builtin_huge_valf() : value + amount; }
};

template <Config config, Storage storage_b>
void expect_fused(Problem problem) {
  problem.a = problem.a.plus(5);
  problem.b = problem.b.plus(5);
  OperationCase test_case({Element::f16, Element::f16, row, storage_b, row}, problem);
  test_case.give_workspace(std::size_t{1} << (support::emulated ? 17 : 26));
  const Status status = test_case.run([&] {
    return gemm<config>(elementwise(typed<f16, row>(test_case.a()), AddUnlessZero{-4}),
                        elementwise(typed<f16, storage_b>(test_case.b()), AddUnlessZero{-6}),
                        typed<f16, row>(test_case.c()), test_case.options(), Fold{});
  });
  EXPECT_TRUE(test_case.right(status, {.added_to_a = -4, .added_to_b = -6, .folds = true}));
  EXPECT_EQ(test_case.wrote_workspace(), bool{config.stream_k});
}

TEST_F(Configs, ElementwiseOperationsSkipTheKTailOfASharedBAndAnEpilogueRunsOnceUnderStreamK) {
  constexpr Config config{.tile = {64, 32, 32}, .stages = 3, .stream_k = true};
  expect_fused<config, row>(problem_for(config));
}

TEST_F(Configs, ElementwiseOperationsSkipTheKTailOfADirectB) {
  constexpr Config config{.tile = {16, 64, 32}, .b_staging = direct, .stages = 3, .ring = 2, .alignment = 2};
  Problem problem = problem_for(config);
  problem.k -= 3;
  expect_fused<config, col>(problem);
}

constexpr Config warps_every_way{.tile = {32, 32, for_amd ? 64 : 32},
                                 .stages = 2,
                                 .warps = {2, 2, 2},
                                 .instruction = for_amd ? Instruction::mfma_16x16 : Instruction::mma_sync};

// Under sm90 its main loop is the warp-specialised one.
TEST_F(Configs, WarpsAlongMNAndK) {
  expect_right<warps_every_way, col, row, col>(problem_for(warps_every_way), Fold{});
}

struct RowByRow : Policies {
  using TileMap = PersistentWalk<RowMajorOrder>;
};

constexpr Config direct_a{.tile = {32, 16, 32}, .stages = 2, .ring = 3, .a_staging = direct};

TEST_F(Configs, ADirectAWithAUsersTileMap) { expect_right<direct_a, row, row, row, RowByRow>(problem_for(direct_a)); }

TEST_F(Configs, AUsersTileMapWithoutStreamKRefusesIt) {
  constexpr Config config{.tile = {32, 16, 32}, .stages = 2, .ring = 3, .a_staging = direct, .stream_k = true};
  const OperationCase test_case({Element::bf16, Element::f32, row, row, row}, {8, 8, 8});
  const Status status = gemm<config, RowByRow>(typed<bf16, row>(test_case.a()), typed<bf16, row>(test_case.b()),
                                               typed<float, row>(test_case.c()));
  EXPECT_TRUE(refuses(status, StatusCode::unsupported, {"StreamKWalk"}));
  EXPECT_TRUE(test_case.untouched());
}

TEST_F(Configs, AnUnalignedInputIsRefusedOrRealigned) {
  constexpr Config realigning{.tile = {32, 16, 32}, .stages = 2, .ring = 3, .a_staging = direct, .realign = true};
  const Problem problem{.m = 33, .n = 19, .k = 45, .a_spacing = {0, 1}};
  expect_right<realigning, row, row, row, RowByRow>(problem);

  const auto expect_refusal = [](std::int64_t k, Spacing spacing, const char* cause, const char* found) {
    const OperationCase test_case({Element::bf16, Element::f32, row, row, row},
                                  {.m = 33, .n = 24, .k = k, .a_spacing = spacing});
    const Status status = gemm<direct_a, RowByRow>(typed<bf16, row>(test_case.a()), typed<bf16, row>(test_case.b()),
                                                   typed<float, row>(test_case.c()));
    EXPECT_TRUE(refuses(status, StatusCode::unsupported, {cause, found}));
    EXPECT_TRUE(test_case.untouched());
  };
  expect_refusal(48, {0, 1}, "the pointer to A to be aligned to ", "it is 2 bytes past");
  expect_refusal(48, {1, 0}, "the leading dimension of A to be a multiple of ", "it is 49");
  expect_refusal(45, {3, 0}, "the contiguous extent of A to be a multiple of ", "it is 45");
}

// Runs test(policies) if the build and the device have sm90. It is generic so that other builds do not compile it.
template <class Test, bool Builds = detail::builds_for(Target::sm90)>
void on_sm90(const Test& test) {
  if constexpr (Builds) {
    if (detail::device_info(0).value().capability == 90) return test(Policies{});
  }
  GTEST_SKIP() << "it needs sm90";
}

constexpr Config wgmma_direct{.tile = {24, 64, 64},
                              .b_staging = direct,
                              .stages = 2,
                              .ring = 3,
                              .target = Target::sm90,
                              .instruction = Instruction::wgmma};

TEST_F(Configs, WgmmaTakesAnUnpackedBDirectlyInBothLayouts) {
  on_sm90([]<class Parts>(Parts) {
    const Problem problem = problem_for(wgmma_direct);
    expect_right<wgmma_direct, row, col, row, Parts>(problem);
    expect_right<wgmma_direct, col, row, col, Parts>(problem);
  });
}

constexpr Config only_b_staged{.tile = {64, 32, 32},
                               .b_staging = Staging::shared,
                               .stages = 4,
                               .ring = 2,
                               .target = Target::sm90,
                               .a_staging = direct,
                               .main_loop = MainLoop::warp_specialised};

TEST_F(Configs, AProducerFillsOnlyBWhereAIsDirect) {
  on_sm90([]<class Parts>(Parts) { expect_right<only_b_staged, row, col, row, Parts>(problem_for(only_b_staged)); });
}

constexpr Config wgmma_multistage{.tile = {64, 40, 32},
                                  .stages = 3,
                                  .target = Target::sm90,
                                  .instruction = Instruction::wgmma,
                                  .main_loop = MainLoop::multistage,
                                  .cluster = {1, 1, 3}};

TEST_F(Configs, WgmmaUnderMultistageRunsAnEpilogueOnceUnderSplitK) {
  on_sm90([]<class Parts>(Parts) {
    Problem problem = problem_for(wgmma_multistage);
    problem.k *= 3;
    expect_right<wgmma_multistage, row, col, row, Parts>(problem, Fold{});
  });
}

template <class Test, bool Builds = for_amd>
void on_amd(const Test& test) {
  if constexpr (Builds) return test(Policies{});
  GTEST_SKIP() << "it needs an AMD target";
}

// Each is unlike the lists in every way: C is contiguous across the lanes' accumulators, and a ring of 1 prefetches
// nothing.
constexpr Config wide_mfma{.tile = {64, 64, 32},
                           .stages = 3,
                           .ring = 1,
                           .warps = {1, 2, 2},
                           .instruction = Instruction::mfma_32x32,
                           .first_operand = FirstOperand::b};
constexpr Config wide_mfma_direct{
    .tile = {32, 128, 64}, .b_staging = direct, .ring = 3, .warps = {1, 2, 1}, .instruction = Instruction::mfma_32x32};

TEST_F(Configs, TheWideMfmaWithWarpsAlongK) {
  on_amd([]<class Parts>(Parts) { expect_right<wide_mfma, col, col, row, Parts>(problem_for(wide_mfma), Fold{}); });
}

TEST_F(Configs, TheWideMfmaTakesAPackedBDirectly) {
  on_amd([]<class Parts>(Parts) {
    const OperationCase test_case({Element::bf16, Element::bf16, row, Storage::packed, row},
                                  problem_for(wide_mfma_direct));
    const auto b = std::any_cast<PackedMatrix<bf16>>(test_case.operands().packed_b);
    EXPECT_TRUE(test_case.right(test_case.run([&] {
      return gemm<wide_mfma_direct, Parts>(typed<bf16, row>(test_case.a()), b, typed<bf16, row>(test_case.c()),
                                           test_case.options());
    })));
  });
}

TEST_F(Configs, AStrideTooLongForABufferIsRefusedWithTheLimit) {
  on_amd([]<class Parts>(Parts) {
    const OperationCase test_case({Element::bf16, Element::f32, row, row, row},
                                  {.m = 2, .n = 8, .k = 8, .a_spacing = {1 << 25}});
    const Status status = gemm<direct_a, RowByRow>(typed<bf16, row>(test_case.a()), typed<bf16, row>(test_case.b()),
                                                   typed<float, row>(test_case.c()));
    EXPECT_TRUE(refuses(status, StatusCode::unsupported, {"reads A by 32-bit offsets", "up to 67108864 bytes"}));
  });
}

#ifndef WEFT_EMULATE

#ifdef __HIP__
using VendorsBf16 = hip_bfloat16;
#else
using VendorsBf16 = __nv_bfloat16;
#endif

TEST_F(Configs, TheVendorsTypesGiveWeftsViews) {
  static_assert(std::is_same_v<decltype(col_major(std::declval<__half*>(), 1, 1)), Matrix<f16, Layout::col_major>>);
  const OperationCase test_case({Element::bf16, Element::f32, row, row, row}, {40, 24, 72});
  const auto* a = reinterpret_cast<const VendorsBf16*>(test_case.a().data);
  auto* b = reinterpret_cast<VendorsBf16*>(test_case.b().data);
  auto* c = reinterpret_cast<float*>(test_case.c().data);
  EXPECT_TRUE(
      test_case.right(gemm<direct_a, RowByRow>(row_major(a, 40, 72), row_major(b, 72, 24), row_major(c, 40, 24))));
}

#endif

}  // namespace
}  // namespace weft::test
