#include <gtest/gtest.h>

#include <cstdint>
#include <type_traits>
#include <vector>

#include <weft/core/descriptor.hpp>
#include <weft/core/tensor.hpp>

#include "test/harness/random.hpp"

namespace weft {
namespace {

template <int N>
constexpr Constant<N> c{};

using Offsets = std::vector<std::int64_t>;
constexpr std::int64_t invalid = -99;

template <class D, int... Dim>
IndexOf<D> lengths_of(const D& descriptor, detail::Indices<Dim...>) {
  return {static_cast<typename D::Index>(descriptor.template length<Dim>())...};
}

// Every index, with the last dimension fastest.
template <class D>
std::vector<IndexOf<D>> indices_of(const D& descriptor) {
  const IndexOf<D> lengths = lengths_of(descriptor, detail::IndicesBelow<D::rank>{});
  std::vector<IndexOf<D>> indices;
  for (IndexOf<D> index{}; index[0] < lengths[0];) {
    indices.push_back(index);
    int dim = D::rank - 1;
    while (++index[dim] == lengths[dim] && dim > 0) index[dim--] = 0;
  }
  return indices;
}

template <class D>
Offsets offsets_of(const D& descriptor) {
  Offsets offsets;
  for (const IndexOf<D>& index : indices_of(descriptor)) {
    offsets.push_back(descriptor.valid(index) ? descriptor.offset(index) : invalid);
  }
  return offsets;
}

TEST(Descriptor, StridedAndDense) {
  EXPECT_EQ(offsets_of(dense(2, c<3>)), (Offsets{0, 1, 2, 3, 4, 5}));
  EXPECT_EQ(offsets_of(strided(tuple(2, 3), tuple(c<1>, 10))), (Offsets{0, 10, 20, 1, 11, 21}));
  static_assert(dense(c<4>, c<5>, c<6>).offset({1, 2, 3}) == 45);
}

TEST(Descriptor, OffsetsAre64Bit) {
  EXPECT_EQ(dense(70000, 70000).offset({69999, 1}), 4899930001);
  EXPECT_EQ(transform(dense(70000, 70000), merge<2>()).offset({4899930001}), 4899930001);
}

TEST(Transform, PassThroughAndReorder) {
  const auto cube = dense(2, 2, 2);
  EXPECT_EQ(offsets_of(transform(cube, pass_through<2>(), pass_through())), offsets_of(cube));
  EXPECT_EQ(offsets_of(reorder<2, 0, 1>(cube)), (Offsets{0, 2, 4, 6, 1, 3, 5, 7}));
}

TEST(Transform, PadGuardsBothEndsAndAllBeyond) {
  const auto padded = transform(dense(3), pad(1, c<2>));
  EXPECT_EQ(offsets_of(padded), (Offsets{invalid, 0, 1, 2, invalid, invalid}));
  for (const std::int64_t far : {-1LL, 100LL, (1LL << 32) + 1}) EXPECT_FALSE(padded.valid({far}));
  EXPECT_FALSE(transform(dense(0), pad()).valid({0}));
}

TEST(Transform, SliceAndFreeze) {
  EXPECT_EQ(offsets_of(transform(dense(4, 5), slice(1, 2), slice(c<3>, 2))), (Offsets{8, 9, 13, 14}));
  EXPECT_EQ(offsets_of(transform(dense(3, 2), freeze(2), pass_through())), (Offsets{4, 5}));
  EXPECT_EQ(offsets_of(transform(dense(3, 2), pass_through(), freeze(c<1>))), (Offsets{1, 3, 5}));
}

TEST(Transform, EmbedSlidesAWindowOverPadding) {
  const auto windows = transform(transform(dense(3), pad(1, 1)), embed(tuple(2, 3), tuple(2, 1)));
  EXPECT_EQ(offsets_of(windows), (Offsets{invalid, 0, 1, 1, 2, invalid}));
}

TEST(Transform, UnmergeCoversTheRest) {
  const auto column = strided(tuple(5), tuple(10));
  EXPECT_EQ(offsets_of(transform(column, unmerge(2, 2))), (Offsets{0, 10, 20, 30}));
  EXPECT_EQ(offsets_of(transform(transform(column, pad()), unmerge(Rest{}, c<3>))),
            (Offsets{0, 10, 20, 30, 40, invalid}));
}

TEST(Transform, MergeTakesConstantAndRunTimeLengths) {
  const Offsets expected{0, 1, 10, 11, 20, 21, 100, 101, 110, 111, 120, 121};
  EXPECT_EQ(offsets_of(transform(strided(tuple(2, 3, 2), tuple(100, 10, 1)), merge<3>())), expected);
  EXPECT_EQ(offsets_of(transform(strided(tuple(2, c<3>, c<2>), tuple(100, 10, 1)), merge<3>())), expected);
}

TEST(Transform, XorSwizzlePermutesEachRow) {
  EXPECT_EQ(offsets_of(transform(dense(3, c<4>), xor_swizzle())), (Offsets{0, 1, 2, 3, 5, 4, 7, 6, 10, 11, 8, 9}));
  EXPECT_EQ(offsets_of(transform(dense(5, c<2>), xor_swizzle<2>())), (Offsets{0, 1, 2, 3, 5, 4, 7, 6, 8, 9}));
}

TEST(Transform, ConstantLengthsStayConstant) {
  const auto chain = transform(transform(dense(c<4>, c<6>), pad(c<1>, c<1>), unmerge(Rest{}, c<4>)), merge<2>(), pad());
  EXPECT_TRUE((std::is_same_v<decltype(chain.length<0>()), Constant<12>>));
  EXPECT_TRUE((std::is_same_v<decltype(chain.length<1>()), Constant<4>>));
}

// Rows of 16 elements, 24 apart, of which the compiler knows that both numbers are multiples of 8.
constexpr auto gapped = strided(tuple(6, Multiple<8>{16}), tuple(Multiple<8>{24}, c<1>));

// Calls visit(descriptor, the run of its last dimension) for chains that hold every transform.
template <class Visit>
void for_each_chain(const Visit& visit) {
  visit(gapped, 8);
  visit(reorder<1, 0>(gapped), 1);
  visit(dense(3, 16), 1);
  visit(dense<int>(c<3>, c<12>), 4);
  visit(transform(gapped, pad(1, 2), pad()), 8);
  visit(transform(gapped, pass_through(), pad(c<2>, c<6>)), 2);
  visit(transform(gapped, pass_through(), pad(4, 4)), 1);
  visit(transform(gapped, slice(1, 3), slice(c<4>, c<8>)), 4);
  visit(transform(gapped, freeze(3), unmerge(Rest{}, c<4>)), 4);
  visit(transform(gapped, pass_through(), embed(tuple(3, c<4>), tuple(c<2>, c<1>))), 2);
  visit(transform(gapped, merge<2>()), 8);
  visit(transform(reorder<1, 0>(gapped), merge<2>()), 1);
  visit(
      transform(transform(transform(dense(6, c<16>), pad(1, 1), pad(c<4>, c<4>)), merge<2>()), unmerge(Rest{}, c<12>)),
      4);
  visit(
      transform(transform(dense<int>(c<20>, c<4>, c<8>), xor_swizzle<2>(), pass_through()), pass_through(), merge<2>()),
      8);
  visit(transform(dense(12, c<4>), xor_swizzle()), 1);
}

TEST(Descriptor, ARunIsContiguousAlignedAndValidAsAWhole) {
  int chain = 0;
  for_each_chain([&]<class D>(const D& descriptor, int last_run) {
    SCOPED_TRACE(chain++);
    EXPECT_EQ(D::run(D::rank - 1), last_run);
    for (const IndexOf<D>& index : indices_of(descriptor)) {
      for (int dim = 0; dim < D::rank; ++dim) {
        IndexOf<D> start = index;
        start[dim] -= index[dim] % D::run(dim);
        ASSERT_EQ(descriptor.valid(index), descriptor.valid(start));
        ASSERT_EQ(descriptor.offset(index) - descriptor.offset(start), index[dim] - start[dim]);
        ASSERT_EQ(descriptor.offset(start) % D::run(dim), 0);
      }
    }
  });
}

TEST(Coordinate, SteppingEqualsRecomputing) {
  test::Random random(1);
  int chain = 0;
  for_each_chain([&]<class D>(const D& descriptor, int) {
    SCOPED_TRACE(chain++);
    const std::vector<IndexOf<D>> indices = indices_of(descriptor);
    Coordinate<D> coordinate(descriptor, random.pick(indices));
    for (int i = 0; i < 500; ++i) {
      const IndexOf<D> to = random.pick(indices);
      IndexOf<D> by{};
      for (int dim = 0; dim < D::rank; ++dim) by[dim] = to[dim] - coordinate.index()[dim];
      coordinate.step(by);
      ASSERT_TRUE(coordinate.index() == to);
      ASSERT_EQ(coordinate.offset(), descriptor.offset(to));
      ASSERT_EQ(coordinate.valid(), descriptor.valid(to));
    }
  });
}

TEST(Tensor, AVectorIsBoundByTheRunTheAlignmentAnd16Bytes) {
  EXPECT_EQ(global_tensor<16>(static_cast<bf16*>(nullptr), gapped).vector_width(1), 8);
  EXPECT_EQ(global_tensor<16>(static_cast<bf16*>(nullptr), gapped).vector_width(0), 1);
  EXPECT_EQ(global_tensor<4>(static_cast<bf16*>(nullptr), gapped).vector_width(1), 2);
  EXPECT_EQ(global_tensor(static_cast<bf16*>(nullptr), gapped).vector_width(1), 1);
  EXPECT_EQ(global_tensor<256>(static_cast<float*>(nullptr), gapped).vector_width(1), 4);
  EXPECT_EQ(global_tensor<16>(static_cast<std::int8_t*>(nullptr), gapped).vector_width(1), 8);
}

TEST(Window, StepsOverTheLeadingDimensions) {
  float data[1]{};
  const auto tensor =
      global_tensor<8>(data, transform(transform(gapped, pad(), pad()), pass_through(), unmerge(Rest{}, c<4>)));
  Window window(tensor, 1, 1);
  EXPECT_EQ(window.size, 4);
  EXPECT_EQ(window.vector_width, 2);
  EXPECT_EQ(window.vector(2).offset(), 24 + 6);
  EXPECT_FALSE(window.stepped(0, 3).vector(0).valid());
  EXPECT_FALSE(window.stepped(-2, 0).vector(0).valid());
  window.step(4, -1);
  EXPECT_TRUE(window.vector(0).valid());
  EXPECT_EQ(window.vector(0).offset(), 5 * 24);
}

// The lower triangle of 3 x 3, stored row by row.
struct Triangle {
  using Index = std::int64_t;
  static constexpr int rank = 2;

