// A 2-D convolution as a GEMM whose A is a descriptor over the images. No im2col buffer is ever written.
//
//   weft::gemm(weft::im2col<8>(x, convolution),         // (image, row, column) x (filter row, filter column, channel)
//              weft::col_major(filters, r * s * c, k),  // [k][r][s][c]
//              weft::row_major(y, n * p * q, k));       // NHWC
#pragma once

#include <cstdint>

#include <weft/gemm.hpp>
#include <weft/operand/patches.hpp>

namespace weft {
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

}  // namespace detail

// The matrix of the patches of NHWC images, or the reason why there is none. Either goes where A goes. It is read in
// vectors of up to Vector channels, so the channels must be a multiple of that, and `images` aligned to a vector.
template <int Vector = 1, class T>
auto im2col(const T* images, const Convolution& convolution) {
  static_assert(Vector > 0 && (Vector & (Vector - 1)) == 0, "a vector is a power of two of channels");
  const auto* data = reinterpret_cast<const detail::Element<T>*>(images);
  using View = Result<decltype(detail::patches_of<Vector>(data, convolution))>;
  const Status status = detail::check_convolution(convolution, Vector);
  return status.ok() ? View(detail::patches_of<Vector>(data, convolution)) : View(status);
}

}  // namespace weft
