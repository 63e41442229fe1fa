// Test data. It is made on the device, where it costs milliseconds, and depends only on the seed.
#pragma once

#include <cstddef>
#include <cstdint>

#include "support/reference/dense_matrix.hpp"
#include "support/runtime/device.hpp"

namespace weft::profiler {

// Zeros would draw less power and so run faster.
void fill_normal(const support::DenseMatrix& matrix, std::uint64_t seed, Stream stream);

// Floats from 1/4 to 3/4, so that a scale that is left out shows.
void fill_scales(const support::DenseMatrix& scales, std::uint64_t seed, Stream stream);

void fill_with_nan(void* data, std::size_t bytes, Stream stream);

// With NaN, or with integers beyond `largest_integer_sum`.
void poison(const support::DenseMatrix& matrix, Stream stream);

inline constexpr double largest_integer_sum = 2e9;

}  // namespace weft::profiler
