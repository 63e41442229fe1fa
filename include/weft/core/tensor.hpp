// A pointer with a descriptor, and one thread's movable window on it.
#pragma once

#include <cstdint>
#include <type_traits>

#include <weft/core/buffer.hpp>
#include <weft/core/descriptor.hpp>
#include <weft/core/elements.hpp>

namespace weft {

enum class Space : std::uint8_t {
  global,
  shared,
  buffer,  // a part of global memory, with 32-bit offsets and an end that the hardware checks: AMD alone
};

// `data` is aligned to Alignment bytes.
template <class T, Descriptor D, Space InSpace, int Alignment>
struct Tensor {
  using Value = std::remove_const_t<T>;
  using Layout = D;
  static constexpr Space space = InSpace;

  std::conditional_t<InSpace == Space::buffer, detail::Buffer<T>, T*> data;
  D descriptor;

  // The most elements that one access may take along a dimension. No instruction moves more than 16 bytes a lane.
  WEFT_HOST_DEVICE static constexpr int vector_width(int dim) {
    return detail::gcd(D::run(dim), detail::max(detail::gcd(Alignment, 16) / detail::bytes_of<T>, 1));
  }

  // The same memory through another descriptor.
  template <Descriptor Other>
  WEFT_HOST_DEVICE constexpr Tensor<T, Other, InSpace, Alignment> with(const Other& other) const {
    return {data, other};
  }
};

// Alignment is a promise about `data`, in bytes. 0 promises only the element's own.
template <int Alignment = 0, class T, Descriptor D>
WEFT_HOST_DEVICE constexpr auto global_tensor(T* data, const D& descriptor) {
  static_assert(sizeof(typename D::Index) == 8, "offsets into global memory are 64-bit");
  using Value = detail::Element<T>;
  if constexpr (std::is_same_v<Value, T>) {
    return Tensor<T, D, Space::global, detail::max(Alignment, detail::bytes_of<T>)>{data, descriptor};
  } else {
    return global_tensor<Alignment>(reinterpret_cast<Value*>(data), descriptor);
  }
}

template <int Alignment = 0, class T, Descriptor D>
WEFT_HOST_DEVICE constexpr auto shared_tensor(T* data, const D& descriptor) {
  return Tensor<T, D, Space::shared, detail::max(Alignment, detail::bytes_of<T>)>{data, descriptor};
}

// The whole last dimension of a tensor, at one index of the others. That dimension's length is a Constant: it is what
// a thread holds in registers. A window always starts at its index 0, so every vector in it is aligned.
template <class TensorType>
class Window {
  using D = typename TensorType::Layout;
  using Index = typename D::Index;
  using Length = decltype(std::declval<D>().template length<D::rank - 1>());
  static_assert(detail::is_constant<Length>, "a window needs a last dimension of constant length: unmerge one off");

 public:
  using Value = typename TensorType::Value;
  static constexpr Space space = TensorType::space;
  static constexpr int size = Length::value;
  static constexpr int vector_width = detail::gcd(TensorType::vector_width(D::rank - 1), size);

  Window() = default;

  template <class... Leading>
    requires(sizeof...(Leading) == D::rank - 1)
  WEFT_HOST_DEVICE constexpr explicit Window(const TensorType& tensor, Leading... index)
      : data_(tensor.data), start_(tensor.descriptor, {static_cast<Index>(index)..., 0}) {}

  template <class... Leading>
    requires(sizeof...(Leading) == D::rank - 1)
  WEFT_HOST_DEVICE constexpr void step(Leading... by) {
    start_.step({static_cast<Index>(by)..., 0});
  }

  template <class... Leading>
  WEFT_HOST_DEVICE constexpr Window stepped(Leading... by) const {
    Window result = *this;
    result.step(by...);
    return result;
  }

  WEFT_HOST_DEVICE constexpr auto data() const { return data_; }

  // Where the vector that starts with element i lies, relative to data().
  WEFT_HOST_DEVICE constexpr Coordinate<D> vector(int i) const {
    Coordinate<D> result = start_;
    if constexpr (size > vector_width) {
      IndexOf<D> by{};
      by[D::rank - 1] = i;
      result.step(by);
    }
    return result;
  }

 private:
  decltype(TensorType::data) data_{};
  Coordinate<D> start_{};
};

}  // namespace weft
