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

#include <weft/formats/quantised/float_checkpoints.hpp>
#include <weft/formats/quantised/integer_checkpoints.hpp>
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
  static_assert(quantisation.codes != Codes::e2m1 || all_are(std::uint8_t{}),
                "e2m1 codes are std::uint8_t, each with its 4 bits in a byte of its own");
  static_assert(!quantisation.reordered, "a reordered B needs its g_idx, so it comes from gptq or compressed_tensors");
  static_assert(quantisation.zero_points == (sizeof...(Code) == 2),
                "give zero points if the Quantisation has them, and only then");
  return true;
}

}  // namespace detail

// These name the tensors of a B for pack. They lie in device memory.

// The codes are k x n, and an int4 has a byte to itself. The scales and the zero points are groups x n.
// Unsigned codes and zero points count from half of their range: an int4 of 8 stands for 0.
template <Quantisation quantisation, class Code, class Scale, class... Zero, Layout CodeOrder, Layout ScaleOrder,
          Layout... ZeroOrder>
auto quantised(const Matrix<Code, CodeOrder>& codes, const Matrix<Scale, ScaleOrder>& scales,
               const Matrix<Zero, ZeroOrder>&... zero_points) {
  static_assert(detail::check_codes<quantisation, Code, Zero...>());
  static_assert(!std::is_same_v<const Scale, const e4m3>,
                "scales of e4m3 need global scales too: give a float matrix of 1 x n after them");
  constexpr bool writable = !(std::is_const_v<Code> || std::is_const_v<Scale> || (... || std::is_const_v<Zero>));
  return detail::QuantisedTensors<std::remove_const_t<Scale>, quantisation, writable>{
      detail::fields_of(codes), detail::fields_of(scales), detail::fields_of(zero_points)...};
}

// The same for scales of e4m3, which are multiplied by a float for each column: 1 x n.
template <Quantisation quantisation, class Code, class Scale, class Global, Layout CodeOrder, Layout ScaleOrder,
          Layout GlobalOrder>
  requires std::is_same_v<const Scale, const e4m3>
auto quantised(const Matrix<Code, CodeOrder>& codes, const Matrix<Scale, ScaleOrder>& scales,
               const Matrix<Global, GlobalOrder>& global_scales) {
  static_assert(detail::check_codes<quantisation, Code>());
  static_assert(std::is_same_v<const Global, const float>, "global scales are float");
  constexpr bool writable = !(std::is_const_v<Code> || std::is_const_v<Scale> || std::is_const_v<Global>);
  return detail::QuantisedTensors<e4m3, quantisation, writable>{.codes = detail::fields_of(codes),
                                                                .scales = detail::fields_of(scales),
                                                                .global_scales = detail::fields_of(global_scales)};
}

// The bytes that pack writes, or 0 for a B that it would refuse for its extents.
template <class T, Quantisation quantisation, bool Writable>
std::size_t packed_size(const detail::QuantisedTensors<T, quantisation, Writable>& b) {
  return detail::QuantisedFormat<T, quantisation>::bytes(b.k(), b.n()).value();
}

// Gives a Result<QuantisedMatrix>, and enqueues the packing into `buffer`: device memory, aligned to 16 bytes. A weight
// that the format cannot hold makes its column NaN. `fault`, a word of device memory that starts as 0, then gets the
// cause for fault_status.
template <class T, Quantisation quantisation, bool Writable>
static auto pack(const detail::QuantisedTensors<T, quantisation, Writable>& b, std::span<std::byte> buffer,
                 Stream stream = nullptr, std::uint64_t* fault = nullptr) {
  using View = typename detail::ViewFor<T, quantisation.codes, quantisation.group_size, quantisation.zero_points,
                                        quantisation.reordered>::Type;
  Status status =
      detail::check_packed_buffer(b.k(), b.n(), detail::QuantisedFormat<T, quantisation>::bytes(b.k(), b.n()), buffer);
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
