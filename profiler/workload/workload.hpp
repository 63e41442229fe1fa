// What an operation needs to know besides M, N and K, and the sizes that follow.
#pragma once

#include <cstddef>
#include <cstdint>
#include <string>

#include "profiler/shapes/shapes.hpp"
#include "profiler/workload/routing.hpp"
#include "support/reference/formula.hpp"

namespace weft::profiler {

// How many times smaller than B its codes are.
inline std::size_t shrinkage(const support::Formula& formula) {
  if (formula.quantisation && detail::bits_of(formula.quantisation->codes) == 4) return 4;
  return formula.codes.rows > 0 ? 2 : 1;
}

// Of the values in A and B. Integers are spread so that they use most of their bits.
constexpr float standard_deviation(support::Element element) { return element == support::Element::int8 ? 32 : 1; }

struct Workload {
  // B's storage here is how it lies before any packing.
  support::Signature signature;
  bool fast_math = false;
  // Of batches or of experts.
  std::int64_t count = 1;
  Routing routing = Routing::even;
  support::ConvolutionShape convolution;
  bool block_scales = false;
  bool after_kernel = false;
  bool split_float = false;

  // Its matrices have no data yet.
  [[nodiscard]] support::Formula formula(const Extents& shape) const;

  [[nodiscard]] double multiply_adds(const Extents& shape) const;
  // Each operand counts once, and an expert with no rows not at all: the least that any kernel must move.
  [[nodiscard]] double bytes_moved(const Extents& shape) const;

  // What the signature's name leaves out, such as "64 experts; skewed". It may be empty.
  [[nodiscard]] std::string details() const;
};

// The GEMM that computes a convolution.
Extents extents_of(const support::ConvolutionShape& convolution, std::int64_t filters);

}  // namespace weft::profiler
