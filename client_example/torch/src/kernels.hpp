// Weft's side. setup.py instantiates `run` in a file for each of its forms.
#pragma once

#include <cstdint>

#include <weft/quantised.hpp>

#include "layer.hpp"

inline constexpr weft::Quantisation int4_groups{.codes = weft::Codes::int4, .group_size = group_size};

// All threads take the same branch, and one set of kernels serves every activation.
struct Activate {
  Activation activation;

  __device__ float operator()(float x) const {
    if (activation == Activation::gelu) return weft::Gelu{}(x);
    if (activation == Activation::silu) return weft::Silu{}(x);
    return activation == Activation::relu ? weft::Relu{}(x) : x;
  }
};

template <class T, Weight weight>
auto weight_of(const Layer& layer) {
  if constexpr (weight == Weight::dense) {
    return weft::col_major(static_cast<const T*>(layer.weight), layer.k, layer.n, layer.weight_stride);
  } else {
    const auto field = [&](int i) { return static_cast<std::uint32_t>(layer.record[i]); };
    return weft::open_packed<T, int4_groups>({field(0), field(1), field(2), field(3), layer.record[4], layer.record[5]},
                                             layer.packed);
  }
}

template <class T, Fusion fusion>
auto epilogue_of(const Layer& layer) {
  if constexpr (fusion == Fusion::bias) {
    return weft::chain(weft::bias(static_cast<const T*>(layer.bias), layer.n), Activate{layer.activation});
  } else if constexpr (fusion == Fusion::gate) {
    return weft::swiglu();
  } else {
    return weft::Identity{};
  }
}

template <class T, Weight weight, Fusion fusion>
weft::Status run(const Layer& layer) {
  return weft::gemm(weft::row_major(static_cast<const T*>(layer.x), layer.m, layer.k, layer.x_stride),
                    weight_of<T, weight>(layer),
                    weft::row_major(static_cast<T*>(layer.y), layer.m, fusion == Fusion::gate ? layer.n / 2 : layer.n),
                    layer.options, epilogue_of<T, fusion>(layer));
}
