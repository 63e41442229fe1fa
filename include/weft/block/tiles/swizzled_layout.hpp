// How a tile lies in shared memory.
#pragma once

#include <weft/core/tensor.hpp>

namespace weft::detail {

// The tile has the same contiguous (inner) dimension as in global memory. That dimension is cut into panels of at most
// 128 bytes. A panel's 16-byte chunks are swizzled, so that the same chunk at 8 consecutive outer indices fills all the
// banks. TMA writes this layout and wgmma reads it. A panel's width also divides Granule.
template <class T, int Rows, int Columns, bool KMajor, int Granule = 0>
struct SwizzledLayout {
  using Value = T;
  static constexpr bool k_major = KMajor;
  static constexpr bool swizzled = true;
  static constexpr int size = Rows * Columns;
  static constexpr int outer = KMajor ? Rows : Columns;
  static constexpr int inner = KMajor ? Columns : Rows;
  static constexpr int panel_width = gcd(gcd(inner, Granule), 128 / bytes_of<T>);
  static constexpr int panel_bytes = panel_width * bytes_of<T>;
  static constexpr int panels = inner / panel_width;
  static_assert(panel_bytes % 16 == 0 && outer % 8 == 0,
                "a shared tile's contiguous dimension is a multiple of 16 bytes, and its other one a multiple of 8");

  // (outer, inner)
  WEFT_HOST_DEVICE static constexpr auto memory_layout() {
    constexpr auto chunks =
        dense<int>(Constant<panels>{}, Constant<outer>{}, Constant<panel_bytes / 16>{}, Constant<16 / bytes_of<T>>{});
    constexpr auto permuted = transform(chunks, pass_through(), xor_swizzle<128 / panel_bytes>(), pass_through());
    return transform(reorder<1, 0, 2, 3>(permuted), pass_through(), merge<3>());
  }

  // (row, column)
  WEFT_HOST_DEVICE static constexpr auto row_layout() { return transpose_if<!KMajor>(memory_layout()); }

  // What row_layout gives where the outer index is a multiple of 8, which the swizzle leaves alone. This is far quicker
  // to compile.
  WEFT_HOST_DEVICE static constexpr int corner_offset(int row, int column) {
    const auto along = static_cast<unsigned>(KMajor ? column : row);
    return static_cast<int>(along / panel_width * outer * panel_width + along % panel_width) +
           (KMajor ? row : column) * panel_width;
  }

  WEFT_HOST_DEVICE static constexpr auto in_memory_order(T* data) { return shared_tensor<16>(data, memory_layout()); }
  WEFT_HOST_DEVICE static constexpr auto by_rows(T* data) { return shared_tensor<16>(data, row_layout()); }
};

}  // namespace weft::detail
