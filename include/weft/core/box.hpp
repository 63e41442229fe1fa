// What TMA is told: the memory of a tensor, the box of it that one copy moves, and where that box starts.
#pragma once

#include <cstdint>

#include <weft/core/array.hpp>

namespace weft::detail {

inline constexpr int tma_max_rank = 5;

// In im2col mode the dimensions are (channel, column, row, image). A box is box[0] channels of box[1] pixels, which
// follow one another through a window of each image, and on into the next image. Each member is (column, row).
struct PixelWindow {
  Array<int, 2> lower{};  // the first pixel
  Array<int, 2> upper{};  // the last one, counted from the image's last
  Array<int, 2> step{};   // 0 in the ordinary, tiled mode
};

// Dimension 0 is the contiguous one, and has no stride.
struct TensorMapSpec {
  const void* data = nullptr;
  int element_bytes = 1;
  int rank = 3;
  Array<std::int64_t, tma_max_rank> extents{1, 1, 1, 1, 1};
  Array<std::int64_t, tma_max_rank> stride_bytes{0, 16, 16, 16, 16};
  // box[0] is 16, 32, 64 or 128 bytes' worth, which is also the width of the swizzle (none for 16).
  Array<int, tma_max_rank> box{1, 1, 1, 1, 1};
  bool swizzled = true;  // if not, box[0] is any multiple of 16 bytes, up to 256 elements
  PixelWindow window{};

  [[nodiscard]] bool im2col() const { return window.step[0] != 0; }
};

// What differs between the maps of the matrices in a list.
struct MatrixPlace {
  const void* data;
  int inner;
  int outer;
  std::int64_t stride_bytes;
  int box_outer;
};

// Where a box starts, in elements. This one is for a map of rank 3.
struct BoxCorner {
  int inner;
  int outer;
  int batch = 0;
};

struct TensorCorner {
  Array<int, tma_max_rank> at;
};

// The first pixel is one of the window's. Each pixel is read `shift` further along (column, row).
struct PixelCorner {
  Array<int, 4> at;
  Array<std::uint16_t, 2> shift;
};

}  // namespace weft::detail
