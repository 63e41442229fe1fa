// A quantised B that has been packed, and its record. docs/formats.md gives the format.
#pragma once

#include <cstddef>
#include <cstdint>
#include <span>
#include <type_traits>

#include <weft/device/call/views.hpp>
#include <weft/formats/quantised/layout.hpp>

namespace weft {
namespace detail {

template <class T>
inline constexpr std::uint32_t scale_element = std::is_same_v<T, e8m0> ? 9 : packed_element<T>;

template <class T, Quantisation quantisation>
struct QuantisedFormat {
  static constexpr std::uint32_t element =
      scale_element<T> | (static_cast<std::uint32_t>(quantisation.codes) + 1) * QuantisedElement::codes |
      (quantisation.zero_points ? QuantisedElement::zero_points : 0) |
      (quantisation.reordered ? QuantisedElement::reordered : 0);
  static constexpr std::uint32_t group_size = quantisation.group_size;

  static Result<std::size_t> bytes(std::int64_t k, std::int64_t n) {
    // It is smaller than the same B in 16 bits, but for its padding.
    if (Result<std::size_t> plain = packed_bytes(k, n, 2); !plain.ok() || plain.value() == 0) return plain;
    if (quantisation.reordered && k > max_reordered_k) {
      return invalid_argument("B is ", k, " x ", n, ", but a reordered K is at most ", max_reordered_k);
    }
    const std::int64_t strips = ceil_div(n, packed_rows) + (quantisation.reordered ? 1 : 0);
    return static_cast<std::size_t>(strips * QuantisedLayout<T, quantisation>::strip_bytes(k));
  }

 private:
  // Finding the order takes a time that grows as K squared.
  static constexpr std::int64_t max_reordered_k = 1 << 20;
};

}  // namespace detail

// A view of a packed, quantised B, from pack or open_packed. It owns nothing, and goes where B goes. T is the type of
// its scales. It is no alias, because nvcc would hand on the Quantisation in a way that it cannot spell for the host's
// compiler.
template <class T, Quantisation quantisation>
class QuantisedMatrix : public detail::PackedView<detail::QuantisedFormat<detail::Element<T>, quantisation>> {
 public:
  QuantisedMatrix() = default;
  QuantisedMatrix(const typename QuantisedMatrix::PackedView& view) : QuantisedMatrix::PackedView(view) {}

  [[nodiscard]] const std::byte* data() const { return this->bytes(); }
};

namespace detail {

// It stands for bf16 until a call gives it A's type.
template <Role role, class T, Quantisation quantisation>
auto operand_of(const QuantisedMatrix<T, quantisation>& b) {
  static_assert(role == Role::b, "only B can be quantised");
  using Layout = QuantisedLayout<Element<T>, quantisation>;
  return QuantisedOperand<bf16, Element<T>, quantisation>{reinterpret_cast<const std::uint8_t*>(b.data()),
                                                          ceil_div(b.cols(), packed_rows), Layout::code_bytes(b.rows()),
                                                          Layout::strip_bytes(b.rows())};
}

template <class B>
constexpr std::uint32_t own_scales_of() {
  if constexpr (code_bits<B> > 0) {
    return std::is_same_v<typename B::Scale, typename B::Value> ? 0 : scale_element<typename B::Scale>;
  } else {
    return 0;
  }
}

// The MMA sums a whole step before any scale is applied, and B's order would cut across A's blocks of scales.
constexpr bool takes_fp8(const Quantisation& quantisation) {
  return bits_of(quantisation.codes) == 4 && !quantisation.reordered &&
         quantisation.group_size % PackedLayouts<e4m3>::k == 0;
}

// What the codes become beside an A of T.
template <class T>
using ConvertedFor = std::conditional_t<!is_fp8<T>, T, std::conditional_t<is_fnuz<T>, e4m3_fnuz, e4m3>>;

// B as it is multiplied with an A of T.
template <class T, class B>
B converted_to(const B& b) {
  return b;
}

template <class T, class From, class Scale, Quantisation quantisation>
auto converted_to(const QuantisedOperand<From, Scale, quantisation>& b) {
  return QuantisedOperand<ConvertedFor<T>, Scale, quantisation>{b.data, b.strips, b.code_bytes, b.strip_bytes};
}

template <class T, class B>
auto converted_to(const BatchedOperand<B>& b) {
  const B& first = b;
  return BatchedOperand<decltype(converted_to<T>(first))>{converted_to<T>(first), b.batches, b.batch_stride};
}

template <class T, Quantisation quantisation>
AnyView erase(const QuantisedMatrix<T, quantisation>& b) {
  AnyView view = erase_packed(b, operand_of<Role::b>(b).memory());
  view.reordered = quantisation.reordered;
  return view;
}

// nvcc spells a type for the host's compiler as it was first named. If that was with a template's own Quantisation
// parameter, the spelling does not compile. So Weft's templates name a view only through this, member by member.
template <class T, Codes codes, int GroupSize, bool ZeroPoints, bool Reordered>
struct ViewFor {
  using Type = QuantisedMatrix<Element<T>, Quantisation{codes, GroupSize, ZeroPoints, Reordered}>;
};

}  // namespace detail

// Gives a Result<QuantisedMatrix> that views a buffer which pack once wrote, after checking its record. The buffer is
// in device memory.
template <class T, Quantisation quantisation>
auto open_packed(const PackedRecord& record, std::span<const std::byte> buffer) {
  using View = typename detail::ViewFor<T, quantisation.codes, quantisation.group_size, quantisation.zero_points,
                                        quantisation.reordered>::Type;
  return Result<View>(View::open(record, buffer));
}

// Quantised matrices that follow one another, each of packed_size bytes. Their batch stride counts in bytes.
template <class T, Quantisation quantisation>
auto batched(const QuantisedMatrix<T, quantisation>& first, std::int64_t count) {
  return batched(first, count, detail::erase(first).memory.span());
}

}  // namespace weft
