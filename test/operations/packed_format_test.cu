// Version 1 of the packed format for the types that are not 16 bits wide.
#include "test/harness/typed_case.hpp"

namespace weft::test {
namespace {

using PackedFormat = DeviceTest;

// A lane holds 16 bytes. On NVIDIA those are a word from each of four matrices, and on AMD they are consecutive along
// K.
template <class T>
void expect_version_1(std::uint32_t element) {
  constexpr int values = 16 / sizeof(T);
  constexpr int in_word = values / 4;
  constexpr int lanes = for_amd ? 64 : 32;
  constexpr int depth = lanes * values / 16;
  constexpr int k = 70;
  constexpr int n = 19;
  constexpr int steps = (k + depth - 1) / depth;
  const GuardedMatrix b(element_of<T>(), {2, k, n}, small_integers(1), by_rows, {3, 1});
  const GuardedMatrix packed(element_of<T>(), {2, 2 * steps * lanes, values}, constant(1));

  const auto batch = b.batch_of(b.template view<T>());
  ASSERT_EQ(packed_size(batch), packed.bytes().size());
  const auto result = pack(batch, {packed.template data<std::byte>(), packed.bytes().size()});
  ASSERT_TRUE(succeeds(result.status()));
  EXPECT_EQ(result.value().first.record(), (PackedRecord{1, for_amd ? 2 : 1, element, 0, k, n}));
  EXPECT_EQ(result.value().stride, 2 * steps * lanes * values);
  EXPECT_TRUE(packed.holds([&](const Position& at) {
    const std::int64_t lane = at.row % lanes;
    const std::int64_t v = at.column;
    const std::int64_t column = at.row / lanes / steps * 16 + (for_amd ? lane % 16 : lane / 4 + 8 * (v / in_word % 2));
    const std::int64_t row =
        at.row / lanes % steps * depth +
        (for_amd ? values * (lane / 16) + v : in_word * (lane % 4 + 4 * (v / in_word / 2)) + v % in_word);
    return row < k && column < n ? b.at({at.batch, row, column}) : 0;
  }));
}

TEST_F(PackedFormat, TheBytesAndTheRecordAreThoseOfVersion1) {
  expect_version_1<float>(3);
  expect_version_1<std::int8_t>(4);
  expect_version_1<e4m3>(5);
  EXPECT_EQ(PackedMatrix<e5m2>{}.record().element, 6U);
  EXPECT_EQ(PackedMatrix<e4m3_fnuz>{}.record().element, 7U);
  EXPECT_EQ(PackedMatrix<e5m2_fnuz>{}.record().element, 8U);
}

}  // namespace
}  // namespace weft::test