  template <int>
  static auto length() {
    return c<3>;
  }
  static Index offset(const Array<Index, 2>& at) { return at[0] * (at[0] + 1) / 2 + at[1]; }
  static bool valid(const Array<Index, 2>& at) { return at[1] <= at[0]; }
  static Index distance(const Array<Index, 2>& at, const Array<Index, 2>& step) {
    return offset({at[0] + step[0], at[1] + step[1]}) - offset(at);
  }
  static constexpr int run(int) { return 1; }
};

TEST(Descriptor, OneOfAUsersOwnTakesTransforms) {
  EXPECT_EQ(offsets_of(transform(Triangle{}, merge<2>())), (Offsets{0, invalid, invalid, 1, 2, invalid, 3, 4, 5}));
  EXPECT_EQ(offsets_of(reorder<1, 0>(Triangle{})), (Offsets{0, 1, 3, invalid, 2, 4, invalid, invalid, 5}));
  EXPECT_EQ(transform(Triangle{}, pad(), pad()).distance({1, 0}, {1, 1}), 3);
}

struct Mirrored : decltype(dense(c<3>)){static Index offset(const Array<Index, 1>& at){return 2 - at[0];
}  // namespace
};  // namespace weft

TEST(Descriptor, OneThatDerivesFromWeftsKeepsItsOwnFunctions) {
  EXPECT_EQ(offsets_of(transform(Mirrored{}, pad(1, 0))), (Offsets{invalid, 2, 1, 0}));
}

TEST(Merge, AnEmptyDimensionLeavesNothing) {
  const auto merged = transform(dense(std::int64_t{3}, std::int64_t{0}, Constant<2>{}), merge<3>());
  EXPECT_EQ(std::int64_t{merged.length<0>()}, 0);
}

}  // namespace
}  // namespace weft
