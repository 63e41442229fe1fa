// What training needs: a forward pass that keeps its pre-activation, and epilogues for the product that gives the
// gradient of an activation's result.
#pragma once

#include <cstdint>

#include <weft/fusions/activations.hpp>
#include <weft/fusions/output.hpp>
#include <weft/fusions/reduction.hpp>

namespace weft {
namespace detail {

struct Keep {
  WEFT_DEVICE auto operator()(auto x, auto /*at*/, auto kept) const {
    kept.store(x);
    return x;
  }
};

struct Reduce {
  WEFT_DEVICE auto operator()(auto x, auto /*at*/, auto result) const {
    result.reduce(x);
    return x;
  }
};

// The tanh form is x * sigmoid(2 u), and the sigmoid has none of the error of NVIDIA's tanh.
struct GeluBackward {
  WEFT_HOST_DEVICE float operator()(float gradient, float x) const {
    constexpr float saturated = 100;  // Beyond this the slope is 0 or 1, and the cube could overflow.
    const float square = min(x * x, saturated * saturated);
    const float s = fast_sigmoid(2 * x * multiply_add(square, Gelu::cubic, Gelu::linear));
    return gradient * multiply_add(s * (1 - s) * x, multiply_add(square, 6 * Gelu::cubic, 2 * Gelu::linear), s);
  }
};

struct ExactGeluBackward {
  WEFT_HOST_DEVICE float operator()(float gradient, float x) const {
    const Normal normal = normal_at(x);
    return gradient * multiply_add(x, normal.density, normal.cumulative);
  }
};

struct SwigluBackward {
  WEFT_DEVICE auto operator()(auto gradient, auto /*at*/, auto gates, auto ups, auto up_gradient) const {
    const auto gate = gates.load();
    const auto up = ups.load();
    const auto sigmoid = gate.map([](float g) { return fast_sigmoid(g); });
    up_gradient.store(gradient.map([](float d, float g, float s) { return d * g * s; }, gate, sigmoid));
    return gradient.map([](float d, float g, float u, float s) { return d * u * s * multiply_add(g, 1 - s, 1); }, gate,
                        up, sigmoid);
  }
};

}  // namespace detail

// Passes x on, and stores it in the matrix too.
template <class View>
auto keep(const View& matrix) {
  return on_tiles(detail::Keep{}, output(matrix));
}

// Passes x on, and gives it to a reduction, or to a batch of them.
template <class Reduction>
auto reduce(const Reduction& reduction) {
  return on_tiles(detail::Reduce{}, reduction);
}

// Passes x on, and writes the sums of its columns.
template <class T>
auto bias_gradient(T* sums, std::int64_t cols) {
  return reduce(column_reduction(sums, cols, Add{}));
}

// x times the slope of Gelu, or of ExactGelu, at the pre-activation.
template <class View>
auto gelu_backward(const View& pre_activation) {
  return fuse(detail::GeluBackward{}, pre_activation);
}

template <class View>
auto exact_gelu_backward(const View& pre_activation) {
  return fuse(detail::ExactGeluBackward{}, pre_activation);
}

// Gives the gate's gradient, and stores that of "up".
template <class Input, class Output>
auto swiglu_backward(const Input& gate, const Input& up, const Output& up_gradient) {
  return on_tiles(detail::SwigluBackward{}, gate, up, output(up_gradient));
}

}  // namespace weft
