// One compiled GEMM kernel, with its type erased.
#pragma once

#include <cstdint>
#include <limits>
#include <utility>

#include <weft/device/call/call.hpp>
#include <weft/device/launch/device_kernels.hpp>
#include <weft/device/launch/split_k_launch.hpp>
#include <weft/grid/gridwise_gemm.hpp>
#include <weft/grid/resolve.hpp>

namespace weft::detail {

struct OperandLimits {
  Needs needs;
  int max_peers;
  bool k_major;
  bool packed;
  bool described;
  bool realignable;
  int rows_multiple;
  int code_bits;  // of a quantised B
  bool fp4;
};

struct Instance {
  Config config;  // resolved, stages included, with no schedule
  Kernel kernel;
  Array<Placement, 6> regions;  // of its plan
  OperandLimits a;
  OperandLimits b;
  Widths widths;  // that its tile can have along the MMA's right operand
  int (*stages_for)(int width);
  int accumulator_bytes;
  int awaited_bytes;  // of each tile of C, whose store does not overlap the next
  Shape subtile;      // of its epilogue
  bool c_row_major;
  bool fp8;
  bool block_scaled;
  bool fuses_tensors;         // other than scalars
  bool loads_only_b = false;  // A user's feed may also read what the previous kernel writes.
  bool exclusive = false;     // so a GPU that could run it may find only a stub
  bool multicasts;
  bool splits_cluster;
  bool splits_workspace;
  bool accumulates_in_order;  // each element of C is one chain of the hardware's steps along K, in the usual order
  Status (*launch)(const LoadedKernel& kernel, const LaunchRequest& request, const void* call);

