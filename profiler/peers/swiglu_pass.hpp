// The kernel that follows cuBLASLt, which cannot fuse SwiGLU.
#pragma once

#include "support/reference/dense_matrix.hpp"
#include "support/runtime/device.hpp"

namespace weft::profiler {

class SwigluPass {
 public:
  // Throws std::runtime_error unless `c` is made of whole 16-byte vectors.
  explicit SwigluPass(const support::DenseMatrix& c);

  // Twice as wide as C: the gate, and then the up half.
  [[nodiscard]] const support::DenseMatrix& input() const { return input_; }

  void enqueue(Stream stream) const;

 private:
  support::DenseMatrix c_;
  support::DenseMatrix input_;
  support::DeviceBuffer memory_;
};

}  // namespace weft::profiler
