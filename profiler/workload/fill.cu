#include "profiler/workload/fill.hpp"

#include <cmath>
#include <cstring>
#include <type_traits>

#include "profiler/workload/workload.hpp"
#include "support/runtime/for_each_index.hpp"
#include "support/runtime/scramble.hpp"

namespace weft::profiler {
namespace {

template <class T>
struct FillNormal {
  T* data;
  std::uint64_t seed;
  float deviation;

  // The Box-Muller transform.
  WEFT_DEVICE_FUNCTOR void operator()(std::int64_t i) const {
    const std::uint64_t bits = support::random_bits(support::random_bits(seed) + static_cast<std::uint64_t>(i));
    const float radius = static_cast<float>((bits >> 40) + 1) * 0x1p-24F;
    const float angle = static_cast<float>(bits & 0xFFFFFF) * 0x1p-24F;
    const float value = deviation * sqrtf(-2 * logf(radius)) * cosf(6.2831853F * angle);
    data[i] = T(std::is_integral_v<T> ? fminf(fmaxf(rintf(value), -128), 127) : value);
    // A double uses all its bits too, since the GPU's clock depends on them.
    if constexpr (std::is_same_v<T, double>) data[i] *= 1 + static_cast<double>(bits >> 8) * 0x1p-78;
  }
};

struct FillScales {
  float* data;
  std::uint64_t seed;

  WEFT_DEVICE_FUNCTOR void operator()(std::int64_t i) const {
    data[i] = 0.25F + static_cast<float>(
                          support::random_bits(support::random_bits(seed) + static_cast<std::uint64_t>(i)) >> 40) *
                          0x1p-25F;
  }
};

void fill_bytes(void* data, std::uint8_t value, std::size_t bytes, [[maybe_unused]] Stream stream) {
  if (bytes == 0) return;
#ifdef WEFT_EMULATE
  std::memset(data, value, bytes);
#else
  support::check(support::gpu::fill_async(data, value, bytes, stream), "fill memory");
#endif
}

}  // namespace

void fill_normal(const support::DenseMatrix& matrix, std::uint64_t seed, Stream stream) {
  const float deviation = standard_deviation(matrix.element);
  support::visit(matrix.element, [&](auto element) {
    using T = decltype(element);
    support::for_each_index(matrix.elements(), FillNormal<T>{static_cast<T*>(matrix.data), seed, deviation}, stream);
  });
}

void fill_scales(const support::DenseMatrix& scales, std::uint64_t seed, Stream stream) {
  support::for_each_index(scales.elements(), FillScales{static_cast<float*>(scales.data), seed}, stream);
}

// All bits set is a NaN in every floating-point type that C can have.
void fill_with_nan(void* data, std::size_t bytes, Stream stream) { fill_bytes(data, 0xFF, bytes, stream); }

void poison(const support::DenseMatrix& matrix, Stream stream) {
  fill_bytes(matrix.data, matrix.element == support::Element::int32 ? 0x7F : 0xFF, matrix.bytes(), stream);
}

}  // namespace weft::profiler
