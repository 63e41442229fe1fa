#include "profiler/workload/workload.hpp"

#include <algorithm>
#include <cmath>
#include <vector>

#include <weft/core/interface/block_scaled.hpp>

namespace weft::profiler {
namespace {

using support::ConvolutionAxis;
using support::Element;
using support::Storage;
using support::Variant;

support::DenseMatrix vector_of(Element element, std::int64_t length) {
  return {nullptr, element, Storage::row, 1, length};
}

// Keeps C within the range of f16, and sums where an activation bends, as they are in a model.
float alpha_for(const support::Signature& signature, std::int64_t k) {
  if (signature.output == Element::int32) return 1;
  const float deviation = standard_deviation(signature.input);
  return 1 / (deviation * deviation * (is_nonlinear(signature.variant) ? std::sqrt(static_cast<float>(k)) : 1));
}

void add_quantised_b(support::Formula& formula, const Quantisation& quantisation) {
  const auto [data, element, storage, k, n, count] = formula.b;
  const Element code = quantisation.codes == Codes::e4m3 ? Element::e4m3 : Element::int8;
  const std::int64_t size = quantisation.group_size == 0 ? k : quantisation.group_size;
  const std::int64_t groups = (k + size - 1) / size;
  formula.quantisation = quantisation;
  formula.codes = {nullptr, code, Storage::col, k, n, count};
  // The bits of an e8m0 lie in an int8.
  const Element scale = quantisation == support::mxfp4_codes   ? Element::int8
                        : quantisation == support::nvfp4_codes ? Element::e4m3
                                                               : element;
  formula.group_scales = {nullptr, scale, Storage::col, groups, n, count};
  if (scale == Element::e4m3) formula.global_scales = {nullptr, Element::f32, Storage::col, 1, n, count};
  if (quantisation.zero_points) formula.zero_points = {nullptr, code, Storage::col, groups, n, count};
}

// The reference and a peer multiply what the codes stand for, in bf16.
void stand_in_for_fp8(support::Formula& formula) {
  formula.a_codes = formula.a;
  formula.a.element = formula.b.element = Element::bf16;
}

void add_block_scales(support::Formula& formula) {
  const auto blocks = [](std::int64_t extent) { return detail::ceil_div(extent, scale_block_k); };
  const support::DenseMatrix& a = formula.a;
  const support::DenseMatrix& b = formula.b;
  formula.codes = {nullptr, formula.a_codes.element, b.storage, b.rows, b.cols, b.batches};
  formula.group_scales = {nullptr, Element::f32, Storage::col, blocks(b.rows), blocks(b.cols), b.batches};
  formula.a_block_scales = {nullptr, Element::f32, Storage::col, a.rows, blocks(a.cols), a.batches};
}

std::string describe(const support::ConvolutionShape& shape) {
  const auto both = [&](std::int64_t ConvolutionAxis::* member) {
    return std::to_string(shape.height.*member) + "x" + std::to_string(shape.width.*member);
  };
  return "input " + std::to_string(shape.images) + "x" + both(&ConvolutionAxis::input) + "x" +
         std::to_string(shape.channels) + "; filter " + both(&ConvolutionAxis::filter) + "; padding " +
         both(&ConvolutionAxis::padding) + "; stride " + both(&ConvolutionAxis::stride) + "; dilation " +
         both(&ConvolutionAxis::dilation);
}

}  // namespace

support::Formula Workload::formula(const Extents& shape) const {
  support::Formula result{.a = {nullptr, signature.input, signature.a, shape.m, shape.k},
                          .b = {nullptr, signature.input, signature.b, shape.k, shape.n, count},
                          .c = {nullptr, signature.output, signature.c, shape.m, shape.n},
                          .variant = signature.variant,
                          .fast_math = fast_math,
                          .alpha = alpha_for(signature, shape.k),
                          .convolution = convolution};
  switch (signature.variant) {
    case Variant::plain:
      break;
    case Variant::bias_gelu:
      result.bias = vector_of(signature.output, shape.n);
      break;
    case Variant::swiglu:
      result.c.cols /= 2;
      break;
    case Variant::tensor_scales:
      result.a_scales = result.b_scales = vector_of(Element::f32, 1);
      break;
    case Variant::vector_scales:
      result.a_scales = vector_of(Element::f32, shape.m);
      result.b_scales = vector_of(Element::f32, shape.n);
      break;
    case Variant::batched:
      result.a.batches = result.c.batches = count;
      break;
    case Variant::experts:
    case Variant::list:
      result.offsets = vector_of(Element::int32, count + 1);
      break;
    case Variant::conv:
      result.a.rows = convolution.images * convolution.height.input * convolution.width.input;
      result.a.cols = convolution.channels;
      break;
  }
  if (is_fp8(signature.input) && (signature.quantisation || block_scales)) stand_in_for_fp8(result);
  if (signature.quantisation) add_quantised_b(result, *signature.quantisation);
  if (block_scales) add_block_scales(result);
  return result;
}

double Workload::multiply_adds(const Extents& shape) const {
  return shape.multiply_adds() * static_cast<double>(formula(shape).c.batches);
}

double Workload::bytes_moved(const Extents& shape) const {
  support::Formula moved = formula(shape);
  if (is_grouped(signature.variant)) {
    std::vector<std::int32_t> offsets = route(shape.m, count, routing);
    moved.b.batches = std::unique(offsets.begin(), offsets.end()) - offsets.begin() - 1;
  }
  moved.group_scales.batches = moved.zero_points.batches = moved.global_scales.batches = moved.b.batches;
  const std::size_t a_bytes = (moved.a_codes.rows > 0 ? moved.a_codes : moved.a).bytes() + moved.a_block_scales.bytes();
  const std::size_t b_bytes = moved.b.bytes() / shrinkage(moved) + moved.group_scales.bytes() +
                              moved.zero_points.bytes() + moved.global_scales.bytes();
  return static_cast<double>(a_bytes + b_bytes + moved.c.bytes());
}

std::string Workload::details() const {
  std::string text;
  if (signature.variant == Variant::batched) text = std::to_string(count) + " batches";
  if (signature.variant == Variant::conv) text = describe(convolution);
  if (is_grouped(signature.variant)) {
    text = std::to_string(count) + " experts; " + (routing == Routing::even ? "even" : "skewed");
  }
  if (fast_math) text += text.empty() ? "fast math" : "; fast math";
  if (split_float) text += text.empty() ? "split float" : "; split float";
  if (after_kernel) text += text.empty() ? "after a kernel" : "; after a kernel";
  return text;
}

Extents extents_of(const support::ConvolutionShape& convolution, std::int64_t filters) {
  const auto& [images, channels, height, width] = convolution;
  return {images * height.output() * width.output(), filters, height.filter * width.filter * channels};
}

}  // namespace weft::profiler
