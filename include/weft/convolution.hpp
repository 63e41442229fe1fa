// A 2-D convolution as a GEMM whose A is a descriptor over the images. No im2col buffer is ever written.
//
//   weft::gemm(weft::im2col<8>(x, convolution),         // (image, row, column) x (filter row, filter column, channel)
//              weft::col_major(filters, r * s * c, k),  // [k][r][s][c]
//              weft::row_major(y, n * p * q, k));       // NHWC
#pragma once

#include <cstdint>

#include <weft/gemm.hpp>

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

inline Status check_convolution(const Convolution& convolution, int vector) {
  constexpr std::int64_t most = std::int64_t{1} << 30;
  const auto check = [](const char* name, Area area, std::int64_t least) {
    const std::int64_t value = area.height < least || area.height > most ? area.height : area.width;
    if (value >= least && value <= most) return Status{};
    return invalid_argument("a convolution's ", name, " must be from ", least, " to 2^30, not ", value);
  };
  const auto& [images, channels, input, filter, padding, stride, dilation] = convolution;
  Status status = first_failure({check("images and channels", {images, channels}, 0), check("input", input, 0),
                                 check("filter", filter, 1), check("padding", padding, 0), check("stride", stride, 1),
                                 check("dilation", dilation, 1)});
  if (!status.ok()) return status;
  if (channels % vector != 0)
    return invalid_argument("im2col<", vector, "> needs a multiple of ", vector, " channels, not ", channels);
  const auto fits = [](Area area, std::int64_t first, std::int64_t second) {
    return __uint128_t{1} * area.height * area.width * max<std::int64_t>(first, 1) * max<std::int64_t>(second, 1) <=
           max_span_bytes / 4;
  };
  const Area padded{input.height + 2 * padding.height, input.width + 2 * padding.width};
  if (fits(padded, images, channels) && fits(filter, channels, 1)) return {};
  return invalid_argument("a convolution's padded images, and its filter, may have at most 2^48 elements");
}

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
  return global_tensor<min(Vector * bytes_of<T>, 16)>(images, matrix);
}

}  // namespace detail

// The matrix of the patches of NHWC images, or the reason why there is none. Either goes where A goes. It is read in
// vectors of up to Vector channels, so the channels must be a multiple of that, and `images` aligned to a vector.
template <int Vector = 1, class T>
auto im2col(const T* images, const Convolution& convolution) {
  static_assert(Vector > 0 && (Vector & (Vector - 1)) == 0, "a vector is a power of two of channels");
  const auto* data = reinterpret_cast<const detail::Element<T>*>(images);
  using Patches = Result<decltype(detail::patches_of<Vector>(data, convolution))>;
  const Status status = detail::check_convolution(convolution, Vector);
  return status.ok() ? Patches(detail::patches_of<Vector>(data, convolution)) : Patches(status);
}

}  // namespace weft
