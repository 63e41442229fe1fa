// A tile in shared memory, and how a warp moves fragments in and out of it.
#pragma once

#include <weft/arch/atoms.hpp>
#include <weft/core/tensor.hpp>
#include <weft/thread/threadwise_copy.hpp>

namespace weft::detail {

// The tile has the same contiguous (inner) dimension as in global memory. That dimension is cut into panels of at most
// 128 bytes. A panel's 16-byte chunks are swizzled, so that the same chunk at 8 consecutive outer indices fills all the
// banks. TMA writes this layout and wgmma reads it. A panel's width also divides Granule.
template <class T, int Rows, int Columns, bool KMajor, int Granule = 0>
struct SharedTile {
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

  WEFT_HOST_DEVICE static constexpr auto in_memory_order(T* data) { return shared_tensor<16>(data, memory_layout()); }
  WEFT_HOST_DEVICE static constexpr auto by_rows(T* data) { return shared_tensor<16>(data, row_layout()); }
};

// A warp's fragment in a SharedTile, given as a tensor of (tile down, tile across, lane, value). It moves by ldmatrix
// and stmatrix where the layout is made of their matrices, and by threadwise copy otherwise.
template <class Tile, bool ByMatrices, class TensorType>
class SharedFragment {
  using W = Window<TensorType>;
  static constexpr int in_word = 4 / bytes_of<typename Tile::Value>;
  static constexpr bool transposed = !Tile::k_major;

 public:
  WEFT_DEVICE SharedFragment(const TensorType& tensor, int down, int across, int lane)
      : tensor_(tensor), down_(down), across_(across), lane_(lane) {}

  WEFT_DEVICE FragmentOf<W> read() const {
    if constexpr (ByMatrices) {
      FragmentOf<W> fragment{};
      WEFT_UNROLL
      for (int i = 0; i < whole; i += 4 * in_word) {
        fragment.template set_vector<4 * in_word>(i, load_matrices<4, transposed>(row_address<4>(i)));
      }
      if constexpr (whole < W::size) {
        fragment.template set_vector<2 * in_word>(whole, load_matrices<2, transposed>(row_address<2>(whole)));
      }
      return fragment;
    } else {
      return load(W(tensor_, down_, across_, lane_));
    }
  }

  template <Target target>
  WEFT_DEVICE void write(const FragmentOf<W>& fragment) const {
    if constexpr (ByMatrices && target == Target::sm90) {
      WEFT_UNROLL
      for (int i = 0; i < whole; i += 8)
        store_matrices<4, transposed>(row_address<4>(i), fragment.template vector<8>(i));
      if constexpr (whole < W::size)
        store_matrices<2, transposed>(row_address<2>(whole), fragment.template vector<4>(whole));
    } else {
      store(W(tensor_, down_, across_, lane_), fragment);
    }
  }

 private:
  static constexpr int whole = W::size - W::size % (4 * in_word);  // values that move four matrices at a time

  // ldmatrix and stmatrix take the address of one 16-byte row from each lane. A matrix is one word from each lane, so
  // its row r starts with the first value of lane 4 r or, transposed, with value r % 2 of lane r / 2.
  template <int Matrices>
  WEFT_DEVICE auto* row_address(int first_value) const {
    const int r = lane_index() % 8;
    const int value = first_value + lane_index() / 8 % Matrices * in_word;
    return tensor_.data +
           tensor_.descriptor.offset({down_, across_, transposed ? r / 2 : 4 * r, value + (transposed ? r % 2 : 0)});
  }

  TensorType tensor_;
  int down_;
  int across_;
  int lane_;
};

template <class Tile, bool ByMatrices, class TensorType>
WEFT_DEVICE SharedFragment<Tile, ByMatrices, TensorType> shared_fragment(const TensorType& tensor, int down, int across,
                                                                         int lane) {
  return {tensor, down, across, lane};
}

}  // namespace weft::detail
