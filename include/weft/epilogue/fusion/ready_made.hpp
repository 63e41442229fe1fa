// The epilogues that most models need. Join them with weft::chain.
#pragma once

#include <cstdint>
#include <type_traits>

#include <weft/epilogue/fusion/gate.hpp>

namespace weft {

// NaN stays NaN.
struct Relu {
  template <class Number>
  WEFT_HOST_DEVICE Number operator()(Number x) const {
    return x < 0 ? 0 : x;
  }
};

// The tanh form. NVIDIA's tanh instruction leaves an error of up to |x| / 2^11.
struct Gelu {
  static constexpr float linear = 0.7978845608F;  // sqrt(2 / pi)
  static constexpr float cubic = 0.044715F * linear;

  WEFT_HOST_DEVICE float operator()(float x) const {
    const float half = 0.5F * x;
    return detail::multiply_add(half, detail::fast_tanh(x * detail::multiply_add(x * x, cubic, linear)), half);
  }
};

struct Silu {
  WEFT_HOST_DEVICE float operator()(float x) const { return x * detail::fast_sigmoid(x); }
};

// The functors of the functions below. Give them to fuse with a batched tensor, for a bias or a scale for each product.
// They stay in integers only if all that they are given is one.
struct Add {
  template <class Number, class Value>
  WEFT_HOST_DEVICE auto operator()(Number x, Value value) const {
    using Common = std::common_type_t<Number, Value>;
    return detail::plus(static_cast<Common>(x), static_cast<Common>(value));
  }
};

struct Multiply {
  template <class Number, class... Values>
  WEFT_HOST_DEVICE auto operator()(Number x, Values... values) const {
    using Common = std::common_type_t<Number, Values...>;
    Common factor = 1;
    ((factor = detail::times(factor, static_cast<Common>(values))), ...);
    return detail::times(static_cast<Common>(x), factor);
  }
};

template <class T>
auto bias(const T* data, std::int64_t cols) {
  return fuse(Add{}, per_column(data, cols));
}

// The matrix may be C itself.
template <class View>
auto residual(const View& matrix) {
  return fuse(Add{}, matrix);
}

template <class T>
auto row_scales(const T* data, std::int64_t rows) {
  return fuse(Multiply{}, per_row(data, rows));
}

template <class T>
auto column_scales(const T* data, std::int64_t cols) {
  return fuse(Multiply{}, per_column(data, cols));
}

// Several, such as one for A and one for B, cost no more than one.
template <class... Ts>
auto tensor_scale(const Ts*... data) {
  return fuse(Multiply{}, scalar(data)...);
}

namespace detail {

struct SiluGate {
  WEFT_HOST_DEVICE float operator()(float gate, float up) const { return Silu{}(gate)*up; }
};

}  // namespace detail

// silu(gate) * up
template <class Before = Identity>
auto swiglu(const Before& before = {}) {
  return gated(detail::SiluGate{}, before);
}

}  // namespace weft
