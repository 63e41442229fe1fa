// MFMA, and the hint that spreads other work among it.
#pragma once

#include <hip/hip_runtime.h>

#include <cstdint>
#include <type_traits>

#include <weft/arch/hip/elements.hpp>
#include <weft/arch/hip/execution.hpp>
#include <weft/arch/matrix_rules.hpp>
#include <weft/arch/types.hpp>
#include <weft/core/integers.hpp>

namespace weft::detail {

template <class T>
inline constexpr bool is_e5m2 = std::is_same_v<T, e5m2> || std::is_same_v<T, e5m2_fnuz>;

template <int Size, class Accumulators>
WEFT_DEVICE Accumulators mfma_of_int8(std::int64_t a, std::int64_t b, Accumulators accumulators) {
#if defined(__gfx90a__)
  // Its instructions take half the K. Each gets the same half of both operands' values, so the sum is the same.
  WEFT_UNROLL
  for (int i = 0; i < 2; ++i) {
    const int x = bit_cast<Vector<int, 2>>(a)[i];
    const int y = bit_cast<Vector<int, 2>>(b)[i];
    if constexpr (Size == 16) accumulators = __builtin_amdgcn_mfma_i32_16x16x16i8(x, y, accumulators, 0, 0, 0);
    if constexpr (Size == 32) accumulators = __builtin_amdgcn_mfma_i32_32x32x8i8(x, y, accumulators, 0, 0, 0);
  }
#else
  if constexpr (Size == 16) accumulators = __builtin_amdgcn_mfma_i32_16x16x32_i8(a, b, accumulators, 0, 0, 0);
  if constexpr (Size == 32) accumulators = __builtin_amdgcn_mfma_i32_32x32x16_i8(a, b, accumulators, 0, 0, 0);
#endif
  return accumulators;
}

// gfx942 and gfx950 have instructions of the same names, each for its own encoding. AMD calls e5m2 bf8.
template <class T, class U, int Size, class Accumulators>
WEFT_DEVICE Accumulators mfma_of_fp8([[maybe_unused]] std::int64_t a, [[maybe_unused]] std::int64_t b,
                                     Accumulators accumulators) {
#if defined(__gfx942__) || defined(__gfx950__)
  if (is_fnuz<T> == (pass_target == Target::gfx950)) __builtin_trap();
#define WEFT_MFMA(a_is_e5m2, b_is_e5m2, types)                                                                        \
  if constexpr (is_e5m2<T> == (a_is_e5m2) && is_e5m2<U> == (b_is_e5m2)) {                                             \
    if constexpr (Size == 16) accumulators = __builtin_amdgcn_mfma_f32_16x16x32_##types(a, b, accumulators, 0, 0, 0); \
    if constexpr (Size == 32) accumulators = __builtin_amdgcn_mfma_f32_32x32x16_##types(a, b, accumulators, 0, 0, 0); \
  }
  WEFT_MFMA(false, false, fp8_fp8)
  WEFT_MFMA(false, true, fp8_bf8)
  WEFT_MFMA(true, false, bf8_fp8)
  WEFT_MFMA(true, true, bf8_bf8)
#undef WEFT_MFMA
#else
  __builtin_trap();
#endif
  return accumulators;
}

template <class T, class U, int Size, class Operand, class Accumulators>
WEFT_DEVICE Accumulators usual_mfma(const Operand& a, const Operand& b, Accumulators c) {
  using Halves = Vector<std::conditional_t<std::is_same_v<T, f16>, _Float16, short>, 4>;
  using Given = std::conditional_t<is_half<T>, Halves, std::conditional_t<sizeof(T) == 1, std::int64_t, T>>;
  const auto x = bit_cast<Given>(a);
  const auto y = bit_cast<Given>(b);
  if constexpr (std::is_same_v<T, bf16>) {
    if constexpr (Size == 16) c = __builtin_amdgcn_mfma_f32_16x16x16bf16_1k(x, y, c, 0, 0, 0);
    if constexpr (Size == 32) c = __builtin_amdgcn_mfma_f32_32x32x8bf16_1k(x, y, c, 0, 0, 0);
  } else if constexpr (std::is_same_v<T, f16>) {
    if constexpr (Size == 16) c = __builtin_amdgcn_mfma_f32_16x16x16f16(x, y, c, 0, 0, 0);
    if constexpr (Size == 32) c = __builtin_amdgcn_mfma_f32_32x32x8f16(x, y, c, 0, 0, 0);
  } else if constexpr (is_int8<T>) {
    c = mfma_of_int8<Size>(x, y, c);
  } else if constexpr (is_fp8<T>) {
    c = mfma_of_fp8<T, U, Size>(x, y, c);
  } else if constexpr (std::is_same_v<T, double>) {
    c = __builtin_amdgcn_mfma_f64_16x16x4f64(x, y, c, 0, 0, 0);
  } else {
    if constexpr (Size == 16) c = __builtin_amdgcn_mfma_f32_16x16x4f32(x, y, c, 0, 0, 0);
    if constexpr (Size == 32) c = __builtin_amdgcn_mfma_f32_32x32x2f32(x, y, c, 0, 0, 0);
  }
  return c;
}

template <class T, class U, int Size, class Operand, class Accumulators>
WEFT_DEVICE Accumulators deep_mfma([[maybe_unused]] const Operand& a, [[maybe_unused]] const Operand& b,
                                   Accumulators c) {
#if defined(__gfx950__)
  using Halves = Vector<std::conditional_t<std::is_same_v<T, f16>, _Float16, __bf16>, 8>;
  using Given = std::conditional_t<is_half<T>, Halves, Vector<int, Operand::size>>;
  const auto x = bit_cast<Given>(a);
  const auto y = bit_cast<Given>(b);
  if constexpr (std::is_same_v<T, bf16>) {
    if constexpr (Size == 16) c = __builtin_amdgcn_mfma_f32_16x16x32_bf16(x, y, c, 0, 0, 0);
    if constexpr (Size == 32) c = __builtin_amdgcn_mfma_f32_32x32x16_bf16(x, y, c, 0, 0, 0);
  } else if constexpr (std::is_same_v<T, f16>) {
    if constexpr (Size == 16) c = __builtin_amdgcn_mfma_f32_16x16x32_f16(x, y, c, 0, 0, 0);
    if constexpr (Size == 32) c = __builtin_amdgcn_mfma_f32_32x32x16_f16(x, y, c, 0, 0, 0);
  } else if constexpr (is_int8<T>) {
    if constexpr (Size == 16) c = __builtin_amdgcn_mfma_i32_16x16x64_i8(x, y, c, 0, 0, 0);
    if constexpr (Size == 32) c = __builtin_amdgcn_mfma_i32_32x32x32_i8(x, y, c, 0, 0, 0);
  } else {
    // The two formats, and then zeros that choose the instruction without scales.
    c = __builtin_amdgcn_mfma_scale_f32_16x16x128_f8f6f4(x, y, c, int{is_e5m2<T>}, int{is_e5m2<U>}, 0, 0, 0, 0);
  }
#else
  __builtin_trap();
#endif
  return c;
}

// d += a * b for one Size x Size tile, where Size is 16 or 32, a holds T and b holds U. A lane gives usual_mfma_words
// of each operand, or on gfx950 deep_mfma_words, and holds Size * Size / 64 accumulators. ../mfma_atom.hpp says which.
// Accumulators of int8 wrap around. For 16-bit operands, gfx90a flushes subnormal inputs and results to zero.
template <class T, int Size, class U = T, int Count>
WEFT_DEVICE void mfma(AccumulatorOf<T>* d, const Array<std::uint32_t, Count>& a, const Array<std::uint32_t, Count>& b) {
  check_mfma<T, U, Size, Count>();
  constexpr int count = Size * Size / warp_size;
  Vector<AccumulatorOf<T>, count> accumulators;
  WEFT_UNROLL
  for (int i = 0; i < count; ++i) accumulators[i] = d[i];
  if constexpr (Count == usual_mfma_words<T>) {
    accumulators = usual_mfma<T, U, Size>(a, b, accumulators);
  } else {
    accumulators = deep_mfma<T, U, Size>(a, b, accumulators);
  }
  WEFT_UNROLL
  for (int i = 0; i < count; ++i) d[i] = accumulators[i];
}

// A store to shared memory waits for an older load. If it moved above the newer ones, none would be in flight
// meanwhile.
WEFT_DEVICE void keep_stores_after_loads() {
  constexpr int vector_kind = 0x2, scalar_kind = 0x4, mfma_kind = 0x8, shared_load_kind = 0x100;
  __builtin_amdgcn_sched_barrier(vector_kind | scalar_kind | mfma_kind | shared_load_kind);
}

// Asks for the instructions of one kind that are due in a step, if Count of them are spread over the steps from First
// to before Last.
template <int Kind, int Count, int First, int Last, int Step>
WEFT_DEVICE void schedule_share() {
  constexpr int due = Count * (Step + 1 - First) / (Last - First) - Count * (Step - First) / (Last - First);
  if constexpr (Step >= First && Step < Last && due > 0) __builtin_amdgcn_sched_group_barrier(Kind, due, 0);
}

// Ends a stretch of code with so many of each, and asks the compiler to spread the loads and stores among the MFMAs.
// A wave issues in order, so only then do they hide under the matrix unit's work. Loads go in the first half, and those
// from shared memory well ahead. Stores go in the second. Nothing moves across the end.
template <int Mfmas, int GlobalLoads, int SharedStores, int SharedLoads>
WEFT_DEVICE void interleave_with_mfmas() {
  constexpr int mfma_kind = 0x8, global_load_kind = 0x20, shared_load_kind = 0x100, shared_store_kind = 0x200;
  constexpr int steps = 16;
  constexpr int leading = ceil_div(SharedLoads, 4);
  schedule_share<shared_load_kind, leading, 0, 1, 0>();
  [&]<int... Step>(Indices<Step...>) __attribute__((always_inline)) {
    ((schedule_share<mfma_kind, Mfmas, 0, steps, Step>(),
      schedule_share<shared_load_kind, SharedLoads - leading, 0, steps / 2, Step>(),
      schedule_share<global_load_kind, GlobalLoads, 0, steps / 2, Step>(),
      schedule_share<shared_store_kind, SharedStores, steps / 2, steps - 1, Step>()),
     ...);
  }(IndicesBelow<steps>{});
  __builtin_amdgcn_sched_barrier(0);
}

}  // namespace weft::detail
