// The layers of GPTQ, AWQ and compressed-tensors, whose codes are integers, as tensors for pack. They lie in device
// memory. docs/checkpoints.md says how each is stored.
#pragma once

#include <cstdint>

#include <weft/formats/quantised/tensors.hpp>

namespace weft {
namespace detail {

// Order is that of all three tensors, seen as k x n or groups x n.
template <Quantisation quantisation, Layout Order = Layout::row_major, class T>
QuantisedTensors<Element<T>, quantisation> integer_checkpoint(const std::int32_t* qweight, const std::int32_t* qzeros,
                                                              const T* scales, std::int64_t k, std::int64_t n,
                                                              const std::int32_t* g_idx, Fields::Order code_order,
                                                              Fields::Order zero_order) {
  constexpr int bits = bits_of(quantisation.codes);
  const std::int64_t groups = groups_of(quantisation, max<std::int64_t>(k, 0));
  return {.codes = fields_in_words<Order>(qweight, k, n, bits, code_order),
          .scales = fields_of(dense_matrix<Order>(scales, groups, n)),
          .zero_points = fields_in_words<Order>(qzeros, groups, n, bits, zero_order),
          .group_indices = g_idx != nullptr ? fields_of(row_major(g_idx, k, 1)) : FieldTensor{},
          .has_zero_points = true};
}

}  // namespace detail

// What a GPTQ checkpoint's quantisation config says that its tensors cannot.
struct GptqConfig {
  bool v2 = false;  // its checkpoint_format is "gptq_v2"
};

// A layer with k inputs and n outputs. g_idx is null only if the checkpoint has none.
template <Quantisation quantisation, class T>
auto gptq(const std::int32_t* qweight, const std::int32_t* qzeros, const T* scales, const std::int32_t* g_idx,
          std::int64_t k, std::int64_t n, const GptqConfig& config) {
  static_assert(detail::is_integer(quantisation.codes), "GPTQ's codes are int4 or int8");
  using Order = detail::Fields::Order;
  auto tensors = detail::integer_checkpoint<quantisation>(qweight, qzeros, scales, k, n, g_idx, Order::down_a_column,
                                                          Order::along_a_row);
  // Version 1 stores each word of zero points less a 1 in every field.
  constexpr std::uint32_t ones = quantisation.codes == Codes::int4 ? 0x11111111 : 0x01010101;
  tensors.zero_points.fields.word_addend = config.v2 ? 0 : ones;
  return tensors;
}

// A layer with k inputs and n outputs, of a checkpoint whose version is "gemm".
template <Quantisation quantisation, class T>
auto awq(const std::int32_t* qweight, const std::int32_t* qzeros, const T* scales, std::int64_t k, std::int64_t n) {
  static_assert(quantisation.codes == Codes::int4 && quantisation.zero_points, "AWQ has int4 codes and zero points");
  constexpr auto order = detail::Fields::Order::even_columns_first;
  return detail::integer_checkpoint<quantisation>(qweight, qzeros, scales, k, n, nullptr, order, order);
}

// A layer with k inputs and n outputs, of a compressed-tensors checkpoint whose format is "pack-quantized". The last
// two tensors are null only if the checkpoint has none.
template <Quantisation quantisation, class T>
auto compressed_tensors(const std::int32_t* weight_packed, const T* weight_scale, const std::int32_t* weight_zero_point,
                        const std::int32_t* weight_g_idx, std::int64_t k, std::int64_t n) {
  static_assert(detail::is_integer(quantisation.codes), "the packed codes of compressed-tensors are int4 or int8");
  using Order = detail::Fields::Order;
  auto tensors = detail::integer_checkpoint<quantisation, Layout::col_major>(
      weight_packed, weight_zero_point, weight_scale, k, n, weight_g_idx, Order::down_a_column, Order::along_a_row);
  tensors.has_zero_points = quantisation.zero_points || weight_zero_point != nullptr;
  if (!tensors.has_zero_points) tensors.zero_points = {};
  return tensors;
}

}  // namespace weft
