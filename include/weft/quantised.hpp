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

#include <weft/device/quantised_tensors.hpp>
#include <weft/gemm.hpp>

namespace weft {
namespace detail {

template <Quantisation quantisation, class... Code>
constexpr bool check_codes() {
  using Wanted = std::conditional_t<quantisation.codes == Codes::e4m3, e4m3, std::int8_t>;
  static_assert((... && std::is_same_v<const Code, const Wanted>),
                "codes and zero points are e4m3 for Codes::e4m3, and else std::int8_t, one for each element");
  static_assert(quantisation.zero_points == (sizeof...(Code) == 2),
                "give zero points if the Quantisation has them, and only then");
  return true;
}

template <Quantisation quantisation, class T>
QuantisedTensors<Element<T>, quantisation> checkpoint(const std::int32_t* qweight, const std::int32_t* qzeros,
                                                      const T* scales, std::int64_t k, std::int64_t n,
                                                      Fields::Order code_order, Fields::Order zero_order, int less) {
  constexpr int bits = bits_of(quantisation.codes);
  const std::int64_t groups = QuantisedLayout<quantisation>::groups(max<std::int64_t>(k, 0));
  return {fields_in_words(qweight, k, n, bits, code_order), fields_of(row_major(scales, groups, n)),
          quantisation.zero_points ? fields_in_words(qzeros, groups, n, bits, zero_order, less) : FieldTensor{}};
}

}  // namespace detail

// These three name the tensors of a B for pack. They lie in device memory, and the scales have A's type.

// The codes are k x n, and an int4 has a byte to itself. The scales and the zero points are groups x n.
template <Quantisation quantisation, class Code, class Scale, class... Zero, Layout CodeOrder, Layout ScaleOrder,
          Layout... ZeroOrder>
auto quantised(const Matrix<Code, CodeOrder>& codes, const Matrix<Scale, ScaleOrder>& scales,
               const Matrix<Zero, ZeroOrder>&... zero_points) {
  static_assert(detail::check_codes<quantisation, Code, Zero...>());
  constexpr bool writable = !(std::is_const_v<Code> || std::is_const_v<Scale> || (... || std::is_const_v<Zero>));
  return detail::QuantisedTensors<std::remove_const_t<Scale>, quantisation, writable>{
      detail::fields_of(codes), detail::fields_of(scales), detail::fields_of(zero_points)...};
}

// What a GPTQ checkpoint's quantisation config says, beyond a Quantisation.
struct GptqConfig {
  bool desc_act = false;
  bool v2 = false;  // its checkpoint_format is "gptq_v2"
};

// A layer with k inputs and n outputs. Without zero points, which is GPTQ's `sym`, qzeros is not read.
template <Quantisation quantisation, class T>
auto gptq(const std::int32_t* qweight, const std::int32_t* qzeros, const T* scales, std::int64_t k, std::int64_t n,
          const GptqConfig& config) {
  static_assert(quantisation.codes != Codes::e4m3, "GPTQ's codes are int4 or int8");
  using Order = detail::Fields::Order;
  auto tensors = detail::checkpoint<quantisation>(qweight, qzeros, scales, k, n, Order::down_a_column,
                                                  Order::along_a_row, config.v2 ? 0 : 1);
  if (config.desc_act && quantisation.group_size != 0) {
    tensors.unsupported =
        "GPTQ's activation reordering (desc_act, g_idx) is not supported: a group must be consecutive along K";
  }
  return tensors;
}

// A layer with k inputs and n outputs, of a checkpoint whose version is "gemm".
template <Quantisation quantisation, class T>
auto awq(const std::int32_t* qweight, const std::int32_t* qzeros, const T* scales, std::int64_t k, std::int64_t n) {
  static_assert(quantisation.codes == Codes::int4 && quantisation.zero_points, "AWQ has int4 codes and zero points");
  constexpr auto order = detail::Fields::Order::even_columns_first;
  return detail::checkpoint<quantisation>(qweight, qzeros, scales, k, n, order, order, 0);
}

// The bytes that pack writes, or 0 for a B that it would refuse for its extents.
template <class T, Quantisation quantisation, bool Writable>
std::size_t packed_size(const detail::QuantisedTensors<T, quantisation, Writable>& b) {
  return detail::quantised_bytes<quantisation>(b.k(), b.n()).value();
}

// Enqueues the packing into `buffer`: device memory, aligned to 16 bytes.
template <class T, Quantisation quantisation, bool Writable, class Unit = detail::ThisUnit>
Result<QuantisedMatrix<T, quantisation>> pack(const detail::QuantisedTensors<T, quantisation, Writable>& b,
                                              std::span<std::byte> buffer, Stream stream = nullptr) {
  if (b.unsupported != nullptr) return detail::unsupported(b.unsupported);
  PackedRecord record = QuantisedMatrix<T, quantisation>{}.record();
  record.rows = b.k(), record.cols = b.n();
  auto packed = open_packed<T, quantisation>(record, buffer);
  if (!packed.ok()) return packed;
  if (Status status = detail::launch_quantised_pack<false, Unit>(b, packed.value(), stream); !status.ok())
    return status;
  return packed;
}

// Enqueues the reverse. `to` comes from weft::quantised.
template <class T, Quantisation quantisation, bool Writable, class Unit = detail::ThisUnit>
Status unpack(const detail::QuantisedMatrix<T, quantisation>& b,
              const detail::QuantisedTensors<T, quantisation, Writable>& to, Stream stream = nullptr) {
  static_assert(Writable, "unpack writes to matrices that are given to weft::quantised, and not const");
  return detail::launch_quantised_pack<true, Unit>(to, b, stream);
}

}  // namespace weft
