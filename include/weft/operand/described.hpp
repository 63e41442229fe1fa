// An operand that a descriptor of the user's describes, such as a convolution's A or a permuted tensor.
#pragma once

#include <cstdint>

#include <weft/operand/affine_boxes.hpp>
#include <weft/operand/operand.hpp>

namespace weft::detail {

// What the host can tell of the memory behind a descriptor of (outer, inner).
template <class D>
struct MemoryOf {
  static BoxPlan<AffineBoxes> boxes(const void* data, int element_bytes, const D& descriptor, BoxRequest request) {
    return AffineBoxes::plan(data, element_bytes, affine_map(descriptor), request);
  }

  // A map that reaches the same elements, if there is one.
  static AffineMap<2> covered(const D& descriptor) { return affine_map(descriptor); }
};

// The tensor is (outer, inner), and its type says how wide a vector may be, whatever an instance asks for.
template <class TensorType, bool KMajor>
struct DescribedOperand {
  using Value = typename TensorType::Value;
  using Operation = Identity;
  static constexpr bool strided = false;
  static constexpr bool packed = false;
  static constexpr bool described = true;
  static constexpr bool k_major = KMajor;

  TensorType tensor;
  std::int64_t first_outer;
  std::int64_t outer;
  Identity operation;

  [[nodiscard]] StridedMemory memory() const { return {tensor.data, bytes_of<Value>}; }
  void move_to(const StridedMemory&) {}

  WEFT_HOST_DEVICE void advance(std::int64_t elements) { tensor.data += elements; }
  WEFT_HOST_DEVICE void keep_outer(int first, int count) {
    first_outer = first;
    outer = count;
  }

  [[nodiscard]] auto boxes(BoxRequest request) const {
    return MemoryOf<typename TensorType::Layout>::boxes(tensor.data, bytes_of<Value>, tensor.descriptor, request);
  }
  WEFT_HOST_DEVICE BoxCorner corner_of(const Member&) const { return {}; }

  static constexpr int outer_of(int tile_outer) { return tile_outer; }

  template <int>
  WEFT_HOST_DEVICE auto in_memory_order(Whole = {}) const {
    return tensor.with(
        transform(transform(tensor.descriptor, slice(first_outer, outer), pass_through()), pad(), pad()));
  }

  template <int Alignment, class Share>
  WEFT_HOST_DEVICE auto fragments(Whole = {}) const {
    const auto matrix = by_rows<Alignment>(*this);
    return matrix.with(Share::fragments(matrix.descriptor));
  }
};

// `tensor` is (rows, K), or its transpose if Transposed.
template <bool Transposed, class TensorType>
auto described(const TensorType& tensor) {
  constexpr bool swap = TensorType::vector_width(0) > TensorType::vector_width(1) ||
                        (Transposed && TensorType::vector_width(0) == TensorType::vector_width(1));
  const auto in_order = tensor.with(transpose_if<swap>(tensor.descriptor));
  return DescribedOperand<std::remove_const_t<decltype(in_order)>, swap == Transposed>{
      in_order, 0, in_order.descriptor.template length<0>(), {}};
}

}  // namespace weft::detail
