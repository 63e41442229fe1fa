// wgmma: four consecutive warps multiply 64 x N x 32 bytes asynchronously. sm90.
//
// An operand in shared memory is a matrix descriptor (see ../matrix_descriptor.hpp). It is "transposed" if its rows,
// not its K, are contiguous. Registers and shared memory that a wgmma uses belong to it until wgmma_wait.
#pragma once

#include <cstdint>
#include <type_traits>

#include <weft/arch/cuda/wgmma_widths.hpp>
#include <weft/arch/matrix_rules.hpp>
#include <weft/arch/types.hpp>
#include <weft/core/elements.hpp>

namespace weft::detail {

// Comes between other accesses to a wgmma's registers and the wgmma.
WEFT_DEVICE void wgmma_fence() { asm volatile("wgmma.fence.sync.aligned;" ::: "memory"); }

WEFT_DEVICE void wgmma_commit() { asm volatile("wgmma.commit_group.sync.aligned;" ::: "memory"); }

// Waits until at most the newest Pending groups are unfinished.
template <int Pending>
WEFT_DEVICE void wgmma_wait() {
  asm volatile("wgmma.wait_group.sync.aligned %0;" ::"n"(Pending) : "memory");
}

// Keeps the compiler from moving a use of the register across a fence or a wait. It emits nothing.
WEFT_DEVICE void pin_register(float& value) { asm volatile("" : "+f"(value)::"memory"); }
WEFT_DEVICE void pin_register(double& value) { asm volatile("" : "+d"(value)::"memory"); }
WEFT_DEVICE void pin_register(std::uint32_t& value) { asm volatile("" : "+r"(value)::"memory"); }
WEFT_DEVICE void pin_register(std::int32_t& value) { asm volatile("" : "+r"(value)::"memory"); }

// The four fp8 mixes share a statement, whose text takes their digits as constants. nvcc's "C" constraint could splice
// in any type's name, but it leaves a register of zero behind, with which ptxas serialises a direct feed's wgmmas.
template <class T>
inline constexpr int exponent_digit = std::is_same_v<T, e4m3> ? 4 : 5;

#define WEFT_WGMMA(n, flag, constraint, types, operands, ...)                                                      \
  asm volatile("{.reg .pred p; setp.ne.b32 p, %" #flag ", 0; wgmma.mma_async.sync.aligned.m64n" #n types           \
               " {" WEFT_NAMES_##n "}, " operands ";}"                                                             \
               : WEFT_VALUES_##n(constraint)                                                                       \
               : "r"(int{accumulate}), "n"(exponent_digit<T>), "n"(7 - exponent_digit<T>), "n"(exponent_digit<U>), \
                 "n"(7 - exponent_digit<U>), __VA_ARGS__)

// Integers have no constants for their signs, and only 16-bit types have those for transposition.
#define WEFT_WGMMA_OF_ANY_TYPE(n, i0, i1, i2, i3, i4, operands, transposed, ...)                              \
  if constexpr (std::is_same_v<T, bf16>) {                                                                    \
    WEFT_WGMMA(n, i0, "+f", "k16.f32.bf16.bf16", operands ", p, 1, 1, " transposed, __VA_ARGS__);             \
  } else if constexpr (std::is_same_v<T, f16>) {                                                              \
    WEFT_WGMMA(n, i0, "+f", "k16.f32.f16.f16", operands ", p, 1, 1, " transposed, __VA_ARGS__);               \
  } else if constexpr (is_fp8<T>) {                                                                           \
    WEFT_WGMMA(n, i0, "+f", "k32.f32.e%" #i1 "m%" #i2 ".e%" #i3 "m%" #i4, operands ", p, 1, 1", __VA_ARGS__); \
  } else if constexpr (is_int8<T>) {                                                                          \
    WEFT_WGMMA(n, i0, "+r", "k32.s32.s8.s8", operands ", p", __VA_ARGS__);                                    \
  } else {                                                                                                    \
    WEFT_WGMMA(n, i0, "+f", "k8.f32.tf32.tf32", operands ", p, 1, 1", __VA_ARGS__);                           \
  }

// A plain array's subscripts are much quicker to compile than an Array's.
#define WEFT_DEFINE_WGMMA(n, i0, i1, i2, i3, i4, i5, i6, i7, i8, i9, i10)                                          \
  template <class T, class U, int TransposedA, int TransposedB>                                                    \
  WEFT_DEVICE void issue_wgmma(AccumulatorOf<T>(&d)[(n) / 2], std::uint64_t a, std::uint64_t b, bool accumulate) { \
    WEFT_WGMMA_OF_ANY_TYPE(n, i0, i1, i2, i3, i4, "%" #i5 ", %" #i6, "%" #i7 ", %" #i8, "l"(a), "l"(b),            \
                           "n"(TransposedA), "n"(TransposedB))                                                     \
  }                                                                                                                \
  template <class T, class U, int TransposedB>                                                                     \
  WEFT_DEVICE void issue_wgmma(AccumulatorOf<T>(&d)[(n) / 2], const std::uint32_t (&a)[4], std::uint64_t b,        \
                               bool accumulate) {                                                                  \
    WEFT_WGMMA_OF_ANY_TYPE(n, i0, i1, i2, i3, i4, "{%" #i5 ", %" #i6 ", %" #i7 ", %" #i8 "}, %" #i9, "%" #i10,     \
                           "r"(a[0]), "r"(a[1]), "r"(a[2]), "r"(a[3]), "l"(b), "n"(TransposedB))                   \
  }

// The host's pass emits none of these, so it is spared the time to parse them.
#ifdef __CUDA_ARCH__
WEFT_FOR_EACH_WGMMA_WIDTH(WEFT_DEFINE_WGMMA)
#else
template <class T, class U, int... Transposed, class... Operands>
WEFT_DEVICE void issue_wgmma(const Operands&... /*operands*/) {}
#endif

#undef WEFT_DEFINE_WGMMA
#undef WEFT_WGMMA_OF_ANY_TYPE
#undef WEFT_WGMMA

// d = a * b, plus d if `accumulate`. The size of d gives the width. The types are as for mma_sync, but sums of fp8 keep
// only about 14 bits.
template <class T, class U, bool TransposedA, bool TransposedB, int Size>
WEFT_DEVICE void wgmma(Array<AccumulatorOf<T>, Size>& d, std::uint64_t a, std::uint64_t b, bool accumulate) {
  check_wgmma<T, U, 2 * Size, (TransposedA || TransposedB)>();
  issue_wgmma<T, U, TransposedA, TransposedB>(d.items, a, b, accumulate);
}

template <class T, class U, bool TransposedB, int Size>
WEFT_DEVICE void wgmma(Array<AccumulatorOf<T>, Size>& d, const Words<16>& a, std::uint64_t b, bool accumulate) {
  check_wgmma<T, U, 2 * Size, TransposedB>();
  issue_wgmma<T, U, TransposedB>(d.items, a.items, b, accumulate);
}

}  // namespace weft::detail
