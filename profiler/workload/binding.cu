#include "profiler/workload/binding.hpp"

#include <cstddef>
#include <cstdint>
#include <stdexcept>

#include "profiler/measure/checker.hpp"

namespace weft::profiler {
namespace {

support::InputMatrix input(const support::DenseMatrix& matrix) {
  return {matrix.data, matrix.rows, matrix.cols, matrix.leading_dimension()};
}

support::OutputMatrix output(const support::DenseMatrix& matrix) {
  return {matrix.data, matrix.rows, matrix.cols, matrix.leading_dimension()};
}

support::QuantisedInput quantised_input(const support::Formula& formula, std::int64_t batch) {
  return {input(formula.codes.batch(batch)), input(formula.group_scales.batch(batch)),
          input(formula.zero_points.batch(batch)), input(formula.global_scales.batch(batch))};
}

}  // namespace

Binding::Binding(const support::Operation& operation, const support::Formula& formula, Stream stream)
    : operands_{.a = input(formula.a_codes.rows > 0 ? formula.a_codes : formula.a),
                .b = input(formula.has_block_scales() ? formula.codes : formula.b),
                .c = output(formula.c),
                .a_block_scales = input(formula.a_block_scales),
                .b_block_scales = input(formula.group_scales),
                .bias = formula.bias.data,
                .a_scales = static_cast<const float*>(formula.a_scales.data),
                .b_scales = static_cast<const float*>(formula.b_scales.data),
                .count = formula.b.batches,
                .strides = {formula.a.batch_stride(), formula.b.batch_stride(), formula.c.batch_stride()},
                .offsets = static_cast<const std::int32_t*>(formula.offsets.data),
                .convolution = formula.convolution} {
  if (operation.signature().b == support::Storage::packed) pack(operation, formula, stream);
  if (formula.variant == support::Variant::list) list(operation, formula);
}

void Binding::pack(const support::Operation& operation, const support::Formula& formula, Stream stream) {
  const support::DenseMatrix& b = formula.b;
  const std::size_t bytes = formula.quantisation ? operation.packed_size(quantised_input(formula, 0))
                                                 : operation.packed_size(input(b), b.storage);
  packed_b_ = support::DeviceBuffer(bytes * static_cast<std::size_t>(b.batches));
  operands_.strides.b = static_cast<std::int64_t>(formula.quantisation ? bytes : bytes / size_of(b.element));
  for (std::int64_t batch = 0; batch < b.batches; ++batch) {
    const auto buffer = packed_b_.bytes().subspan(bytes * static_cast<std::size_t>(batch), bytes);
    const auto packed = formula.quantisation ? operation.pack(quantised_input(formula, batch), buffer, stream)
                                             : operation.pack(input(b.batch(batch)), b.storage, buffer, stream);
    if (!packed.ok()) throw_unless_ok(packed.status());
    packed_batches_.push_back(packed.value());
  }
  operands_.packed_b = packed_batches_.front();
}

void Binding::list(const support::Operation& operation, const support::Formula& formula) {
  std::vector<support::Operands> products = products_of(formula);
  for (std::size_t i = 0; i < packed_batches_.size(); ++i) products[i].packed_b = packed_batches_[i];
  const std::vector<std::byte> bytes = operation.list(products);
  products_ = support::DeviceBuffer(bytes.size());
  support::copy_to_device(products_.data(), bytes.data(), bytes.size());
  operands_.products = products_.data();
}

std::vector<support::Operands> products_of(const support::Formula& formula) {
  std::vector<std::int32_t> offsets(static_cast<std::size_t>(formula.offsets.elements()));
  support::copy_to_host(offsets.data(), formula.offsets.data, formula.offsets.bytes());
  std::vector<support::Operands> products;
  for (std::size_t expert = 0; expert + 1 < offsets.size(); ++expert) {
    const std::int32_t begin = offsets[expert];
    const std::int32_t end = offsets[expert + 1];
    products.push_back({input(formula.a.row_range(begin, end)),
                        input(formula.b.batch(static_cast<std::int64_t>(expert))),
                        output(formula.c.row_range(begin, end))});
  }
  return products;
}

void throw_unless_ok(const Status& status) {
  if (status.ok()) return;
  if (status.code() == StatusCode::unsupported) throw Unsupported(status.message());
  throw std::runtime_error(status.message());
}

}  // namespace weft::profiler
