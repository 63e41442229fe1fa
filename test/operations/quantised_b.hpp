// A quantised B's tensors on the device, from generators.
#pragma once

#include <cmath>
#include <cstdint>
#include <type_traits>

#include <weft/quantised.hpp>

#include "test/harness/typed_case.hpp"

namespace weft::test {

// For the scales and the zero points, a Position's row is the group.
struct QuantisedGenerators {
  Quantisation quantisation;
  Generator code;
  Generator scale;
  Generator zero_point;

  [[nodiscard]] Generator value() const {
    return [*this](const Position& at) {
      const int size = quantisation.group_size;
      const Position group{at.batch, size == 0 ? 0 : at.row / size, at.column};
      return (code(at) - (quantisation.zero_points ? zero_point(group) : 0)) * scale(group);
    };
  }
};

inline double e2m1_value(int code) {
  constexpr double magnitudes[] = {0, 0.5, 1, 1.5, 2, 3, 4, 6};
  return code < 8 ? magnitudes[code] : -magnitudes[code - 8];
}

inline Generator integers(std::uint64_t seed, int least, int most) {
  return [=](const Position& at) {
    const auto place = static_cast<std::uint64_t>((at.batch << 48) + (at.row << 24) + at.column);
    return static_cast<double>(Random(scramble(seed) + place).between(least, most));
  };
}

// The spec, with a dense B of these values.
inline CaseSpec with_b(CaseSpec spec, const Generator& b) {
  spec.b = b;
  spec.b_spacing = {};
  return spec;
}

// The matrices tensors(0), tensors(1) and so on follow one another, and this gives the first.
template <class Tensors>
auto pack_batch(std::int64_t batches, const Tensors& tensors, std::span<std::byte> buffer) {
  const std::size_t bytes = packed_size(tensors(0));
  for (std::int64_t batch = 1; batch < batches; ++batch) {
    EXPECT_TRUE(succeeds(pack(tensors(batch), buffer.subspan(static_cast<std::size_t>(batch) * bytes)).status()));
  }
  const auto first = pack(tensors(0), buffer);
  EXPECT_TRUE(succeeds(first.status()));
  return first.value();
}

template <class Tensors>
auto pack_batch(GemmCase& test_case, const Tensors& tensors) {
  const std::int64_t batches = test_case.spec().batches;
  return pack_batch(batches, tensors, test_case.allocate(packed_size(tensors(0)) * static_cast<std::size_t>(batches)));
}

template <class T>
T* batch_data(const GuardedMatrix& matrix, std::int64_t batch) {
  return matrix.data<T>() + batch * matrix.any().batch_stride;
}

// Integer codes take their whole range. All values are exact in bf16, and their sums in float.
inline QuantisedGenerators random_generators(const Quantisation& quantisation) {
  const int half = quantisation.codes == Codes::int8 ? 128 : quantisation.codes == Codes::int4 ? 8 : 16;
  return {quantisation, integers(1, -half, half - 1),
          [exponent = integers(2, -4, -1)](const Position& at) { return std::exp2(exponent(at)); },
          integers(3, -half, half - 1)};
}

// A gate whose results stay exact.
struct Difference {
  WEFT_HOST_DEVICE float operator()(float gate, float up) const { return gate - 2 * up; }

  static Generator of(const GemmCase& test_case) {
    return [&test_case](const Position& at) {
      return test_case.product(at) - 2 * test_case.product({at.batch, at.row, at.column + test_case.spec().n});
    };
  }
};

// A checkpoint's int32 tensor. Field i of the word at `at` is the unsigned form of value(at, i). `less` is
// then taken from the whole word.
inline GuardedMatrix words(const Position& extents, int bits, const std::function<double(const Position&, int)>& value,
                           std::uint32_t less = 0) {
  return {Element::int32, extents, [&](const Position& at) {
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
  // The extents are (batches, k, n).
  explicit QuantisedB(const Position& extents, const QuantisedGenerators& generators = random_generators(quantisation))
      : codes(element_of<Code>(), extents, generators.code, Order, {3, 1}),
        scales(element_of<T>(), by_group(extents), generators.scale, Order, {1, 1}),
        zero_points(element_of<Code>(), by_group(extents), generators.zero_point, by_rows),
        batches_(extents.batch) {}

  [[nodiscard]] auto tensors(std::int64_t batch = 0) const {
    if constexpr (quantisation.zero_points) {
      return quantised<quantisation>(view<Code, Order>(codes, batch), view<T, Order>(scales, batch),
                                     view<Code, by_rows>(zero_points, batch));
    } else {
      return quantised<quantisation>(view<Code, Order>(codes, batch), view<T, Order>(scales, batch));
    }
  }

  [[nodiscard]] std::size_t bytes() const { return packed_size(tensors()) * static_cast<std::size_t>(batches_); }

  // The matrices of the batch follow one another, and this gives the first.
  QuantisedMatrix<T, quantisation> packed_in(std::span<std::byte> buffer) const {
    return pack_batch(batches_, [this](std::int64_t batch) { return tensors(batch); }, buffer);
  }

  GuardedMatrix codes;
  GuardedMatrix scales;
  GuardedMatrix zero_points;

 private:
  static Position by_group(const Position& extents) {
    constexpr int size = quantisation.group_size;
    return {extents.batch, size == 0 ? 1 : (extents.row + size - 1) / detail::max(size, 1), extents.column};
  }

  template <class U, Layout ItsOrder>
  static Matrix<U, ItsOrder> view(const GuardedMatrix& matrix, std::int64_t batch) {
    Batch<Matrix<U, ItsOrder>> all = matrix.batch_of(matrix.view<U, ItsOrder>());
    all.first.data += batch * all.stride;
    return all.first;
  }

  std::int64_t batches_;
};

}  // namespace weft::test
