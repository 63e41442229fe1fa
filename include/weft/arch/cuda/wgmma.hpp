// wgmma: four consecutive warps multiply 64 x N x 16 asynchronously. sm90.
//
// An operand in shared memory is a matrix descriptor (see ../matrix_descriptor.hpp). It is "transposed" if its rows,
// not its K, are contiguous. Registers and shared memory that a wgmma uses belong to it until wgmma_wait.
#pragma once

#include <cstdint>
#include <type_traits>

#include <weft/arch/cuda/wgmma_widths.hpp>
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
WEFT_DEVICE void pin_register(std::uint32_t& value) { asm volatile("" : "+r"(value)::"memory"); }
WEFT_DEVICE void pin_register(std::int32_t& value) { asm volatile("" : "+r"(value)::"memory"); }

#define WEFT_WGMMA_HEAD(n, type, flag)                                                                         \
  "{.reg .pred p; setp.ne.b32 p, %" #flag ", 0; wgmma.mma_async.sync.aligned.m64n" #n "k16.f32." type "." type \
  " {" WEFT_NAMES_##n "}, "

#define WEFT_WGMMA_SHARED(n, type, i0, i1, i2, i3, i4)                                          \
  asm volatile(WEFT_WGMMA_HEAD(n, type, i0) "%" #i1 ", %" #i2 ", p, 1, 1, %" #i3 ", %" #i4 ";}" \
               : WEFT_VALUES_##n                                                                \
               : "r"(int{accumulate}), "l"(a), "l"(b), "n"(int{TransposedA}), "n"(int{TransposedB}))

#define WEFT_WGMMA_REGISTERS(n, type, i0, i1, i2, i3, i4, i5, i6)                                                     \
  asm volatile(WEFT_WGMMA_HEAD(n, type, i0) "{%" #i1 ", %" #i2 ", %" #i3 ", %" #i4 "}, %" #i5 ", p, 1, 1, %" #i6 ";}" \
               : WEFT_VALUES_##n                                                                                      \
               : "r"(int{accumulate}), "r"(a[0]), "r"(a[1]), "r"(a[2]), "r"(a[3]), "l"(b), "n"(int{TransposedB}))

// d = a * b, plus d if `accumulate`. The size of d gives the width.
#define WEFT_DEFINE_WGMMA(n, i0, i1, i2, i3, i4, i5, i6)                                                   \
  template <class T, bool TransposedA, bool TransposedB>                                                   \
  WEFT_DEVICE void wgmma(Array<float, (n) / 2>& d, std::uint64_t a, std::uint64_t b, bool accumulate) {    \
    if constexpr (std::is_same_v<T, bf16>) {                                                               \
      WEFT_WGMMA_SHARED(n, "bf16", i0, i1, i2, i3, i4);                                                    \
    } else {                                                                                               \
      WEFT_WGMMA_SHARED(n, "f16", i0, i1, i2, i3, i4);                                                     \
    }                                                                                                      \
  }                                                                                                        \
  template <class T, bool TransposedB>                                                                     \
  WEFT_DEVICE void wgmma(Array<float, (n) / 2>& d, const Words<16>& a, std::uint64_t b, bool accumulate) { \
    if constexpr (std::is_same_v<T, bf16>) {                                                               \
      WEFT_WGMMA_REGISTERS(n, "bf16", i0, i1, i2, i3, i4, i5, i6);                                         \
    } else {                                                                                               \
      WEFT_WGMMA_REGISTERS(n, "f16", i0, i1, i2, i3, i4, i5, i6);                                          \
    }                                                                                                      \
  }

WEFT_FOR_EACH_WGMMA_WIDTH(WEFT_DEFINE_WGMMA)

#undef WEFT_DEFINE_WGMMA
#undef WEFT_WGMMA_REGISTERS
#undef WEFT_WGMMA_SHARED
#undef WEFT_WGMMA_HEAD

}  // namespace weft::detail
