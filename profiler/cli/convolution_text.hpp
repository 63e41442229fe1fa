// A convolution as the command line spells it.
#pragma once

#include <string>

#include "support/operations/convolution_shape.hpp"

namespace weft::profiler {

// The input is NxHxWxC. Each of the others is HxW, or one number for both.
struct ConvolutionText {
  std::string input;
  std::string window = "3";
  std::string padding = "0";
  std::string stride = "1";
  std::string dilation = "1";
};

// Throws std::invalid_argument with the flag and the cause.
support::ConvolutionShape parse_convolution(const ConvolutionText& text);

}  // namespace weft::profiler
