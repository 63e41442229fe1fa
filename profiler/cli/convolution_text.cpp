#include "profiler/cli/convolution_text.hpp"

#include <cstddef>
#include <cstdint>
#include <sstream>
#include <stdexcept>
#include <vector>

#include "profiler/shapes/numbers.hpp"
#include "profiler/shapes/shapes.hpp"

namespace weft::profiler {
namespace {

std::vector<std::int64_t> parse_numbers(const std::string& flag, const std::string& text) {
  std::vector<std::int64_t> numbers;
  std::istringstream parts(text + "x");
  for (std::string part; std::getline(parts, part, 'x');) {
    try {
      numbers.push_back(parse_whole(part, flag == "--padding" ? 0 : 1, largest_extent));
    } catch (const std::invalid_argument& error) {
      throw std::invalid_argument("a number in " + flag + " " + error.what());
    }
  }
  return numbers;
}

support::ConvolutionAxis parse_axis(const ConvolutionText& text, std::int64_t input, std::size_t axis) {
  const auto along = [axis](const std::string& flag, const std::string& pair) {
    const std::vector<std::int64_t> numbers = parse_numbers(flag, pair);
    if (numbers.size() > 2) throw std::invalid_argument(flag + " takes HxW, or one number for both");
    return numbers[axis % numbers.size()];
  };
  const support::ConvolutionAxis result{input, along("--window", text.window), along("--padding", text.padding),
                                        along("--stride", text.stride), along("--dilation", text.dilation)};
  if (const std::int64_t padded = input + 2 * result.padding; result.reach() > padded) {
    throw std::invalid_argument("--window spans " + std::to_string(result.reach()) +
                                " pixels, but a padded image has " + std::to_string(padded));
  }
  return result;
}

}  // namespace

support::ConvolutionShape parse_convolution(const ConvolutionText& text) {
  const std::vector<std::int64_t> input = parse_numbers("--conv", text.input);
  if (input.size() != 4) throw std::invalid_argument("--conv takes NxHxWxC, such as 32x56x56x64");
  const support::ConvolutionShape shape{input[0], input[3], parse_axis(text, input[1], 0),
                                        parse_axis(text, input[2], 1)};
  const auto& [images, channels, height, width] = shape;
  for (const Extents& factors :
       {Extents{images, height.input, width.input}, Extents{images, height.output(), width.output()},
        Extents{channels, height.filter, width.filter}}) {
    if (factors.multiply_adds() > largest_extent) {
      throw std::invalid_argument("--conv gives a matrix an extent over " + std::to_string(largest_extent));
    }
  }
  return shape;
}

}  // namespace weft::profiler
