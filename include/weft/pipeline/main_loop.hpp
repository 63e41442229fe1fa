// What the pipelines have in common.
#pragma once

#include <weft/block/tiled_atom.hpp>
#include <weft/core/plan.hpp>
#include <weft/feed/feed.hpp>
#include <weft/feed/register_ring.hpp>
#include <weft/pipeline/handover.hpp>
#include <weft/schedule/work.hpp>

namespace weft {

// A pipeline runs a block from its first instruction to its last. These constants size the launch and the plan.
template <class P>
concept Pipeline = requires {
  { P::threads } -> std::convertible_to<int>;
  { P::min_stages } -> std::convertible_to<int>;
  { P::max_stages } -> std::convertible_to<int>;  // more would not help
  { P::barriers_per_stage } -> std::convertible_to<int>;
  { P::stage_phases } -> std::convertible_to<Phases>;
  { P::multicasts } -> std::convertible_to<bool>;
};

// Its other half: run takes two OperandFeeds, the block GEMM, the epilogue and the block's context.
template <class P, int Stages, class A, class B, class Gemm, class Epilogue, class Block>
concept RunsWith = requires(A& a, B& b, Gemm& gemm, Epilogue& epilogue, const Block& block) {
  P::template run<Stages>(a, b, gemm, epilogue, block);
};

namespace detail {

// At most how many of the newest K blocks the block GEMM still uses when it returns. It sizes the stages and the rings,
// before there is a block GEMM to ask.
constexpr int lag_of(const Config& config) {
  return config.instruction == Instruction::wgmma && !config.scale_sums ? 1 : 0;
}

// Whether each element of a tile takes two registers.
constexpr bool has_wide_accumulators(const Config& config, int element_bytes) {
  return element_bytes == 8 || config.scale_sums || config.instruction == Instruction::split_float;
}

// The registers that a multiplying thread spends on accumulators and rings.
constexpr int held_registers(const Config& config, int element_bytes, bool fp8) {
  const auto [m, n, k] = config.tile;
  const int through_ring = for_amd ? 1 : 0;
  const int a = m * (config.a_staging == Staging::direct ? config.warps.n : through_ring);
  const int b = n * (config.b_staging == Staging::direct ? config.warps.m : through_ring);
  // With no direct operand, a ring holds a converted B. Its codes take up to one more slot.
  const int converted = holds_ring(config) && !has_direct_feed(config) ? n * config.warps.m * (config.ring + 1) : 0;
  const int accumulators =
      m * n * config.warps.k * (has_wide_accumulators(config, element_bytes) || promotes(config, fp8) ? 2 : 1);
  return (accumulators + ((a + b) * config.ring + converted) * k * element_bytes / 4) /
         (config.warps.m * config.warps.n * config.warps.k * warp_size);
}

template <int Count>
WEFT_DEVICE int next_of(int i) {
  return i + 1 == Count ? 0 : i + 1;
}

}  // namespace detail
}  // namespace weft
