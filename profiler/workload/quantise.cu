#include "profiler/workload/quantise.hpp"

#include <cmath>
#include <cstdint>
#include <type_traits>

#include <weft/core/interface/block_scaled.hpp>

#include "support/reference/reference.hpp"
#include "support/runtime/scramble.hpp"

namespace weft::profiler {
namespace {

template <class T, class Code>
struct Quantise {
  support::Formula formula;
  std::int64_t group_size;
  float largest;  // of the codes. It stands for about three standard deviations.

  WEFT_DEVICE_FUNCTOR void operator()(std::int64_t i) const {
    const support::Position at = position_of(formula.codes, i);
    const std::int64_t group = offset_of(formula.group_scales, {at.batch, at.row / group_size, at.column});
    const std::uint64_t bits = support::random_bits(static_cast<std::uint64_t>(group));
    const T scale((2.5F + static_cast<float>(bits >> 40) * 0x1p-24F) / largest);
    const float zero_point = formula.zero_points.data != nullptr ? static_cast<float>(bits % 5) - 2 : 0;

    T& value = static_cast<T*>(formula.b.data)[offset_of(formula.b, at)];
    const float wanted = fminf(fmaxf(value / scale + zero_point, -largest), largest);
    const auto code = static_cast<Code>(std::is_integral_v<Code> ? rintf(wanted) : wanted);
    value = T(T(static_cast<float>(code) - zero_point) * scale);

    static_cast<Code*>(formula.codes.data)[i] = code;
    if (at.row % group_size != 0) return;
    static_cast<T*>(formula.group_scales.data)[group] = scale;
    if (formula.zero_points.data != nullptr) static_cast<Code*>(formula.zero_points.data)[group] = Code(zero_point);
  }
};

// Scale is e8m0 or e4m3.
template <class T, class Scale>
struct QuantiseFp4 {
  support::Formula formula;
  std::int64_t group_size;

  WEFT_DEVICE_FUNCTOR void operator()(std::int64_t i) const {
    const support::Position at = position_of(formula.codes, i);
    const std::int64_t group = offset_of(formula.group_scales, {at.batch, at.row / group_size, at.column});
    const float global = std::is_same_v<Scale, e4m3> ? 0x1p-8F : 1;
    const auto drawn = static_cast<float>(support::random_bits(static_cast<std::uint64_t>(group)) >> 40) * 0x1p-24F;
    const Scale scale((2.5F + drawn) / 6 / global);

    // The magnitudes go up by 0.5 to 2, by 1 to 4, and then to 6.
    T& value = static_cast<T*>(formula.b.data)[offset_of(formula.b, at)];
    const float wanted = fminf(fabsf(value / (scale * global)), 6);
    const float code = rintf(wanted < 2 ? 2 * wanted : wanted < 4 ? wanted + 2 : wanted / 2 + 4);
    const float magnitude = code < 4 ? code / 2 : code < 6 ? code - 2 : 2 * code - 8;
    static_cast<std::uint8_t*>(formula.codes.data)[i] = static_cast<std::uint8_t>(value < 0 ? code + 8 : code);
    value = T(copysignf(magnitude, value) * scale * global);

    if (at.row % group_size == 0) static_cast<Scale*>(formula.group_scales.data)[group] = scale;
    if (at.row == 0 && formula.global_scales.data != nullptr) {
      static_cast<float*>(formula.global_scales.data)[offset_of(formula.global_scales, at)] = global;
    }
  }
};

template <class Code>
struct QuantiseBlocks {
  support::DenseMatrix matrix;
  Code* codes;
  support::DenseMatrix scales;
  int height;

  WEFT_DEVICE_FUNCTOR void operator()(std::int64_t i) const {
    const support::Position at = position_of(matrix, i);
    float scale = 1;
    if (scales.data != nullptr) {
      const std::int64_t block = offset_of(scales, {at.batch, at.row / height, at.column / scale_block_k});
      scale /= static_cast<float>(8 << support::random_bits(static_cast<std::uint64_t>(block)) % 3);
      if (at.row % height + at.column % scale_block_k == 0) static_cast<float*>(scales.data)[block] = scale;
    }
    bf16& value = static_cast<bf16*>(matrix.data)[i];
    codes[i] = Code(value / scale);
    value = bf16(codes[i] * scale);
  }
};

template <class T>
void quantise_as(const support::Formula& formula, const Quantisation& quantisation, Stream stream) {
  const std::int64_t size = quantisation.group_size == 0 ? formula.b.rows : quantisation.group_size;
  if (quantisation == support::mxfp4_codes) {
    support::for_each_index(formula.b.elements(), QuantiseFp4<T, e8m0>{formula, size}, stream);
  } else if (quantisation == support::nvfp4_codes) {
    support::for_each_index(formula.b.elements(), QuantiseFp4<T, e4m3>{formula, size}, stream);
  } else if (quantisation.codes == Codes::e4m3) {
    support::for_each_index(formula.b.elements(), Quantise<T, e4m3>{formula, size, 448}, stream);
  } else {
    const float largest = quantisation.codes == Codes::int4 ? 7 : 127;
    support::for_each_index(formula.b.elements(), Quantise<T, std::int8_t>{formula, size, largest}, stream);
  }
}

template <class Code>
void quantise_blocks_as(const support::DenseMatrix& matrix, const support::DenseMatrix& codes,
                        const support::DenseMatrix& scales, int height, Stream stream) {
  support::for_each_index(codes.elements(),
                          QuantiseBlocks<Code>{matrix, static_cast<Code*>(codes.data), scales, height}, stream);
}

}  // namespace

void quantise(const support::Formula& formula, const Quantisation& quantisation, Stream stream) {
  (formula.b.element == support::Element::bf16 ? quantise_as<bf16> : quantise_as<f16>)(formula, quantisation, stream);
}

void quantise_blocks(const support::DenseMatrix& matrix, const support::DenseMatrix& codes,
                     const support::DenseMatrix& scales, int height, Stream stream) {
  (support::is_fnuz(codes.element) ? quantise_blocks_as<e4m3_fnuz> : quantise_blocks_as<e4m3>)(matrix, codes, scales,
                                                                                               height, stream);
}

}  // namespace weft::profiler
