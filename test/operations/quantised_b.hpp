// A quantised B's tensors on the device, from formulas.
#pragma once

#include <cmath>
#include <cstdint>
#include <type_traits>

#include <weft/quantised.hpp>

#include "test/operations/ways.hpp"

namespace weft::test {

// For the scales and the zero points, a Place's row is the group.
struct QuantisedFormulas {
  Quantisation quantisation;
  Formula code;
  Formula scale;
  Formula zero_point;

  [[nodiscard]] Formula value() const {
    return [*this](const Place& at) {
      const int size = quantisation.group_size;
      const Place group{at.member, size == 0 ? 0 : at.row / size, at.column};
      return (code(at) - (quantisation.zero_points ? zero_point(group) : 0)) * scale(group);
    };
  }
};

// Integer codes take their whole range. All values are exact in bf16, and their sums in float.
inline QuantisedFormulas random_formulas(const Quantisation& quantisation) {
  const auto integers = [](std::uint64_t seed, int least, int most) {
    return [=](const Place& at) {
      const auto place = static_cast<std::uint64_t>((at.member << 48) + (at.row << 24) + at.column);
      return static_cast<double>(Random(scramble(seed) + place).between(least, most));
    };
  };
  const int half = quantisation.codes == Codes::int8 ? 128 : quantisation.codes == Codes::int4 ? 8 : 16;
  return {quantisation, integers(1, -half, half - 1),
          [exponent = integers(2, -4, -1)](const Place& at) { return std::exp2(exponent(at)); },
          integers(3, -half, half - 1)};
}

// A checkpoint's int32 tensor. Field i of the word at `at` is the unsigned form of value(at, i). `less` is
// then taken from the whole word.
inline Stack words(const Place& extents, int bits, const std::function<double(const Place&, int)>& value,
                   std::uint32_t less = 0) {
  return {codec_of<std::int32_t>, extents, [&](const Place& at) {
            std::uint32_t word = 0;
            for (int i = 0; i < 32 / bits; ++i) {
              word |= (static_cast<unsigned>(static_cast<int>(value(at, i)) + (1 << (bits - 1))) & ((1U << bits) - 1))
                      << bits * i;
            }
            return static_cast<std::int32_t>(word - less);
          }};
}

template <class T, Quantisation quantisation, Layout Order = by_columns>
class QuantisedB {
  using Code = std::conditional_t<quantisation.codes == Codes::e4m3, e4m3, std::int8_t>;

 public:
  // The extents are (members, k, n).
  explicit QuantisedB(const Place& extents, const QuantisedFormulas& formulas = random_formulas(quantisation))
      : codes(codec_of<Code>, extents, formulas.code, Order, {3, 1}),
        scales(codec_of<T>, by_group(extents), formulas.scale, Order, {1, 1}),
        zero_points(codec_of<Code>, by_group(extents), formulas.zero_point, by_rows),
        members_(extents.member) {}

  [[nodiscard]] auto tensors(std::int64_t member = 0) const {
    if constexpr (quantisation.zero_points) {
      return quantised<quantisation>(view<Code, Order>(codes, member), view<T, Order>(scales, member),
                                     view<Code, by_rows>(zero_points, member));
    } else {
      return quantised<quantisation>(view<Code, Order>(codes, member), view<T, Order>(scales, member));
    }
  }

  [[nodiscard]] std::size_t bytes() const { return packed_size(tensors()) * static_cast<std::size_t>(members_); }

  // The members follow one another, and this gives the first.
  QuantisedMatrix<T, quantisation> packed_in(std::span<std::byte> buffer) const {
    QuantisedMatrix<T, quantisation> first;
    for (std::int64_t member = members_ - 1; member >= 0; --member) {
      const auto packed =
          pack(tensors(member), buffer.subspan(static_cast<std::size_t>(member) * packed_size(tensors())));
      EXPECT_TRUE(succeeds(packed.status()));
      first = packed.value();
    }
    return first;
  }

  Stack codes;
  Stack scales;
  Stack zero_points;

 private:
  static Place by_group(const Place& extents) {
    constexpr int size = quantisation.group_size;
    return {extents.member, size == 0 ? 1 : (extents.row + size - 1) / detail::max(size, 1), extents.column};
  }

  template <class U, Layout ItsOrder>
  static Matrix<U, ItsOrder> view(const Stack& stack, std::int64_t member) {
    Batch<Matrix<U, ItsOrder>> all = stack.batch_of(stack.view<U, ItsOrder>());
    all.first.data += member * all.stride;
    return all.first;
  }

  std::int64_t members_;
};

}  // namespace weft::test
