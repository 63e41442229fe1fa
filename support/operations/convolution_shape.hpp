// The sizes of a 2-D convolution, for code that must compile without the kernels.
#pragma once

#include <cstdint>

#include <weft/core/qualifiers.hpp>

namespace weft::support {

// The conv operations promise this of a pixel's channels, so that A is loaded in whole vectors.
inline constexpr int pixel_alignment_bytes = 16;

struct ConvolutionAxis {
  std::int64_t input = 1;
  std::int64_t filter = 1;
  std::int64_t padding = 0;
  std::int64_t stride = 1;
  std::int64_t dilation = 1;

  [[nodiscard]] WEFT_HOST_DEVICE std::int64_t reach() const { return (filter - 1) * dilation + 1; }
  [[nodiscard]] WEFT_HOST_DEVICE std::int64_t output() const { return (input + 2 * padding - reach()) / stride + 1; }
};

struct ConvolutionShape {
  std::int64_t images = 0;
  std::int64_t channels = 0;
  ConvolutionAxis height{};
  ConvolutionAxis width{};
};

}  // namespace weft::support
