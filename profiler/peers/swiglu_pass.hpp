// The kernel that follows cuBLASLt, which cannot fuse SwiGLU.
#pragma once

#include "instances/device.hpp"
#include "profiler/workload/dense_matrix.hpp"

namespace weft::profiler {

class SwigluPass {
 public:
  // Throws std::runtime_error unless `c` is made of whole 16-byte vectors.
  explicit SwigluPass(const DenseMatrix& c);

  // Twice as wide as C: the gate, and then the up half.
  [[nodiscard]] const DenseMatrix& input() const { return input_; }

  void enqueue(Stream stream) const;

 private:
  DenseMatrix c_;
  DenseMatrix input_;
  catalog::DeviceBuffer memory_;
};

}  // namespace weft::profiler
