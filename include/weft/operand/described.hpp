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
  static constexpr bool k_major = TensorType::vector_width(1) >= TensorType::vector_width(0);

  TensorType tensor;
  Identity operation;

  void move_to(const StridedMemory&) {}

  static constexpr int outer_of(int tile_outer) { return tile_outer; }

  template <int>
  WEFT_HOST_DEVICE auto in_memory_order(Whole = {}) const {
    return tensor.with(transpose_if<!k_major>(guarded()));
  }

  template <int, class Share>
  WEFT_HOST_DEVICE auto fragments(Whole = {}) const {
    return tensor.with(Share::fragments(guarded()));
  }

 private:
  WEFT_HOST_DEVICE auto guarded() const { return transform(tensor.descriptor, pad(), pad()); }
};

}  // namespace weft::detail
