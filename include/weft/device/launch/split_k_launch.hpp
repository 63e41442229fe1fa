// The launch that follows a GEMM whose K was split over the whole GPU.
#pragma once

#include <cstdint>

#include <weft/device/launch/launch_request.hpp>
#include <weft/epilogue/k_sums/slice_sums.hpp>
#include <weft/schedule/split_k.hpp>

namespace weft::detail {

template <class Atom, class CallType>
using SliceSumsOf =
    SliceSumsKernel<Atom, AccumulatorOf<typename CallType::A::Value>, typename CallType::C, typename CallType::Fusion>;

// `config` is the GEMM kernel's.
template <class Atom>
SlotLayout slot_layout(const Config& config, const Schedule& schedule) {
  constexpr int rows = Atom::rows;
  constexpr int columns = Atom::least_width;
  const Shape tile = from_lhs(config.tile, config);
  const Shape warps = from_lhs(config.warps, config);
  return {.swapped = config.first_operand == FirstOperand::b,
          .slices = schedule.split_k,
          .tile_columns = static_cast<int>(padded_tiles(schedule).n),
          .lhs_warps = warps.m,
          .lhs_atoms = tile.m / rows,
          .rhs_atoms = from_lhs(schedule.tile, config).n / columns,
          .warp_atoms = tile.n / warps.n / columns,
          .slot_atoms = tile.m / rows * (tile.n / columns)};
}

template <class Atom, class CallType>
Status launch_slice_sums(const LoadedKernel& kernel, const Config& config, const LaunchRequest& request,
                         const void* erased_call) {
  using Sums = SliceSumsOf<Atom, CallType>;
  const auto& call = *static_cast<const CallType*>(erased_call);
  const Problem& problem = request.problem;
  int team_warps = 1;
  while (team_warps < Sums::warps && team_warps * Sums::slices_at_once < request.schedule.split_k) team_warps *= 2;
  const auto across = static_cast<int>(ceil_div(problem.n, Sums::side));
  const typename Sums::Arguments arguments{.c = moved(call.c, problem.c),
                                           .options = request.epilogue_options(call, problem.n),
                                           .layout = slot_layout<Atom>(config, request.schedule),
                                           .team_warps = team_warps,
                                           .squares_across = across,
                                           .squares = static_cast<int>(ceil_div(problem.m, Sums::side)) * across};
  return kernel.launch(ceil_div(arguments.squares * team_warps, Sums::warps), 1, request.stream, &arguments);
}

}  // namespace weft::detail
