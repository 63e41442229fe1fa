// How mma.sync and wgmma spell their K and their types. K is 32 bytes for all, and float stands for tf32.
#pragma once

#include <cstdint>

#include <weft/core/elements.hpp>

// An asm operand whose characters nvcc splices into the instruction, so that one statement serves many types. Clang
// lacks the constraint, and only has to parse this for its tools.
#ifdef __NVCC__
#define WEFT_SPLICED(characters) "C"(characters)
#else
#define WEFT_SPLICED(characters) "n"(sizeof(characters))
#endif

namespace weft::detail {

template <class T, class U>
struct MmaTypes;

#define WEFT_SPELL(T, U, k, sum, operands)                                \
  template <>                                                             \
  struct MmaTypes<T, U> {                                                 \
    static constexpr char mma[] = k ".row.col." sum "." operands "." sum; \
    static constexpr char wgmma[] = k "." sum "." operands;               \
  }

WEFT_SPELL(bf16, bf16, "k16", "f32", "bf16.bf16");
WEFT_SPELL(f16, f16, "k16", "f32", "f16.f16");
WEFT_SPELL(float, float, "k8", "f32", "tf32.tf32");
WEFT_SPELL(e4m3, e4m3, "k32", "f32", "e4m3.e4m3");
WEFT_SPELL(e4m3, e5m2, "k32", "f32", "e4m3.e5m2");
WEFT_SPELL(e5m2, e4m3, "k32", "f32", "e5m2.e4m3");
WEFT_SPELL(e5m2, e5m2, "k32", "f32", "e5m2.e5m2");
WEFT_SPELL(std::int8_t, std::int8_t, "k32", "s32", "s8.s8");

#undef WEFT_SPELL

}  // namespace weft::detail
