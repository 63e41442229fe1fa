// Which atom and which block GEMM a resolved Config stands for.
#pragma once

#include <type_traits>

#include <weft/block/read_ahead_gemm.hpp>
#include <weft/block/split_float_gemm.hpp>
#include <weft/feed/block_scaled_feed.hpp>
#include <weft/formats/quantised/layout.hpp>
#include <weft/pipeline/main_loop.hpp>
#include <weft/pipeline/synchronous_gemm.hpp>

namespace weft::detail {

// A lane of a wide atom holds twice as much of K. On NVIDIA that is for a direct operand that can then be loaded 16
// bytes at a time, and on AMD for the deeper MFMA of fp8.
template <Config config, class A, class B>
constexpr bool takes_wide_atom() {
  constexpr int k_bytes = config.tile.k * bytes_of<typename A::Value>;
  if (B::packed || !A::k_major || !B::k_major || config.alignment != 16) return false;
  if (for_amd) {
    return is_fp8<typename A::Value> && capabilities_of(config.target).deep_mfma && !IsBlockScaled<A> &&
           !IsBlockScaled<B> && config.instruction == Instruction::mfma_16x16 && k_bytes % (config.warps.k * 128) == 0;
  }
  return config.b_staging == Staging::direct && config.first_operand == FirstOperand::b &&
         k_bytes % (config.warps.k * 64) == 0;
}

// The fast atom of exact float needs threads to fill both operands' stages.
constexpr bool takes_outer_products(const Config& config) {
  const Shape tile = from_lhs(config.tile, config);
  const Shape warps = from_lhs(config.warps, config);
  return config.instruction == Instruction::fma && config.main_loop == MainLoop::multistage &&
         !has_direct_feed(config) && tile.m % (warps.m * OuterProduct::rows) == 0 &&
         tile.n % (warps.n * OuterProduct::least_width) == 0;
}

// AnyLayout says that neither the epilogue nor a user's own part counts on the tensor cores' layout of accumulators.
template <Config config, class A, class B, bool AnyLayout, bool Swapped = config.first_operand == FirstOperand::b>
using AtomOf =
    std::conditional_t<AnyLayout && !B::packed && takes_outer_products(config), OuterProduct,
                       AtomFor<config.instruction, typename std::conditional_t<Swapped, B, A>::Value,
                               typename std::conditional_t<Swapped, A, B>::Value, takes_wide_atom<config, A, B>()>>;

// Reading ahead pays where a multiprocessor has few warps, as it has if each holds many accumulators. Beside mma.sync
// it only costs registers, since ptxas moves those products past the barrier by itself.
template <Config config, class Tiled, class A, class B>
constexpr bool reads_ahead() {
  constexpr int least_accumulators = 64;
  if (!for_amd) return std::is_same_v<typename Tiled::Atom, OuterProduct>;
  return config.alignment == 16 && !has_direct_feed(config) && code_bits<B> == 0 && !IsBlockScaled<A> &&
         !IsBlockScaled<B> && Tiled::repeats * Tiled::atom_accumulators >= least_accumulators;
}

// Only Weft's own pipelines, which overlap, know the steps that let a product run on after the call that started it.
template <Config config, class Tiled, class A, class B, bool Overlaps>
auto choose_block_gemm() {
  using Rhs = typename std::conditional_t<Tiled::swapped, A, B>::Value;
  using Gemm =
      std::conditional_t<config.instruction == Instruction::split_float, SplitFloatGemm<Tiled>, BlockGemm<Tiled, Rhs>>;
  if constexpr (!Overlaps) {
    return std::type_identity<SynchronousGemm<Tiled, Gemm>>{};
  } else if constexpr (reads_ahead<config, Tiled, A, B>()) {
    return std::type_identity<ReadAheadGemm<Tiled, Rhs>>{};
  } else {
    return std::type_identity<Gemm>{};
  }
}

template <Config config, class Tiled, class A, class B, bool Overlaps>
using BlockGemmOf = typename decltype(choose_block_gemm<config, Tiled, A, B, Overlaps>())::type;

}  // namespace weft::detail
