// wgmma: four consecutive warps multiply 64 x N x 32 bytes asynchronously. sm90.
//
// An operand in shared memory is a matrix descriptor (see ../matrix_descriptor.hpp). It is "transposed" if its rows,
// not its K, are contiguous. Registers and shared memory that a wgmma uses belong to it until wgmma_wait.
#pragma once

#include <cstdint>

#include <weft/arch/cuda/mma_types.hpp>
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
WEFT_DEVICE void pin_register(std::uint32_t& value) { asm volatile("" : "+r"(value)::"memory"); }
WEFT_DEVICE void pin_register(std::int32_t& value) { asm volatile("" : "+r"(value)::"memory"); }

// The constants that end the instruction: the operands' signs, which integers lack, and then which of those in shared
// memory are transposed, which only 16-bit types can be.
template <class T, bool... Transposed>
struct WgmmaTail {
  static constexpr char text[] = ", 1, 1";
};
template <bool... Transposed>
struct WgmmaTail<std::int8_t, Transposed...> {
  static constexpr char text[] = "";
};
template <class T, bool B>
  requires is_half<T>
struct WgmmaTail<T, B> {
  static constexpr char text[] = {',', ' ', '1', ',', ' ', '1', ',', ' ', '0' + B, '\0'};
};
template <class T, bool A, bool B>
  requires is_half<T>
struct WgmmaTail<T, A, B> {
  static constexpr char text[] = {',', ' ', '1', ',', ' ', '1', ',', ' ', '0' + A, ',', ' ', '0' + B, '\0'};
};

#define WEFT_WGMMA_HEAD(n, flag, types)                                                                              \
  "{.reg .pred p; setp.ne.b32 p, %" #flag ", 0; wgmma.mma_async.sync.aligned.m64n" #n "%" #types " {" WEFT_NAMES_##n \
      "}, "

#define WEFT_DEFINE_WGMMA(Sum, constraint, n, i0, i1, i2, i3, i4, i5, i6, i7)                                   \
  template <class Types, class Tail>                                                                            \
  WEFT_DEVICE void issue_wgmma(Array<Sum, (n) / 2>& d, std::uint64_t a, std::uint64_t b, bool accumulate) {     \
    asm volatile(WEFT_WGMMA_HEAD(n, i0, i3) "%" #i1 ", %" #i2 ", p%" #i4 ";}"                                   \
                 : WEFT_VALUES_##n(constraint)                                                                  \
                 : "r"(int{accumulate}), "l"(a), "l"(b), WEFT_SPLICED(Types::wgmma), WEFT_SPLICED(Tail::text)); \
  }                                                                                                             \
  template <class Types, class Tail>                                                                            \
  WEFT_DEVICE void issue_wgmma(Array<Sum, (n) / 2>& d, const Words<16>& a, std::uint64_t b, bool accumulate) {  \
    asm volatile(WEFT_WGMMA_HEAD(n, i0, i6) "{%" #i1 ", %" #i2 ", %" #i3 ", %" #i4 "}, %" #i5 ", p%" #i7 ";}"   \
                 : WEFT_VALUES_##n(constraint)                                                                  \
                 : "r"(int{accumulate}), "r"(a[0]), "r"(a[1]), "r"(a[2]), "r"(a[3]), "l"(b),                    \
                   WEFT_SPLICED(Types::wgmma), WEFT_SPLICED(Tail::text));                                       \
  }

#define WEFT_FOR_FLOATS(...) WEFT_DEFINE_WGMMA(float, "+f", __VA_ARGS__)
#define WEFT_FOR_BOTH(...) WEFT_FOR_FLOATS(__VA_ARGS__) WEFT_DEFINE_WGMMA(std::int32_t, "+r", __VA_ARGS__)

WEFT_FOR_EACH_WGMMA_WIDTH(WEFT_FOR_BOTH, WEFT_FOR_FLOATS)

#undef WEFT_FOR_BOTH
#undef WEFT_FOR_FLOATS
#undef WEFT_DEFINE_WGMMA
#undef WEFT_WGMMA_HEAD

// d = a * b, plus d if `accumulate`. The size of d gives the width. The types are as for mma_sync, but sums of fp8 keep
// only about 14 bits.
template <class T, class U, bool TransposedA, bool TransposedB, int Size>
WEFT_DEVICE void wgmma(Array<SumOf<T>, Size>& d, std::uint64_t a, std::uint64_t b, bool accumulate) {
  check_wgmma<T, U, 2 * Size, (TransposedA || TransposedB)>();
  issue_wgmma<MmaTypes<T, U>, WgmmaTail<T, TransposedA, TransposedB>>(d, a, b, accumulate);
}

template <class T, class U, bool TransposedB, int Size>
WEFT_DEVICE void wgmma(Array<SumOf<T>, Size>& d, const Words<16>& a, std::uint64_t b, bool accumulate) {
  check_wgmma<T, U, 2 * Size, TransposedB>();
  issue_wgmma<MmaTypes<T, U>, WgmmaTail<T, TransposedB>>(d, a, b, accumulate);
}

}  // namespace weft::detail
