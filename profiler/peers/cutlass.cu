// The peer under --vs cutlass: a linear layer in bf16 on Hopper, from CUTLASS's own builders.

// With this and a dependent launch, CUTLASS's kernels overlap their launches as Weft's do.
#define CUTLASS_ENABLE_GDC_FOR_SM90 1

#include <cutlass/arch/grid_dependency_control.h>
#include <cutlass/cutlass.h>
#include <cutlass/gemm/device/gemm_universal_adapter.h>

#include <cute/tensor.hpp>
#include <cutlass/epilogue/collective/collective_builder.hpp>
#include <cutlass/gemm/collective/collective_builder.hpp>
#include <cutlass/gemm/kernel/gemm_universal.hpp>
#include <memory>
#include <stdexcept>
#include <string>
#include <vector>

#include "profiler/peers/peers.hpp"
#include "support/runtime/gpu_runtime.hpp"

namespace weft::profiler {
namespace {

#ifdef __CUDA_ARCH_FEAT_SM90_ALL
static_assert(cutlass::arch::IsGdcGloballyEnabled, "The peer would be unfair: only Weft would overlap its launches.");
#endif

using Element = cutlass::bfloat16_t;
using RowMajor = cutlass::layout::RowMajor;
using ColumnMajor = cutlass::layout::ColumnMajor;
constexpr int alignment = 8;  // in elements

template <int M, int N, int ClusterM, class MainSchedule, class EpilogueSchedule>
struct Built {
  using Tile = cute::Shape<cute::Int<M>, cute::Int<N>, cute::_64>;
  using Cluster = cute::Shape<cute::Int<ClusterM>, cute::_1, cute::_1>;
  using Epilogue = typename cutlass::epilogue::collective::CollectiveBuilder<
      cutlass::arch::Sm90, cutlass::arch::OpClassTensorOp, Tile, Cluster,
      cutlass::epilogue::collective::EpilogueTileAuto, float, float, void, RowMajor, alignment, Element, RowMajor,
      alignment, EpilogueSchedule>::CollectiveOp;
  using Stages =
      cutlass::gemm::collective::StageCountAutoCarveout<static_cast<int>(sizeof(typename Epilogue::SharedStorage))>;
  using MainLoop = typename cutlass::gemm::collective::CollectiveBuilder<
      cutlass::arch::Sm90, cutlass::arch::OpClassTensorOp, Element, RowMajor, alignment, Element, ColumnMajor,
      alignment, float, Tile, Cluster, Stages, MainSchedule>::CollectiveOp;
  using Gemm = cutlass::gemm::device::GemmUniversalAdapter<
      cutlass::gemm::kernel::GemmUniversal<cute::Shape<int, int, int>, MainLoop, Epilogue>>;
};

using Cooperative = Built<128, 256, 2, cutlass::gemm::KernelTmaWarpSpecializedCooperative,
                          cutlass::epilogue::TmaWarpSpecializedCooperative>::Gemm;
using PingPong =
    Built<64, 128, 1, cutlass::gemm::KernelTmaWarpSpecializedPingpong, cutlass::epilogue::TmaWarpSpecialized>::Gemm;

void check(cutlass::Status status) {
  if (status != cutlass::Status::kSuccess)
    throw std::runtime_error(std::string("CUTLASS: ") + cutlassGetStatusString(status));
}

template <class Gemm>
typename Gemm::Arguments arguments_of(const support::Formula& formula, int multiprocessors, int swizzle) {
  const auto [m, n, k] = Extents{formula.c.rows, formula.c.cols, formula.b.rows};
  const auto by_rows = [](std::int64_t length) { return cute::make_stride(length, cute::_1{}, std::int64_t{0}); };
  typename Gemm::Arguments arguments{
      cutlass::gemm::GemmUniversalMode::kGemm,
      {static_cast<int>(m), static_cast<int>(n), static_cast<int>(k)},
      {static_cast<const Element*>(formula.a.data), by_rows(k), static_cast<const Element*>(formula.b.data),
       by_rows(k)},
      {{formula.alpha, 0}, nullptr, by_rows(n), static_cast<Element*>(formula.c.data), by_rows(n)}};
  arguments.hw_info.sm_count = multiprocessors;
  arguments.scheduler.max_swizzle_size = swizzle;
  return arguments;
}

template <class Gemm>
void add_algorithms(const Buffers& buffers, Stream stream, std::vector<Call>& calls) {
  const int multiprocessors = support::device_properties().multiProcessorCount;
  for (const int swizzle : {1, 4, 8}) {
    const auto first = arguments_of<Gemm>(buffers.formula(0), multiprocessors, swizzle);
    check(Gemm::can_implement(first));
    const auto workspace = std::make_shared<support::DeviceBuffer>(Gemm::get_workspace_size(first) + 1);
    calls.emplace_back([=, &buffers](int copy) {
      constexpr bool dependent_launch = true;
      check(Gemm{}.run(arguments_of<Gemm>(buffers.formula(copy), multiprocessors, swizzle), workspace->data(), stream,
                       nullptr, dependent_launch));
    });
  }
}

}  // namespace

std::vector<Call> cutlass_algorithms(const Buffers& buffers, Stream stream) {
  std::vector<Call> calls;
  add_algorithms<Cooperative>(buffers, stream, calls);
  add_algorithms<PingPong>(buffers, stream, calls);
  return calls;
}

}  // namespace weft::profiler
