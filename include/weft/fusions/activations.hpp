// The exact GELU, and gpt-oss's gate.
#pragma once

#include <weft/epilogue/fusion/ready_made.hpp>

namespace weft {
namespace detail {

// The standard normal distribution at x.
struct Normal {
  float cumulative;
  float density;
};

// By formula 26.2.17 of Abramowitz and Stegun, whose error is below 7.5e-8.
WEFT_HOST_DEVICE Normal normal_at(float x) {
  constexpr float peak = 0.3989422804F;  // 1 / sqrt(2 pi)
  constexpr float half_log2_e = 0.7213475204F;
  const float density = peak * fast_exp2(-half_log2_e * x * x);
  const float t = fast_reciprocal(multiply_add(0.2316419F, __builtin_fabsf(x), 1));
  float series = multiply_add(1.330274429F, t, -1.821255978F);
  series = multiply_add(series, t, 1.781477937F);
  series = multiply_add(series, t, -0.356563782F);
  series = multiply_add(series, t, 0.319381530F);
  const float tail = density * series * t;
  return {x < 0 ? tail : 1 - tail, density};
}

}  // namespace detail

// x times the normal distribution function, as PyTorch's GELU is by default.
struct ExactGelu {
  WEFT_HOST_DEVICE float operator()(float x) const { return x * detail::normal_at(x).cumulative; }
};

// A gate for gated(). NaN stays NaN.
struct ClampedSwiglu {
  float limit = 7;
  float alpha = 1.702F;

  WEFT_HOST_DEVICE float operator()(float gate, float up) const {
    const float bounded = gate > limit ? limit : gate;
    const float linear = up > limit ? limit : up < -limit ? -limit : up;
    return bounded * detail::fast_sigmoid(alpha * bounded) * (linear + 1);
  }
};

}  // namespace weft
