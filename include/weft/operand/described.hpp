// An A that a descriptor of the user's describes, such as a convolution's.
#pragma once

#include <weft/operand/operand.hpp>

namespace weft::detail {

// A user's (rows, K) tensor. Its type says how wide a vector may be, whatever an instance asks for.
template <class TensorType>
struct DescribedOperand {
  using Value = typename TensorType::Value;
  using Operation = Identity;
  static constexpr bool strided = false;
  static constexpr bool packed = false;
  static constexpr bool rows_are_lines = TensorType::vector_width(1) >= TensorType::vector_width(0);

  TensorType tensor;
  Identity operation;

  void move_to(const Lines&) {}

  static constexpr int lines_of(int tile_lines) { return tile_lines; }

  template <int>
  WEFT_HOST_DEVICE auto by_lines(Whole = {}) const {
    return tensor.with(transpose_if<!rows_are_lines>(guarded()));
  }

  template <int, class Share>
  WEFT_HOST_DEVICE auto fragments(Whole = {}) const {
    return tensor.with(Share::fragments(guarded()));
  }

 private:
  WEFT_HOST_DEVICE auto guarded() const { return transform(tensor.descriptor, pad(), pad()); }
};

}  // namespace weft::detail
