// Fragments and threadwise copies, in kernels such as a user would write.
#include <cstdint>
#include <vector>

#include <weft/thread/threadwise_copy.hpp>

#include "test/harness/kernel.hpp"

namespace weft {
namespace {

using detail::tabulate;
using test::DeviceVector;
using test::succeeds;

TEST(Fragment, PacksTheFirstElementIntoTheLowestBits) {
  Fragment<std::int8_t, 4> bytes{};
  const std::int8_t values[] = {-1, 2, -128, 4};
  for (const int i : {3, 2, 0, 1}) bytes.set(i, values[i]);
  EXPECT_EQ(bytes.words[0], 0x048002FFU);
  for (int i = 0; i < 4; ++i) EXPECT_EQ(bytes.get(i), values[i]);

  Fragment<f16, 2> halves{{~0U}};
  halves.set(0, f16(-1.0F));
  halves.set(1, f16(2.0F));
  EXPECT_EQ(halves.words[0], 0x4000BC00U);
}

constexpr int rows = 64;
constexpr int columns = 16;
constexpr int margin = 3;
constexpr int padded_rows = rows + 2 * margin;

struct AddOne {
  WEFT_HOST_DEVICE float operator()(float value) const { return value + 1; }
};

// A thread copies one row of the padded matrix, 4 elements at a time. The last vector of a row may overhang it.
template <class T, int Alignment, int Side, int Width, class Operation>
__global__ void copy_padded(const T* source, T* destination) {
  const auto in_fours = [](const auto& tensor, const auto& descriptor) {
    return tensor.with(transform(descriptor, pass_through(), unmerge(Rest{}, Constant<4>{})));
  };
  const auto from = global_tensor<Alignment>(source, dense(rows, Constant<columns>{}));
  const auto to = global_tensor<16>(destination, dense(padded_rows, Constant<columns + 2 * Side>{}));
  const auto padded = transform(from.descriptor, pad(margin, margin), pad(Constant<Side>{}, Constant<Side>{}));

  Window reading(in_fours(from, padded), thread_index(), 0);
  Window writing(in_fours(to, transform(to.descriptor, pad(), pad())), thread_index(), 0);
  static_assert(decltype(reading)::vector_width == Width);
  for (int column = 0; column < columns + 2 * Side; column += 4, reading.step(0, 1), writing.step(0, 1)) {
    threadwise_copy(reading, writing, Operation{});
  }
}

// The source starts `offset` elements into its buffer and ends with it. More threads run than there are rows.
template <class T, int Alignment, int Side, int Width, class Operation = Identity>
void expect_padded_copy(int offset) {
  constexpr int width = columns + 2 * Side;
  const auto value = [](int i) { return static_cast<float>(i % 101 + 1); };
  const DeviceVector<T> source(tabulate<T>(offset + rows * columns, [&](int i) { return value(i + 101 - offset); }));
  const DeviceVector<T> destination((padded_rows + 1) * width, static_cast<T>(120.0F));
  ASSERT_TRUE(succeeds(launch(copy_padded<T, Alignment, Side, Width, Operation>, {.threads = 96},
                              static_cast<const T*>(source.data() + offset), destination.data())));

  const std::vector<T> copied = destination.read();
  const auto found = [&](int i) { return copied[static_cast<std::size_t>(i)]; };
  const auto expected = [&](int i) {
    const int row = i / width - margin;
    const int column = i % width - Side;
    if (i >= padded_rows * width) return 120.0F;
    const bool inside = row >= 0 && row < rows && column >= 0 && column < columns;
    return inside ? Operation{}(value(row * columns + column)) : 0.0F;
  };
  const int count = (padded_rows + 1) * width;
  EXPECT_EQ(tabulate<float>(count, found), tabulate<float>(count, expected));
}

template <class T>
class ThreadwiseCopy : public test::DeviceTest {};

using Types = testing::Types<std::int8_t, std::uint8_t, f16, float>;
TYPED_TEST_SUITE(ThreadwiseCopy, Types);

TYPED_TEST(ThreadwiseCopy, PaddingOf3BreaksVectorsUpAndReadsAsZeros) {
  expect_padded_copy<TypeParam, 16, margin, 1>(0);
}

TYPED_TEST(ThreadwiseCopy, AnOddBaseBreaksVectorsUp) {
  expect_padded_copy<TypeParam, 0, margin, 1>(1);
  expect_padded_copy<TypeParam, 0, 4, 1>(1);
}

TYPED_TEST(ThreadwiseCopy, PaddingOfWholeVectorsKeepsThemAndEscapesTheOperation) {
  expect_padded_copy<TypeParam, 16, 4, 4, AddOne>(0);
}

}  // namespace
}  // namespace weft
