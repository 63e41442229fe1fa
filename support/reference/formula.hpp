// All that one call computes from. The reference reads this, and so do the profiler's calls of Weft and of a peer.
#pragma once

#include <cstdint>
#include <optional>

#include "support/operations/convolution_shape.hpp"
#include "support/reference/dense_matrix.hpp"

namespace weft::support {

struct Formula {
  // In a convolution, a row of A is a pixel of the input. Each expert is a batch of B alone.
  DenseMatrix a{};
  DenseMatrix b{};
  DenseMatrix c{};
  Variant variant = Variant::plain;
  bool fast_math = false;
  float alpha = 1;

  // Empty where the variant has no use for them.
  DenseMatrix bias{};
  DenseMatrix a_scales{};
  DenseMatrix b_scales{};
  // Where each expert's rows start, and where the last one's end.
  DenseMatrix offsets{};
  ConvolutionShape convolution{};
  // If B is quantised or block-scaled, Weft gets these, and `b` holds the values that they stand for.
  std::optional<Quantisation> quantisation{};
  DenseMatrix codes{};
  DenseMatrix group_scales{};
  DenseMatrix zero_points{};
  DenseMatrix global_scales{};
  // The same for the fp8 A of such a B. `a` and `b` are then bf16.
  DenseMatrix a_codes{};
  DenseMatrix a_block_scales{};

  [[nodiscard]] bool has_block_scales() const { return a_block_scales.rows > 0; }
};

}  // namespace weft::support
