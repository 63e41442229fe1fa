#include "profiler/workload/quantise.hpp"

#include <cmath>
#include <cstdint>
#include <type_traits>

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

template <class T>
void quantise_as(const support::Formula& formula, const Quantisation& quantisation, Stream stream) {
  const std::int64_t size = quantisation.group_size == 0 ? formula.b.rows : quantisation.group_size;
  if (quantisation.codes == Codes::e4m3) {
    support::for_each_index(formula.b.elements(), Quantise<T, e4m3>{formula, size, 448}, stream);
  } else {
    const float largest = quantisation.codes == Codes::int4 ? 7 : 127;
    support::for_each_index(formula.b.elements(), Quantise<T, std::int8_t>{formula, size, largest}, stream);
  }
}

}  // namespace

void quantise(const support::Formula& formula, const Quantisation& quantisation, Stream stream) {
  (formula.b.element == support::Element::bf16 ? quantise_as<bf16> : quantise_as<f16>)(formula, quantisation, stream);
}

}  // namespace weft::profiler
