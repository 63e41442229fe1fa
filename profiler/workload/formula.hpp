// All that one call computes from. Weft, the peer and the reference each read this.
#pragma once

#include <cstdint>

#include <optional>

#include "instances/convolution_shape.hpp"
#include "profiler/workload/dense_matrix.hpp"

namespace weft::profiler {

struct Formula {
  // In a convolution, a row of A is a pixel of the input. Each expert is a batch of B alone.
  DenseMatrix a{};
  DenseMatrix b{};
  DenseMatrix c{};
  catalog::Variant variant = catalog::Variant::plain;
  bool fast_math = false;
  float alpha = 1;

  // Empty where the variant has no use for them.
  DenseMatrix bias{};
  DenseMatrix a_scales{};
  DenseMatrix b_scales{};
  // Where each expert's rows start, and where the last one's end.
  DenseMatrix offsets{};
  catalog::ConvolutionShape convolution{};
  // If B is quantised, Weft gets these three, and `b` holds the values that they stand for.
  std::optional<Quantisation> quantisation{};
  DenseMatrix codes{};
  DenseMatrix group_scales{};
  DenseMatrix zero_points{};
};

// How many times smaller than B its codes are.
constexpr std::size_t shrinkage(const Quantisation& quantisation) { return quantisation.codes == Codes::int4 ? 4 : 2; }

// Of the values in A and B. Integers are spread so that they use most of their bits.
constexpr float standard_deviation(catalog::Element element) { return element == catalog::Element::int8 ? 32 : 1; }

}  // namespace weft::profiler
