// Quantised weights: a B of 4 or 8 bits, for an A of bf16 or f16. docs/quantised.md has the details.
//
//   constexpr weft::Quantisation q{.codes = weft::Codes::int4, .group_size = 128};
//   const auto b = weft::pack(weft::quantised<q>(codes, scales), buffer);
//   weft::Status status = weft::gemm(a, b, c);
#pragma once

#include <cstddef>
#include <cstdint>
#include <span>
#include <type_traits>

#include <weft/formats/quantised/tensors.hpp>
#include <weft/gemm.hpp>

namespace weft {
namespace detail {

template <Quantisation quantisation, class... Code>
constexpr bool check_codes() {
  constexpr auto all_are = []<class Wanted>(Wanted) { return (... && std::is_same_v<const Code, const Wanted>); };
  static_assert(
      quantisation.codes == Codes::e4m3 ? all_are(e4m3{}) : all_are(std::int8_t{}) || all_are(std::uint8_t{}),
      "codes and zero points are e4m3 for Codes::e4m3, and else both std::int8_t or both std::uint8_t, one for "
      "each element");
  static_assert(quantisation.zero_points == (sizeof...(Code) == 2),
                "give zero points if the Quantisation has them, and only then");
  return true;
}

// Order is that of all three tensors, seen as k x n or groups x n.
template <Quantisation quantisation, Layout Order = Layout::row_major, class T>
QuantisedTensors<Element<T>, quantisation> checkpoint(const std::int32_t* qweight, const std::int32_t* qzeros,
                                                      const T* scales, std::int64_t k, std::int64_t n,
                                                      const std::int32_t* g_idx, Fields::Order code_order,
                                                      Fields::Order zero_order) {
  constexpr int bits = bits_of(quantisation.codes);
  const std::int64_t groups = QuantisedLayout<quantisation>::groups(max<std::int64_t>(k, 0));
  return {.codes = fields_in_words<Order>(qweight, k, n, bits, code_order),
          .scales = fields_of(dense_matrix<Order>(scales, groups, n)),
          .zero_points = fields_in_words<Order>(qzeros, groups, n, bits, zero_order),
          .group_indices = g_idx != nullptr ? fields_of(row_major(g_idx, k, 1)) : FieldTensor{},
          .has_zero_points = true};
}

}  // namespace detail

// These name the tensors of a B for pack. They lie in device memory, and the scales have A's type.

// The codes are k x n, and an int4 has a byte to itself. The scales and the zero points are groups x n.
// Unsigned codes and zero points count from half of their range: an int4 of 8 stands for 0.
template <Quantisation quantisation, class Code, class Scale, class... Zero, Layout CodeOrder, Layout ScaleOrder,
          Layout... ZeroOrder>
auto quantised(const Matrix<Code, CodeOrder>& codes, const Matrix<Scale, ScaleOrder>& scales,
               const Matrix<Zero, ZeroOrder>&... zero_points) {
  static_assert(detail::check_codes<quantisation, Code, Zero...>());
  constexpr bool writable = !(std::is_const_v<Code> || std::is_const_v<Scale> || (... || std::is_const_v<Zero>));
  return detail::QuantisedTensors<std::remove_const_t<Scale>, quantisation, writable>{
      detail::fields_of(codes), detail::fields_of(scales), detail::fields_of(zero_points)...};
}

// What a GPTQ checkpoint's quantisation config says that its tensors cannot.
struct GptqConfig {
  bool v2 = false;  // its checkpoint_format is "gptq_v2"
};

// A layer with k inputs and n outputs. g_idx is null only if the checkpoint has none.
template <Quantisation quantisation, class T>
auto gptq(const std::int32_t* qweight, const std::int32_t* qzeros, const T* scales, const std::int32_t* g_idx,
          std::int64_t k, std::int64_t n, const GptqConfig& config) {
  static_assert(quantisation.codes != Codes::e4m3, "GPTQ's codes are int4 or int8");
  using Order = detail::Fields::Order;
  auto tensors =
      detail::checkpoint<quantisation>(qweight, qzeros, scales, k, n, g_idx, Order::down_a_column, Order::along_a_row);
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
  return detail::checkpoint<quantisation>(qweight, qzeros, scales, k, n, nullptr, order, order);
}

// A layer with k inputs and n outputs, of a compressed-tensors checkpoint whose format is "pack-quantized". The last
// two tensors are null only if the checkpoint has none.
template <Quantisation quantisation, class T>
auto compressed_tensors(const std::int32_t* weight_packed, const T* weight_scale, const std::int32_t* weight_zero_point,
                        const std::int32_t* weight_g_idx, std::int64_t k, std::int64_t n) {
  static_assert(quantisation.codes != Codes::e4m3, "the packed codes of compressed-tensors are int4 or int8");
  using Order = detail::Fields::Order;
  auto tensors = detail::checkpoint<quantisation, Layout::col_major>(
      weight_packed, weight_zero_point, weight_scale, k, n, weight_g_idx, Order::down_a_column, Order::along_a_row);
  tensors.has_zero_points = quantisation.zero_points || weight_zero_point != nullptr;
  if (!tensors.has_zero_points) tensors.zero_points = {};
  return tensors;
}

// The bytes that pack writes, or 0 for a B that it would refuse for its extents.
template <class T, Quantisation quantisation, bool Writable>
std::size_t packed_size(const detail::QuantisedTensors<T, quantisation, Writable>& b) {
  return detail::quantised_bytes<quantisation>(b.k(), b.n()).value();
}

// Gives a Result<QuantisedMatrix>, and enqueues the packing into `buffer`: device memory, aligned to 16 bytes. A weight
// that the format cannot hold makes its column NaN. `fault`, a word of device memory that starts as 0, then gets the
// cause for fault_status.
template <class T, Quantisation quantisation, bool Writable>
static auto pack(const detail::QuantisedTensors<T, quantisation, Writable>& b, std::span<std::byte> buffer,
                 Stream stream = nullptr, std::uint64_t* fault = nullptr) {
  using View = typename detail::ViewFor<T, quantisation.codes, quantisation.group_size, quantisation.zero_points>::Type;
  Status status =
      detail::check_packed_buffer(b.k(), b.n(), detail::quantised_bytes<quantisation>(b.k(), b.n()), buffer);
  if (status.ok()) {
    status =
        detail::launch_quantised_pack<false>(b, View(View::written(b.k(), b.n(), buffer, {}).value()), stream, fault);
  }
  return Result<View>(View::written(b.k(), b.n(), buffer, status));
}

// Enqueues the reverse. `to` comes from weft::quantised.
template <class T, Quantisation quantisation, bool Writable>
static Status unpack(const QuantisedMatrix<T, quantisation>& b,
                     const detail::QuantisedTensors<T, quantisation, Writable>& to, Stream stream = nullptr) {
  static_assert(Writable, "unpack writes to matrices that are given to weft::quantised, and not const");
  return detail::launch_quantised_pack<true>(to, b, stream, nullptr);
}

}  // namespace weft
