// A row-major or column-major matrix as a kernel sees it.
#pragma once

#include <cstdint>
#include <type_traits>

#include <weft/operand/operand.hpp>

namespace weft::detail {

// The inner dimension is the contiguous one. If KMajor it is the second of (rows, K), and else the first. For C, "K"
// stands for its columns.
template <class T, bool KMajor, class OperationType = Identity>
struct StridedOperand {
  using Value = std::remove_const_t<T>;
  using Operation = OperationType;
  static constexpr bool strided = true;
  static constexpr bool packed = false;
  static constexpr bool k_major = KMajor;

  T* data;
  std::int64_t outer;
  std::int64_t inner;
  std::int64_t stride;
  Operation operation;

  [[nodiscard]] StridedMemory memory() const { return {data, bytes_of<T>, outer, inner, stride}; }
  void move_to(const StridedMemory& memory) {
    data = static_cast<T*>(const_cast<void*>(memory.data));
    outer = memory.outer;
    inner = memory.inner;
    stride = memory.stride;
  }

  // Whether it can be moved in vectors of so many bytes.
  WEFT_HOST_DEVICE bool takes_vectors(int bytes) const {
    const auto lengths = static_cast<std::uintptr_t>(inner | stride) * sizeof(T);
    return (reinterpret_cast<std::uintptr_t>(data) | lengths) % static_cast<unsigned>(bytes) == 0;
  }

  WEFT_HOST_DEVICE void keep_outer(int first, int count) {
    data += first * stride;
    outer = count;
  }

  [[nodiscard]] BoxPlan<MatrixBoxes> boxes(BoxRequest request) const {
    return {.possible = outer > 0 && inner > 0,
            .spec = {.data = data,
                     .element_bytes = bytes_of<T>,
                     .extents = {inner, outer, 1, 1, 1},
                     .stride_bytes = {0, stride * bytes_of<T>, stride * bytes_of<T>},
                     .box = {request.inner, request.outer, 1, 1, 1},
                     .swizzled = request.swizzled}};
  }

  // Where one product's matrix starts in the tensor map.
  WEFT_HOST_DEVICE BoxCorner corner_of(const Member&) const { return {}; }

  static constexpr int outer_of(int tile_outer) { return tile_outer; }

  // (outer, inner), guarded on all sides. The caller has checked that the operand meets Needs{Alignment}.
  template <int Alignment>
  WEFT_HOST_DEVICE auto in_memory_order(Whole = {}) const {
    using Aligned = Multiple<max(Alignment / bytes_of<T>, 1)>;
    const auto matrix = weft::strided(tuple(outer, Aligned{inner}), tuple(Aligned{stride}, Constant<1>{}));
    return global_tensor<Alignment>(data, transform(matrix, pad(), pad()));
  }

  // The same from `origin` on, as a buffer that ends where the matrix does. So the hardware guards the outer dimension.
  template <int Alignment>
  WEFT_HOST_DEVICE auto in_memory_order(Origin origin) const {
    using Aligned = Multiple<max(Alignment / bytes_of<T>, 1)>;
    const auto within_buffer = [](std::int64_t elements) {
      return min(max<std::int64_t>(elements, 0), max_buffer_bytes / bytes_of<T>);
    };
    const std::int64_t span = (outer - 1) * stride + inner;
    const std::int64_t start = min(origin.outer * stride + origin.inner, span);
    const Buffer<T> rest{data + start, static_cast<std::uint32_t>(within_buffer(span - start) * bytes_of<T>)};
    const auto matrix = weft::strided<int>(tuple(outer - origin.outer, Aligned{within_buffer(inner - origin.inner)}),
                                           tuple(Aligned{stride}, Constant<1>{}));
    const auto guarded = transform(matrix, pass_through(), pad());
    return Tensor<T, std::remove_const_t<decltype(guarded)>, Space::buffer, Alignment>{rest, guarded};
  }

  template <int Alignment, class Share>
  WEFT_HOST_DEVICE auto fragments(auto... origin) const {
    const auto tensor = by_rows<Alignment>(*this, origin...);
    return tensor.with(Share::fragments(tensor.descriptor));
  }
};

}  // namespace weft::detail
