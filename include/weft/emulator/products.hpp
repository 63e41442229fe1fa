// The arithmetic of mma.sync and wgmma. A kernel compiles only that of the types that it multiplies.
#pragma once

#include <cstdint>
#include <type_traits>

#include <weft/emulator/machine.hpp>
#include <weft/emulator/operands.hpp>

namespace weft::detail::emulation {

// K is 32 bytes of any type. Both operands are moved in halves: A is 16 x K, and B is K x 8.
using HalvesOfA = std::uint16_t[16][16];
using HalvesOfB = std::uint16_t[16][8];

// d[i] += a * b[i], for i below `tiles`.
using Product = void (*)(Tile* d, const HalvesOfA& a, const HalvesOfB* b, int tiles);

// Each sum is taken in the order of K and rounded to nearest, wherever its element lies in the tile.
struct RoundedSums {
  template <int Depth>
  WEFT_MODEL_HOT static void add(Tile& d, const float (&a)[16][Depth], const Four (&b)[Depth][2]) {
    for (int row = 0; row < 16; row += 2) {
      Four* accumulators = reinterpret_cast<Four*>(&d) + 2 * row;
      Four upper_left = accumulators[0], upper_right = accumulators[1], lower_left = accumulators[2],
           lower_right = accumulators[3];
      for (int k = 0; k < Depth; ++k) {
        upper_left += a[row][k] * b[k][0];
        upper_right += a[row][k] * b[k][1];
        lower_left += a[row + 1][k] * b[k][0];
        lower_right += a[row + 1][k] * b[k][1];
      }
      accumulators[0] = upper_left;
      accumulators[1] = upper_right;
      accumulators[2] = lower_left;
      accumulators[3] = lower_right;
    }
  }
};

// The tile holds the bits of 32-bit integers.
struct WrappingAccumulation {
  template <int Depth>
  WEFT_MODEL_HOT static void add(Tile& d, const float (&a)[16][Depth], const Four (&b)[Depth][2]) {
    Tile products{};
    RoundedSums::add(products, a, b);
    for (int i = 0; i < 16 * 2; ++i)
      add_wrapping(reinterpret_cast<Four*>(&d)[i], reinterpret_cast<const Four*>(&products)[i]);
  }
};

// Hopper's fp8 wgmma, roughly: the products and the old sum are cut to the 14 bits from the leading bit of the largest
// of them, and their sum to its own leading 14.
struct TruncatedSums {
  template <int Depth>
  WEFT_MODEL_HOT static void add(Tile& d, const float (&a)[16][Depth], const Four (&b)[Depth][2]) {
    constexpr int fraction_bits = 13;
    constexpr int exponent_field = 0x7F800000;
    for (int i = 0; i < 16 * 2; ++i) {
      Four& accumulators = reinterpret_cast<Four*>(&d)[i];
      Four terms[Depth + 1];
      for (int k = 0; k < Depth; ++k) terms[k] = a[i / 2][k] * b[k][i % 2];
      terms[Depth] = accumulators;

      Four rounded{};
      Four power = Four{} + 0x1p-100F;  // keeps the unit and its reciprocal normal
      for (const Four& term : terms) {
        const auto leading = reinterpret_cast<Four>(reinterpret_cast<FourIntegers>(term) & exponent_field);
        power = leading > power ? leading : power;
        rounded += term;
      }
      const FourIntegers finite = reinterpret_cast<FourIntegers>(power) != exponent_field;
      const Four scale = float{1 << fraction_bits} / power;
      FourIntegers units{};
      for (const Four& term : terms) {
        units += __builtin_convertvector(finite ? term * scale : Four{}, FourIntegers);
      }
      const auto total = reinterpret_cast<FourIntegers>(__builtin_convertvector(units, Four) / scale);
      accumulators = finite ? reinterpret_cast<Four>(total & -(1 << (23 - fraction_bits))) : rounded;
    }
  }
};

// NVIDIA's matrix units take a float as tf32: they ignore its low 13 bits.
template <class T>
WEFT_MODEL_HOT void widen_as_nvidia(float* to, const void* from, int count) {
  widen<T>(to, from, count);
  if constexpr (std::is_same_v<T, float>) {
    for (int i = 0; i < count / 4; ++i) reinterpret_cast<FourIntegers*>(to)[i] &= -(1 << 13);
  }
}

template <class T, int Depth>
WEFT_MODEL_HOT void widen_b(Four (&to)[Depth][2], const HalvesOfB& from) {
  if constexpr (is_half<T>) {
    widen<T>(reinterpret_cast<float*>(to), from, Depth * 8);
  } else {
    for (int column = 0; column < 8; ++column) {
      std::uint16_t halves[16];
      for (int i = 0; i < 16; ++i) halves[i] = from[i][column];
      alignas(Four) float values[Depth];
      widen_as_nvidia<T>(values, halves, Depth);
      for (int k = 0; k < Depth; ++k) to[k][column / 4][column % 4] = values[k];
    }
  }
}

template <class T, class U, class FloatAccumulation = RoundedSums>
WEFT_MODEL_HOT void add_product(Tile* d, const HalvesOfA& a, const HalvesOfB* b, int tiles) {
  using Accumulation =
      std::conditional_t<std::is_same_v<AccumulatorOf<T>, float>, FloatAccumulation, WrappingAccumulation>;
  constexpr int depth = 32 / bytes_of<T>;
  alignas(Four) float wide_a[16][depth];
  widen_as_nvidia<T>(reinterpret_cast<float*>(wide_a), a, 16 * depth);
  for (int i = 0; i < tiles; ++i) {
    Four wide_b[depth][2];
    widen_b<U>(wide_b, b[i]);
    Accumulation::add(d[i], wide_a, wide_b);
  }
}

}  // namespace weft::detail::emulation
