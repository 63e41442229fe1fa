// One compiled GEMM kernel, with its type erased.
#pragma once

#include <cstdint>
#include <limits>
#include <type_traits>

#include <weft/device/views.hpp>
#include <weft/grid/gridwise_gemm.hpp>
#include <weft/grid/resolve.hpp>

namespace weft::detail {

// All that a launch needs but the Call.
struct LaunchRequest {
  Problem problem;  // A and B may have moved to the workspace
  Schedule schedule;
  WorkspaceSlots slots;
  float alpha;
  float beta;
  Reuse b_reuse;
  int early_k_blocks;
  Stream stream;
};

struct OperandLimits {
  Needs needs;
  int max_peers;
  bool packed;
  bool realignable;
};

struct Instance {
  Config config;  // resolved, stages included, with no schedule
  Kernel kernel;
  OperandLimits a;
  OperandLimits b;
  bool multicasts;
  bool splits_cluster;
  bool splits_workspace;
  bool sums_in_order;  // each element of C is one chain of the hardware's steps along K, in the usual order
  Status (*launch)(const LoadedKernel& kernel, const LaunchRequest& request, const void* call);
};

template <class Operand>
inline constexpr bool is_plain = !Operand::packed && std::is_same_v<typename Operand::Operation, Identity>;

template <class CallType>
inline constexpr OperandFacts facts_of{CallType::B::packed, is_plain<typename CallType::A>,
                                       is_plain<typename CallType::B>, CallType::template C<false>::rows_are_lines};

template <class Gemm, class CallType>
Status launch_gemm(const LoadedKernel& kernel, const LaunchRequest& request, const void* erased_call) {
  const auto& call = *static_cast<const CallType*>(erased_call);
  // NOLINTNEXTLINE(misc-misplaced-const): it is the handle of the stream that is constant
  const auto& [problem, schedule, slots, alpha, beta, b_reuse, early_k_blocks, stream] = request;
  using C = typename CallType::template C<Gemm::Tiled::swapped>;

  Status status;
  const typename Gemm::Arguments arguments{
      Gemm::FeedA::arguments(make_operand<typename CallType::A>(problem.a, call.a), {schedule.cluster.n}, status),
      Gemm::FeedB::arguments(make_operand<typename CallType::B>(problem.b, call.b), {schedule.cluster.m, b_reuse},
                             status),
      Gemm::Output::arguments(make_operand<C>(problem.c, {}), {alpha, beta, slots, call.function}, status),
      typename Gemm::Map(schedule),
      ClusterLayout(schedule.cluster),
      early_k_blocks};
  if (!status.ok()) return status;

  const std::int64_t blocks = arguments.map.blocks();
  if (blocks > std::numeric_limits<int>::max()) {
    return unsupported("the tile map asks for ", blocks, " blocks, but a grid holds at most 2^31 - 1");
  }
  return launch_kernel(kernel, static_cast<int>(blocks), arguments.cluster.size(), stream, &arguments);
}

template <class Feed, class Operand>
OperandLimits limits_of() {
  return {Feed::needs(), Feed::max_peers, Operand::packed, is_plain<Operand>};
}

// `config` is resolved and has no schedule.
template <Config config, bool SplitsK, class CallType, class Parts, class Unit>
Instance make_instance() {
  using A = typename CallType::A;
  using B = typename CallType::B;
  using C = typename CallType::template C<config.first_operand == FirstOperand::b>;
  using Gemm = GridwiseGemm<config, SplitsK, A, B, C, typename CallType::Function, Parts>;
  Config complete = config;
  complete.stages = Gemm::stages;
  return {complete,
          kernel_of<Gemm, Unit>(),
          limits_of<typename Gemm::FeedA, A>(),
          limits_of<typename Gemm::FeedB, B>(),
          Gemm::MainLoop::multicasts,
          Gemm::Output::splits_cluster,
          Gemm::Output::splits_workspace && requires { Gemm::Map::slots(Schedule{}); },
          config.warps.k == 1 && Gemm::Tiled::Atom::in_usual_k_order,
          &launch_gemm<Gemm, CallType>};
}

}  // namespace weft::detail
