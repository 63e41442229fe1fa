// From a dispatch to what the cost model knows of it.
#pragma once

#include <cstdint>

#include <weft/device/costs/cost_inputs.hpp>
#include <weft/device/launch/dispatch.hpp>

namespace weft::detail {

// What the busiest block does, and with how many others.
inline void note_occupation(CostInputs& inputs, const Dispatch& dispatch, const DeviceInfo& device) {
  const auto real = [](std::int64_t value) { return static_cast<double>(value); };
  const Schedule schedule = with_slices_as_tiles(dispatch.schedule);
  const std::int64_t resident = schedule.resident_clusters;
  const std::int64_t iterations = ceil_div(PersistentWalk<>::cluster_tile_count(schedule), resident);
  inputs.iterations = real(iterations);
  inputs.k_blocks = real(iterations) * ceil_div(schedule.k_blocks, schedule.cluster.k * schedule.split_k);

  if (const LastWave last = last_wave(schedule); last.cluster_tiles > 0) {
    inputs.k_blocks = real(iterations - 1) * schedule.k_blocks + StreamKWalk<>::run_length(schedule);
    inputs.partials_read = last.k_slices - 1;
    inputs.partials_written = last.helper_iterations;
  }
  const int room = max(dispatch.kernel.resident_clusters[1] / device.multiprocessors, 1);
  const std::int64_t blocks = running_blocks(dispatch.schedule);
  inputs.blocks = real(blocks);
  inputs.sharing = real(ceil_div(blocks * room, resident * ClusterLayout::size_of(schedule.cluster)));
  inputs.room = room;
}

// `tile` is a tile's extent along the contiguous dimension.
inline double alignment_of(const StridedMemory& matrix, int tile) {
  constexpr int line_bytes = 128;
  const std::int64_t starts = (matrix.outer > 1 ? matrix.stride : 0) | (matrix.inner > tile ? tile : 0);
  return gcd(static_cast<int>(starts * matrix.element_bytes % line_bytes), line_bytes);
}

inline CostInputs cost_inputs_of(const Dispatch& dispatch, const Problem& problem, const DeviceInfo& device) {
  const auto real = [](auto value) { return static_cast<double>(value); };
  const Instance& instance = *dispatch.instance;
  const Config& config = dispatch.config;
  // The rows of a tensor or an image cost the L2 about as much as those of a matrix that is aligned to this.
  constexpr double described_alignment = 64;
  const Shape tile = config.tile;
  const bool direct_b = config.b_staging == Staging::direct;
  const bool quantised = instance.b.code_bits > 0;
  const bool takes_pairs = problem.a.meets({8}) && problem.b.meets({8});
  const StridedMemory a = dispatch.workspace.a_bytes > 0 ? realigned(problem.a) : problem.a;
  const StridedMemory b = dispatch.workspace.b_bytes > 0 ? realigned(problem.b) : problem.b;
  CostInputs inputs{
      .m = real(problem.m),
      .n = real(problem.n),
      .k = real(problem.k_of_product()),
      .batches = real(problem.grouped ? 1 : problem.products),
      .distinct_bs = real(problem.along_k ? problem.products : min(problem.b.batches, problem.busy_products())),
      .a_bytes = real(a.element_bytes),
      .b_bytes = quantised ? instance.b.code_bits / 8.0 : a.element_bytes,
      .c_bytes = real(problem.c.element_bytes),
      .a_alignment = instance.a.described ? described_alignment : alignment_of(a, instance.a.k_major ? 0 : tile.m),
      .b_alignment = alignment_of(instance.b.packed ? StridedMemory{} : b, instance.b.k_major ? 0 : tile.n),
      .c_alignment = alignment_of(problem.c, instance.c_row_major ? tile.n : tile.m),
      .tile_m = real(tile.m),
      .tile_n = real(tile.n),
      .tile_k = real(tile.k),
      .swapped = real(config.first_operand == FirstOperand::b),
      .widest = real(instance.widths.widest),
      .warps = real(ClusterLayout::size_of(config.warps)),
      .depth = real(direct_b || for_amd ? config.ring : stages_of(dispatch)),
      .wgmma = real(config.instruction == Instruction::wgmma),
      .fma = real(config.instruction == Instruction::fma),
      .tma = real(config.main_loop == MainLoop::warp_specialised),
      .unaligned = real(config.alignment == tma_alignment ? 0
                        : takes_pairs                     ? 1
                                                          : 2),
      .direct_b = real(direct_b),
      .packed_b = real(instance.b.packed || for_amd),
      .quantised = real(quantised),
      .fp4 = real(instance.b.fp4 && !instance.fp8),
      .promoted = real(promotes(config, instance.fp8) || config.instruction == Instruction::split_float),
      .block_scaled = real(instance.block_scaled),
      .follows_others = real(instance.fuses_tensors && !quantised && !for_amd),
      .staged_c = real(config.c_staging == Staging::shared),
      .transposed_c = real(instance.c_row_major == (config.first_operand == FirstOperand::b)),
      .awaited_bytes = real(instance.awaited_bytes),
      .tiles_m = real(dispatch.schedule.tiles.m),
      .tiles_n = real(dispatch.schedule.tiles.n),
      .cluster_m = real(config.cluster.m),
      .cluster_n = real(config.cluster.n),
      .cluster_k = real(config.cluster.k),
      .split_k = real(config.split_k),
      .multiprocessors = real(device.multiprocessors),
      .realigned_bytes = real(dispatch.workspace.a_bytes + dispatch.workspace.b_bytes)};
  note_occupation(inputs, dispatch, device);
  return inputs;
}

}  // namespace weft::detail
