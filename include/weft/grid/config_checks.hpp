// What a resolved config and the types of a call must satisfy. Each failure is one error that says what to change.
#pragma once

#include <cstdint>
#include <type_traits>

#include <weft/arch/atoms.hpp>
#include <weft/arch/matrix_rules.hpp>
#include <weft/core/config.hpp>

namespace weft::detail {

template <class A, class B, class C>
constexpr bool check_elements() {
  static_assert(is_half<A> || is_fp8<A> || is_int8<A> || std::is_same_v<A, float>,
                "A and B are bf16, f16, float, int8 or fp8");
  static_assert(std::is_same_v<A, B> || (is_fp8<A> && is_fp8<B>), "A and B must have the same type, or both be fp8");
  static_assert(std::is_same_v<C, float> || (is_half<C> && (std::is_same_v<C, A> || sizeof(A) == 1)) ||
                    (is_int8<A> && std::is_same_v<C, std::int32_t>),
                "C is float or has the type of A. With 8-bit inputs it is float, bf16 or f16, or int32 for int8");
  static_assert(for_amd || (!is_fnuz<A> && !is_fnuz<B>), "NVIDIA's GPUs have no FNUZ types: use e4m3 or e5m2");
  static_assert(!for_amd || !is_fp8<A> || (is_fnuz<A> && is_fnuz<B>),
                "on AMD, fp8 is gfx942's: use e4m3_fnuz or e5m2_fnuz");
  return true;
}

template <Config config, class Value, bool PackedB>
constexpr bool check_config() {
  constexpr Instruction instruction = config.instruction;
  static_assert(is_amd(config.target) == for_amd, "the target is another vendor's than this file is compiled for");
  static_assert((instruction == Instruction::mfma_16x16 || instruction == Instruction::mfma_32x32) == for_amd,
                "AMD has only the MFMA instructions, and NVIDIA only the others");
  static_assert(!is_fp8<Value> || config.target == Target::sm90 || config.target == Target::gfx942,
                "fp8 needs the target sm90 or gfx942");
  static_assert(instruction != Instruction::fma || std::is_same_v<Value, float>, "fma multiplies only float");
  static_assert(for_amd || !std::is_same_v<Value, float> || instruction == Instruction::fma || config.fast_math,
                "the tensor cores take float only as tf32: set fast_math to allow that");
  static_assert(!PackedB || config.tile.k % PackedLayouts<Value>::k == 0,
                "a packed B needs a multiple of 32 bytes as the tile's K, and of 64 on AMD");
  static_assert(instruction != Instruction::wgmma || config.target == Target::sm90, "wgmma needs sm90");
  static_assert(config.alignment > 0 && 16 % config.alignment == 0, "the alignment is 1, 2, 4, 8 or 16 bytes");
  static_assert(instruction != Instruction::wgmma || config.ring > 1 ||
                    (config.a_staging == Staging::shared && config.b_staging == Staging::shared),
                "wgmma keeps one slot of the ring busy, so the ring needs at least two");
  return true;
}

}  // namespace weft::detail
