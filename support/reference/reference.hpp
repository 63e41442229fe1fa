// The float64 reference of the tests and the profiler. It shares no addressing with the library that it checks.
#pragma once

#include <cmath>
#include <cstdint>

#include "support/reference/formula.hpp"
#include "support/runtime/for_each_index.hpp"

namespace weft::support {

struct Expected {
  double value;
  // How much an error in a sum grows on its way to C.
  float gain;
  // What the epilogue's own approximations may add.
  float slack;
};

// The batch or the expert whose B gives this element of C.
WEFT_DEVICE_FUNCTOR inline std::int64_t batch_of_b(const Formula& formula, Position at) {
  const auto* offsets = static_cast<const std::int32_t*>(formula.offsets.data);
  if (offsets == nullptr) return at.batch;
  std::int64_t expert = 0;
  while (offsets[expert + 1] <= at.row) ++expert;
  return expert;
}

// What a convolution's output pixel sees at index `k` of a filter.
WEFT_DEVICE_FUNCTOR inline double pixel_at(const Formula& formula, std::int64_t pixel, std::int64_t k) {
  const auto& [images, channels, height, width] = formula.convolution;
  const std::int64_t tap = k / channels;
  const std::int64_t output_row = pixel / width.output();
  const std::int64_t y =
      output_row % height.output() * height.stride + tap / width.filter * height.dilation - height.padding;
  const std::int64_t x = pixel % width.output() * width.stride + tap % width.filter * width.dilation - width.padding;
  if (y < 0 || y >= height.input || x < 0 || x >= width.input) return 0;
  return load(formula.a,
              ((output_row / height.output() * height.input + y) * width.input + x) * channels + k % channels);
}

// The sum over K for one element of A * B.
struct DotProduct {
  double value = 0;
  // The sum of the terms' magnitudes, which bounds the error of any order of addition.
  double magnitude = 0;
};

WEFT_DEVICE_FUNCTOR inline DotProduct dot_product(const Formula& formula, Position at) {
  const DenseMatrix& a = formula.a;
  const DenseMatrix& b = formula.b;
  const std::int64_t a_step = a.storage == Storage::row ? 1 : a.rows;
  const std::int64_t b_step = b.storage == Storage::row ? b.cols : 1;
  std::int64_t in_a = offset_of(a, {at.batch, at.row, 0});
  std::int64_t in_b = offset_of(b, {batch_of_b(formula, at), 0, at.column});
  const bool convolves = formula.variant == Variant::conv;
  // The tests give floats, and run this loop unoptimised beside the emulator, so floats are read without a call.
  const bool floats = !convolves && a.element == Element::f32 && b.element == Element::f32;
  const auto* a_floats = static_cast<const float*>(a.data);
  const auto* b_floats = static_cast<const float*>(b.data);

  double value = 0;
  double magnitude = 0;
  for (std::int64_t k = 0; k < b.rows; ++k, in_a += a_step, in_b += b_step) {
    const double term = floats ? static_cast<double>(a_floats[in_a]) * b_floats[in_b]
                               : (convolves ? pixel_at(formula, at.row, k) : load(a, in_a)) * load(b, in_b);
    value += term;
    magnitude += fabs(term);
  }
  return {value, magnitude};
}

// GELU in its tanh form. The first constant is the square root of 2 / pi.
WEFT_HOST_DEVICE double gelu(double x) { return x / 2 * (1 + tanh(0.7978845608028654 * (x + 0.044715 * x * x * x))); }

WEFT_HOST_DEVICE double silu(double x) { return x / (1 + exp(-x)); }

// One scale serves every index, and none is a scale of 1.
WEFT_DEVICE_FUNCTOR inline double scale_at(const DenseMatrix& scales, std::int64_t index) {
  return scales.cols == 0 ? 1 : load(scales, index % scales.cols);
}

WEFT_DEVICE_FUNCTOR inline Expected evaluate(const Formula& formula, Position at) {
  // Neither GELU nor SiLU is steeper. The hardware's tanh, which either may use, is good to 2^-11.
  constexpr double steepest = 1.13;
  constexpr double tanh_error = 0x1p-11;
  const auto expected = [&](double value, double gain, double slack) {
    return Expected{value, static_cast<float>(gain * formula.alpha), static_cast<float>(slack)};
  };

  const double product = formula.alpha * dot_product(formula, at).value;
  if (formula.variant == Variant::bias_gelu) {
    const double x = product + load(formula.bias, at.column);
    return expected(gelu(x), steepest, fabs(x) * tanh_error);
  }
  if (formula.variant == Variant::swiglu) {
    const double up = formula.alpha * dot_product(formula, {at.batch, at.row, at.column + formula.c.cols}).value;
    const double gate = silu(product);
    // The 1 covers the product of the two errors.
    return expected(gate * up, steepest * (fabs(up) + 1) + fabs(gate), fabs(product * up) * tanh_error);
  }
  const double scale = scale_at(formula.a_scales, at.row) * scale_at(formula.b_scales, at.column);
  return expected(product * scale, scale, 0);
}

}  // namespace weft::support