  // These are null unless it takes a split_k.
  Kernel sums_kernel{};
  Status (*launch_sums)(const LoadedKernel& kernel, const Config& config, const LaunchRequest& request,
                        const void* call) = nullptr;
};

// Whether it is one product of plain matrices, whose epilogue works on elements. Only that can have its tiles narrowed,
// or its K split over the GPU.
template <class CallType>
inline constexpr bool is_elementwise_product = std::is_same_v<typename CallType::Form, OneProduct> &&
                                               is_plain<typename CallType::A> && is_plain<typename CallType::B> &&
                                               is_plain<typename CallType::C> && !IsBlockScaled<typename CallType::A> &&
                                               !IsBlockScaled<typename CallType::B> &&
                                               bytes_of<typename CallType::C::Value> > 1 &&
                                               CallType::Fusion::traits.by_elements() && !for_amd;

// As a variable template, this would crash nvcc 12.4.
template <class CallType, class Parts = Policies, class A = typename CallType::A, class B = typename CallType::B>
constexpr OperandFacts facts_of() {
  constexpr FusionTraits fusion = CallType::Fusion::traits;
  return {.element_bytes = bytes_of<typename A::Value>,
          .fp8 = is_fp8<typename A::Value>,
          .b_packed = B::packed,
          .a_plain = is_plain<A>,
          .b_plain = is_plain<B>,
          .a_k_major = A::k_major,
          .b_k_major = B::k_major,
          .c_row_major = CallType::C::k_major,
          .b_ranges = fusion.ranges(),
          .column_span = fusion.column_span(),
          .code_bits = code_bits<B>,
          .quantisation = quantisation_of<B>,
          .own_scales = own_scales_of<B>(),
          .block_scaled = IsBlockScaled<A> || IsBlockScaled<B>,
          .b_block_width = block_width_of<B>,
          .a_by_producers = needs_producers<A>() && !replaces_pipeline<Parts>,
          .b_by_producers = needs_producers<B>() && !replaces_pipeline<Parts>,
          .fnuz = is_fnuz<typename A::Value>};
}

template <class Gemm, class CallType>
Status launch_gemm(const LoadedKernel& kernel, const LaunchRequest& request, const void* erased_call) {
  const auto& call = *static_cast<const CallType*>(erased_call);
  // NOLINTNEXTLINE(misc-misplaced-const): it is the handle of the stream that is constant
  const auto& [problem, schedule, slots, alpha, beta, b_reuse, handover, stages, stream] = request;
  const typename Gemm::A a{moved(call.a, problem.a)};
  const typename Gemm::B b{
      viewed_for<typename CallType::Fusion, typename Gemm::Tiled>(moved(call.b, problem.b), problem.n)};
  const typename Gemm::C c{moved(call.template output<Gemm::Tiled::swapped>(), problem.c)};

  constexpr Shape tile{Gemm::SideA::rows, Gemm::SideB::rows, Gemm::SideA::k};
  Status status;
  const typename Gemm::Arguments arguments{
      Gemm::FeedA::arguments(a, {.peers = schedule.cluster.n, .rows = schedule.tile.m}, status),
      Gemm::FeedB::arguments(b, {schedule.cluster.m, b_reuse, schedule.tile.n}, status),
      Gemm::Output::arguments(c, request.epilogue_options(call, problem.n / CallType::Fusion::traits.sources()),
                              status),
      call.form.template map<typename Gemm::Map>(schedule, problem, tile),
      ClusterLayout(schedule.cluster),
      handover,
      stages,
      Gemm::has_one_iteration(schedule),
      {call.a, call.template output<Gemm::Tiled::swapped>(), problem.fault}};
  if (status.ok()) status = call.form.prepare(arguments, problem, tile, stream);
  if (!status.ok()) return status;

  const std::int64_t blocks = arguments.map.blocks();
  if (blocks > std::numeric_limits<int>::max()) {
    return unsupported("the tile map asks for ", blocks, " blocks, but a grid holds at most 2^31 - 1");
  }
  return kernel.launch(static_cast<int>(blocks), arguments.cluster.size(), stream, &arguments);
}

template <class Feed, class Operand>
OperandLimits limits_of(int alignment) {
  const bool one_matrix = !BatchedOrGrouped<Operand> || IsGrouped<Operand>;
  OperandLimits limits{
      .needs = Feed::traits.needs,
      .max_peers = Feed::traits.max_peers,
      .k_major = Operand::k_major,
      .packed = Operand::packed,
      .described = IsDescribed<Operand>,
      .realignable = (is_plain<Operand> || (IsIndexed<Operand> && is_unchanged<Operand>)) && one_matrix,
      .rows_multiple = 1,
      .code_bits = code_bits<Operand>,
      .fp4 = quantisation_of<Operand>.codes == Codes::e2m1};
  if constexpr (row_run < Operand >> 0) limits.rows_multiple = Operand::rows_multiple(alignment);
  return limits;
}

// `config` is resolved and has no schedule.
template <Config config, Variation variation, class CallType, class Parts>
static Instance make_instance() {
  using A = typename CallType::A;
  using C = decltype(std::declval<CallType>().template output<config.first_operand == FirstOperand::b>());
  using Form = typename CallType::Form;
  constexpr Variation possible{.shares_tiles = variation.shares_tiles && Form::shares_tiles(config),
                               .splits_k = variation.splits_k && is_elementwise_product<CallType> &&
                                           !replaces_tile_map<Parts> && !replaces_epilogue<Parts>,
                               .narrowing = variation.narrowing,
                               .exclusive = variation.exclusive};
  using Gemm = GridwiseGemm<config, possible, A, typename CallType::B, C, typename CallType::Fusion, Form, Parts>;
  constexpr auto plan = Gemm::Memory::plan();
  constexpr bool usual_runs = facts_of<CallType>().scales_fp8() ? config.tile.k == scale_block_k : !config.scale_sums;
  Config complete = config;
  complete.stages = Gemm::Memory::stages;
  Instance instance{
      .config = complete,
      .kernel = kernel_of<Gemm>(),
      .regions = plan.regions,
      .a = limits_of<typename Gemm::FeedA, A>(config.alignment),
      .b = limits_of<typename Gemm::FeedB, typename Gemm::B>(config.alignment),
      .widths = variation.narrowing == Narrowing::tiles ? Gemm::Tiled::widths : Widths{Gemm::Tiled::rhs_rows},
      .stages_for = &Gemm::Memory::stages_for,
      .accumulator_bytes = bytes_of<typename Gemm::Tiled::Accumulator>,
      .awaited_bytes = Gemm::Output::traits.awaited_bytes,
      .subtile = Gemm::Output::traits.subtile,
      .c_row_major = CallType::C::k_major,
      .fp8 = is_fp8<typename A::Value>,
      .block_scaled = facts_of<CallType>().block_scaled,
      .fuses_tensors = !CallType::Fusion::traits.only_scalars,
      .loads_only_b = !replaces_feed<Parts>,
      .exclusive = variation.exclusive,
      .multicasts = Gemm::MainLoop::multicasts,
      .splits_cluster = Gemm::Output::traits.splits_cluster,
      .splits_workspace = Gemm::Output::traits.splits_workspace && StreamsK<typename Gemm::Map>,
      .accumulates_in_order =
          config.warps.k == 1 && Gemm::Tiled::Atom::in_usual_k_order && !config.fast_math && usual_runs,
      .launch = &launch_gemm<Gemm, CallType>};
  if constexpr (Gemm::splits_k) {
    using Atom = typename Gemm::Tiled::Atom::AccumulatorLayout;
    instance.sums_kernel = kernel_of<SliceSumsOf<Atom, CallType>>();
    instance.launch_sums = &launch_slice_sums<Atom, CallType>;
  }
  return instance;
}

}  // namespace weft::detail
