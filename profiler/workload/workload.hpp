// What an operation needs to know besides M, N and K, and the sizes that follow.
#pragma once

#include <cstdint>
#include <string>

#include "profiler/shapes/shapes.hpp"
#include "profiler/workload/formula.hpp"
#include "profiler/workload/routing.hpp"

namespace weft::profiler {

struct Workload {
  // B's storage here is how it lies before any packing.
  catalog::Signature signature;
  bool fast_math = false;
  // Of batches or of experts.
  std::int64_t count = 1;
  Routing routing = Routing::even;
  catalog::ConvolutionShape convolution;

  // Its matrices have no data yet.
  [[nodiscard]] Formula formula(const Extents& shape) const;

  [[nodiscard]] double multiply_adds(const Extents& shape) const;
  // Each operand counts once, and an expert with no rows not at all: the least that any kernel must move.
  [[nodiscard]] double bytes_moved(const Extents& shape) const;

  // What the signature's name leaves out, such as "64 experts; skewed". It may be empty.
  [[nodiscard]] std::string details() const;
};

// The GEMM that computes a convolution.
Extents extents_of(const catalog::ConvolutionShape& convolution, std::int64_t filters);

}  // namespace weft::profiler
