// One element of a formula, in float64. It shares no addressing with the library that it checks.
#pragma once

#include <cmath>
#include <cstdint>

#include "profiler/measure/for_each_index.hpp"
#include "profiler/workload/formula.hpp"

namespace weft::profiler {

struct Position {
  std::int64_t batch;
  std::int64_t row;
  std::int64_t column;
};

struct Expected {
  double value;
  // How much an error in a sum grows on its way to C.
  float gain;
  // What the epilogue's own approximations may add.
  float slack;
};

WEFT_PROFILER_DEVICE inline std::int64_t offset_of(const DenseMatrix& matrix, Position at) {
  const bool by_rows = matrix.storage == catalog::Storage::row;
  return at.batch * matrix.rows * matrix.cols +
         (by_rows ? at.row * matrix.cols + at.column : at.column * matrix.rows + at.row);
}

WEFT_PROFILER_DEVICE inline Position position_of(const DenseMatrix& matrix, std::int64_t offset) {
  const std::int64_t batch = offset / (matrix.rows * matrix.cols);
  const std::int64_t within = offset % (matrix.rows * matrix.cols);
  if (matrix.storage == catalog::Storage::row) return {batch, within / matrix.cols, within % matrix.cols};
  return {batch, within % matrix.rows, within / matrix.rows};
}

WEFT_PROFILER_DEVICE inline double load(const DenseMatrix& matrix, std::int64_t offset) {
  using catalog::Element;
  if (matrix.element == Element::bf16) return static_cast<const bf16*>(matrix.data)[offset];
  if (matrix.element == Element::f16) return static_cast<const f16*>(matrix.data)[offset];
  if (matrix.element == Element::e4m3) return static_cast<const e4m3*>(matrix.data)[offset];
  if (matrix.element == Element::e5m2) return static_cast<const e5m2*>(matrix.data)[offset];
  if (matrix.element == Element::e4m3_fnuz) return static_cast<const e4m3_fnuz*>(matrix.data)[offset];
  if (matrix.element == Element::e5m2_fnuz) return static_cast<const e5m2_fnuz*>(matrix.data)[offset];
  if (matrix.element == Element::int8) return static_cast<const std::int8_t*>(matrix.data)[offset];
  if (matrix.element == Element::int32) return static_cast<const std::int32_t*>(matrix.data)[offset];
  return static_cast<const float*>(matrix.data)[offset];
}

// The batch or the expert whose B gives this element of C.
WEFT_PROFILER_DEVICE inline std::int64_t batch_of_b(const Formula& formula, Position at) {
  const auto* offsets = static_cast<const std::int32_t*>(formula.offsets.data);
  if (offsets == nullptr) return at.batch;
  std::int64_t expert = 0;
  while (offsets[expert + 1] <= at.row) ++expert;
  return expert;
}

// What a convolution's output pixel sees at index `k` of a filter.
WEFT_PROFILER_DEVICE inline double pixel_at(const Formula& formula, std::int64_t pixel, std::int64_t k) {
  const auto& [images, channels, height, width] = formula.convolution;
  const std::int64_t tap = k / channels;
  const std::int64_t line = pixel / width.output();
  const std::int64_t y = line % height.output() * height.stride + tap / width.filter * height.dilation - height.padding;
  const std::int64_t x = pixel % width.output() * width.stride + tap % width.filter * width.dilation - width.padding;
  if (y < 0 || y >= height.input || x < 0 || x >= width.input) return 0;
  return load(formula.a, ((line / height.output() * height.input + y) * width.input + x) * channels + k % channels);
}

// An element of alpha * A * B.
WEFT_PROFILER_DEVICE inline double product_at(const Formula& formula, Position at) {
  const std::int64_t batch = batch_of_b(formula, at);
  double sum = 0;
  for (std::int64_t k = 0; k < formula.b.rows; ++k) {
    const double a = formula.variant == catalog::Variant::conv
                         ? pixel_at(formula, at.row, k)
                         : load(formula.a, offset_of(formula.a, {at.batch, at.row, k}));
    sum += a * load(formula.b, offset_of(formula.b, {batch, k, at.column}));
  }
  return formula.alpha * sum;
}

// One scale serves every index, and none is a scale of 1.
WEFT_PROFILER_DEVICE inline double scale_at(const DenseMatrix& scales, std::int64_t index) {
  return scales.cols == 0 ? 1 : load(scales, index % scales.cols);
}

WEFT_PROFILER_DEVICE inline Expected evaluate(const Formula& formula, Position at) {
  // Neither GELU nor SiLU is steeper. The hardware's tanh, which either may use, is good to 2^-11.
  constexpr double steepest = 1.13;
  constexpr double tanh_error = 0x1p-11;
  const auto expected = [&](double value, double gain, double slack) {
    return Expected{value, static_cast<float>(gain * formula.alpha), static_cast<float>(slack)};
  };

  const double product = product_at(formula, at);
  if (formula.variant == catalog::Variant::bias_gelu) {
    const double x = product + load(formula.bias, at.column);
    const double gelu = x / 2 * (1 + tanh(0.7978845608028654 * (x + 0.044715 * x * x * x)));
    return expected(gelu, steepest, fabs(x) * tanh_error);
  }
  if (formula.variant == catalog::Variant::swiglu) {
    const double up = product_at(formula, {at.batch, at.row, at.column + formula.c.cols});
    const double silu = product / (1 + exp(-product));
    // The 1 covers the product of the two errors.
    return expected(silu * up, steepest * (fabs(up) + 1) + fabs(silu), fabs(product * up) * tanh_error);
  }
  const double scale = scale_at(formula.a_scales, at.row) * scale_at(formula.b_scales, at.column);
  return expected(product * scale, scale, 0);
}

}  // namespace weft::profiler
