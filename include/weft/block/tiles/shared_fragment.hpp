// How a warp moves fragments in and out of shared memory.
#pragma once

#include <weft/arch/atoms.hpp>
#include <weft/core/tensor.hpp>
#include <weft/thread/threadwise_copy.hpp>

namespace weft::detail {

// Whether every 16 bytes along a dimension of the tensor can be a row of ldmatrix.
template <class TensorType, int Dim>
inline constexpr bool has_matrix_rows = TensorType::space == Space::shared && Unguarded<typename TensorType::Layout> &&
                                        TensorType::vector_width(Dim) * bytes_of<typename TensorType::Value> == 16;

// A warp's fragment, given as a tensor of (tile down, tile across, lane, value). It moves by ldmatrix
// and stmatrix where the layout is made of their matrices, and by threadwise copy otherwise.
template <bool ByMatrices, bool Transposed, class TensorType>
class SharedFragment {
  using W = Window<TensorType>;
  using Index = typename TensorType::Layout::Index;
  static constexpr int in_word = 4 / bytes_of<typename TensorType::Value>;

 public:
  WEFT_DEVICE SharedFragment(const TensorType& tensor, Index down, Index across, int lane)
      : tensor_(tensor), down_(down), across_(across), lane_(lane) {}

  WEFT_DEVICE FragmentOf<W> read() const {
    if constexpr (ByMatrices) {
      FragmentOf<W> fragment{};
      WEFT_UNROLL
      for (int i = 0; i < whole; i += 4 * in_word) {
        fragment.template set_vector<4 * in_word>(i, load_matrices<4, Transposed>(row_address<4>(i)));
      }
      if constexpr (whole < W::size) {
        fragment.template set_vector<2 * in_word>(whole, load_matrices<2, Transposed>(row_address<2>(whole)));
      }
      return fragment;
    } else {
      return load(W(tensor_, down_, across_, lane_));
    }
  }

  template <Target target>
  WEFT_DEVICE void write(const FragmentOf<W>& fragment) const {
    if constexpr (ByMatrices && capabilities_of(target).tma) {
      WEFT_UNROLL
      for (int i = 0; i < whole; i += 8)
        store_matrices<4, Transposed>(row_address<4>(i), fragment.template vector<8>(i));
      if constexpr (whole < W::size)
        store_matrices<2, Transposed>(row_address<2>(whole), fragment.template vector<4>(whole));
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
           tensor_.descriptor.offset({down_, across_, Transposed ? r / 2 : 4 * r, value + (Transposed ? r % 2 : 0)});
  }

  TensorType tensor_;
  Index down_;
  Index across_;
  int lane_;
};

template <bool ByMatrices, bool Transposed, class TensorType>
WEFT_DEVICE SharedFragment<ByMatrices, Transposed, TensorType> shared_fragment(
    const TensorType& tensor, typename TensorType::Layout::Index down, typename TensorType::Layout::Index across,
    int lane) {
  return {tensor, down, across, lane};
}

}  // namespace weft::detail
