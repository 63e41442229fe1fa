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

}  // namespace detail

// A view of a packed, quantised B, from pack or open_packed. It owns nothing, and goes where B goes. T is A's type.
// It is no alias, because nvcc would hand on the Quantisation in a way that it cannot spell for the host's compiler.
template <class T, Quantisation quantisation>
class QuantisedMatrix : public detail::PackedView<detail::QuantisedFormat<detail::Element<T>, quantisation>> {
 public:
  QuantisedMatrix() = default;
  QuantisedMatrix(const typename QuantisedMatrix::PackedView& view) : QuantisedMatrix::PackedView(view) {}

  [[nodiscard]] const std::byte* data() const { return this->bytes(); }
};

namespace detail {

template <Role role, class T, Quantisation quantisation>
auto operand_of(const QuantisedMatrix<T, quantisation>& b) {
  static_assert(role == Role::b, "only B can be quantised");
  using Layout = QuantisedLayout<quantisation>;
  return QuantisedOperand<Element<T>, quantisation>{reinterpret_cast<const std::uint8_t*>(b.data()),
                                                    ceil_div(b.cols(), packed_rows), Layout::code_bytes(b.rows()),
                                                    Layout::strip_bytes(b.rows())};
}

template <class T, Quantisation quantisation>
AnyView erase(const QuantisedMatrix<T, quantisation>& b) {
  return erase_packed(b, operand_of<Role::b>(b).memory());
}

// nvcc spells a type for the host's compiler as it was first named. If that was with a template's own Quantisation
// parameter, the spelling does not compile. So Weft's templates name a view only through this, member by member.
template <class T, Codes codes, int GroupSize, bool ZeroPoints>
struct ViewFor {
  using Type = QuantisedMatrix<Element<T>, Quantisation{codes, GroupSize, ZeroPoints}>;
};

}  // namespace detail

// Gives a Result<QuantisedMatrix> that views a buffer which pack once wrote, after checking its record. The buffer is
// in device memory.
template <class T, Quantisation quantisation>
auto open_packed(const PackedRecord& record, std::span<const std::byte> buffer) {
  using View = typename detail::ViewFor<T, quantisation.codes, quantisation.group_size, quantisation.zero_points>::Type;
  return Result<View>(View::open(record, buffer));
}

// Quantised matrices that follow one another, each of packed_size bytes. Their batch stride counts in bytes.
template <class T, Quantisation quantisation>
auto batched(const QuantisedMatrix<T, quantisation>& first, std::int64_t count) {
  return batched(first, count, detail::erase(first).memory.span());
}

}  // namespace weft
