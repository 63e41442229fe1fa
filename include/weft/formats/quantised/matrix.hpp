// A quantised B that has been packed, and its record. docs/quantised.md gives the format.
#pragma once

#include <cstddef>
#include <cstdint>
#include <span>

#include <weft/device/call/views.hpp>
#include <weft/formats/quantised/layout.hpp>

namespace weft {
namespace detail {

template <Quantisation quantisation>
Result<std::size_t> quantised_bytes(std::int64_t k, std::int64_t n) {
  // It is smaller than the same B in 16 bits, but for its padding.
  if (Result<std::size_t> plain = packed_bytes(k, n, 2); !plain.ok() || plain.value() == 0) return plain;
  return static_cast<std::size_t>(ceil_div(n, packed_rows) * QuantisedLayout<quantisation>::strip_bytes(k));
}

template <class T, Quantisation quantisation>
struct QuantisedFormat {
  static_assert(is_half<T>, "a quantised B's scales have the type of A, which is bf16 or f16");

  static constexpr std::uint32_t element = packed_element<T> |
                                           (static_cast<std::uint32_t>(quantisation.codes) + 1) << 8 |
                                           (quantisation.zero_points ? 1U : 0U) << 16;
  static constexpr std::uint32_t group_size = quantisation.group_size;
  static Result<std::size_t> bytes(std::int64_t k, std::int64_t n) { return quantised_bytes<quantisation>(k, n); }
};

// The Quantisation is spelt member by member: nvcc emits bad host code for a type that has a struct as an argument, if
// a template has named it before the user does.
template <class T, Codes codes, int GroupSize, bool ZeroPoints>
class QuantisedView : public PackedView<QuantisedFormat<T, Quantisation{codes, GroupSize, ZeroPoints}>> {
 public:
  static constexpr Quantisation quantisation{codes, GroupSize, ZeroPoints};

  QuantisedView() = default;
  QuantisedView(const typename QuantisedView::PackedView& view) : QuantisedView::PackedView(view) {}

  [[nodiscard]] const std::byte* data() const { return this->bytes(); }
};

template <Role role, class T, Codes codes, int GroupSize, bool ZeroPoints>
auto operand_of(const QuantisedView<T, codes, GroupSize, ZeroPoints>& b) {
  static_assert(role == Role::b, "only B can be quantised");
  constexpr Quantisation quantisation{codes, GroupSize, ZeroPoints};
  using Layout = QuantisedLayout<quantisation>;
  return QuantisedOperand<T, quantisation>{reinterpret_cast<const std::uint8_t*>(b.data()),
                                           ceil_div(b.cols(), packed_rows), Layout::code_bytes(b.rows()),
                                           Layout::strip_bytes(b.rows())};
}

template <class T, Codes codes, int GroupSize, bool ZeroPoints>
AnyView erase(const QuantisedView<T, codes, GroupSize, ZeroPoints>& b) {
  return erase_packed(b, operand_of<Role::b>(b).memory());
}

}  // namespace detail

// A view of a packed, quantised B, from pack or open_packed. It owns nothing, and goes where B goes. T is A's type.
template <class T, Quantisation quantisation>
using QuantisedMatrix =
    detail::QuantisedView<detail::Element<T>, quantisation.codes, quantisation.group_size, quantisation.zero_points>;

// Views a buffer that pack once wrote, after checking its record. The buffer is in device memory.
template <class T, Quantisation quantisation>
Result<QuantisedMatrix<T, quantisation>> open_packed(const PackedRecord& record, std::span<const std::byte> buffer) {
  return QuantisedMatrix<T, quantisation>::open(record, buffer);
}

// Quantised matrices that follow one another, each of packed_size bytes. Their batch stride counts in bytes.
template <class T, Codes codes, int GroupSize, bool ZeroPoints>
auto batched(const detail::QuantisedView<T, codes, GroupSize, ZeroPoints>& first, std::int64_t count) {
  return batched(first, count, detail::erase(first).memory.span());
}

}  // namespace weft
