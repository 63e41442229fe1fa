// The descriptor of a convolution's patches, and TMA's view of it in im2col mode.
#pragma once

#include <cstdint>
#include <type_traits>

#include <weft/operand/described.hpp>

namespace weft {

struct Area {
  std::int64_t height = 0;
  std::int64_t width = 0;
};

struct Convolution {
  std::int64_t images = 0;
  std::int64_t channels = 0;
  Area input{};
  Area filter{};
  Area padding{};  // on each side
  Area stride{1, 1};
  Area dilation{1, 1};

  // Empty if the filter does not fit, or the convolution makes no sense.
  [[nodiscard]] constexpr Area output() const { return {along(&Area::height), along(&Area::width)}; }

 private:
  [[nodiscard]] constexpr std::int64_t along(std::int64_t Area::* axis) const {
    const std::int64_t room = input.*axis + 2 * (padding.*axis) - dilation.*axis * (filter.*axis - 1) - 1;
    return room < 0 || stride.*axis < 1 ? 0 : room / (stride.*axis) + 1;
  }
};

namespace detail {

// A box has the channels of one place in the filter, for consecutive pixels of the output.
class PatchBoxes {
 public:
  static BoxPlan<PatchBoxes> plan(const void* data, int element_bytes, const Convolution& convolution,
                                  BoxRequest request) {
    const auto& [images, channels, input, filter, padding, stride, dilation] = convolution;
    const Area output = convolution.output();
    const Area reach{(filter.height - 1) * dilation.height, (filter.width - 1) * dilation.width};
    const auto within_limits = [&](std::int64_t Area::* axis) {
      const std::int64_t upper = convolution.padding.*axis - reach.*axis;
      return -(convolution.padding.*axis) >= im2col_least_corner && upper >= im2col_least_corner &&
             upper <= im2col_most_corner && convolution.stride.*axis <= im2col_most_step &&
             reach.*axis <= im2col_most_shift && convolution.input.*axis > 0 && output.*axis > 0;
    };
    const std::int64_t pixel_bytes = channels * element_bytes;
    const std::int64_t image_bytes = input.height * input.width * pixel_bytes;
    const std::int64_t k = filter.height * filter.width * channels;
    if (!within_limits(&Area::height) || !within_limits(&Area::width) || images * k == 0 ||
        channels % request.inner != 0 || image_bytes > tma_max_stride_bytes ||
        max(images * output.height * output.width, k) > tma_max_extent) {
      return {};
    }

    const auto pair = [](std::int64_t width, std::int64_t height) {
      return Array<int, 2>{static_cast<int>(width), static_cast<int>(height)};
    };
    const auto divisor = [](std::int64_t length) { return BasicDivisor<int>(static_cast<int>(length)); };
    PatchBoxes boxes;
    boxes.window_ = {.lower = pair(-padding.width, -padding.height),
                     .upper = pair(padding.width - reach.width, padding.height - reach.height),
                     .step = pair(stride.width, stride.height)};
    boxes.dilation_ = pair(dilation.width, dilation.height);
    boxes.output_width_ = divisor(output.width);
    boxes.output_height_ = divisor(output.height);
    boxes.channels_ = divisor(channels);
    boxes.filter_width_ = divisor(filter.width);
    boxes.k_ = static_cast<int>(k);
    return {.possible = true,
            .spec = {.data = data,
                     .element_bytes = element_bytes,
                     .rank = 4,
                     .extents = {channels, input.width, input.height, images, 1},
                     .stride_bytes = {0, pixel_bytes, input.width * pixel_bytes, image_bytes},
                     .box = {request.inner, request.outer, 1, 1, 1},
                     .window = boxes.window_},
            .boxes = boxes};
  }

  static bool add_batch(TensorMapSpec&, std::int64_t, std::int64_t) { return false; }

  // Beyond K it asks for channels that the images lack, which are zeros.
  WEFT_DEVICE PixelCorner at(BoxCorner corner) const {
    const bool within = corner.inner < k_;
    const auto [place, channel] = divide(within ? corner.inner : 0, channels_);
    const auto [filter_row, filter_column] = divide(place, filter_width_);
    const auto [rows, column] = divide(corner.outer, output_width_);
    const auto [image, row] = divide(rows, output_height_);
    return {{within ? channel : static_cast<int>(channels_), window_.lower[0] + column * window_.step[0],
             window_.lower[1] + row * window_.step[1], image},
            {static_cast<std::uint16_t>(filter_column * dilation_[0]),
             static_cast<std::uint16_t>(filter_row * dilation_[1])}};
  }

 private:
  PixelWindow window_{};
  Array<int, 2> dilation_{};
  BasicDivisor<int> output_width_{};
  BasicDivisor<int> output_height_{};
  BasicDivisor<int> channels_{};
  BasicDivisor<int> filter_width_{};
  int k_ = 0;
};

// The chain of transforms, which is all that threads need, and the convolution that it was made from.
template <class Chain>
struct Patches : Chain {
  Convolution convolution;
};

template <class Chain>
inline constexpr bool is_chain<Patches<Chain>> = true;

template <class Chain>
struct MemoryOf<Patches<Chain>> {
  static BoxPlan<PatchBoxes> boxes(const void* data, int element_bytes, const Patches<Chain>& patches,
                                   BoxRequest request) {
    return PatchBoxes::plan(data, element_bytes, patches.convolution, request);
  }

  static AffineMap<2> covered(const Patches<Chain>& patches) {
    const Convolution& shape = patches.convolution;
    return affine_map(dense(shape.images * shape.input.height * shape.input.width, shape.channels));
  }
};

template <int Vector, class T>
auto patches_of(const T* images, const Convolution& convolution) {
  const auto& [count, channels, input, filter, padding, stride, dilation] = convolution;
  const Area output = convolution.output();

  const auto nhwc = dense(count, input.height, input.width, Multiple<Vector>{channels});
  const auto padded = transform(nhwc, pass_through(), pad(padding.height, padding.height),
                                pad(padding.width, padding.width), pass_through());
  // image, output row, filter row, output column, filter column, channel
  const auto patches = transform(
      padded, pass_through(), embed(tuple(output.height, filter.height), tuple(stride.height, dilation.height)),
      embed(tuple(output.width, filter.width), tuple(stride.width, dilation.width)), pass_through());
  const auto matrix = transform(reorder<0, 1, 3, 2, 4, 5>(patches), merge<3>(), merge<3>());
  return global_tensor<min(Vector * bytes_of<T>, 16)>(
      images, Patches<std::remove_const_t<decltype(matrix)>>{matrix, convolution});
}

}  // namespace detail
}  // namespace weft
