// The harness sees what it is there to see. Each test spoils memory by hand.
#include <gtest/gtest-spi.h>

#include <cstdint>
#include <vector>

#include "test/harness/fixture.hpp"
#include "test/harness/matrix.hpp"

namespace weft::test {
namespace {

using Harness = DeviceTest;

TEST_F(Harness, SeesAWriteToAnyElementOrGapOfABatch) {
  for (const BatchLayout batches : {BatchLayout::below, BatchLayout::beside, BatchLayout::the_same}) {
    for (const Layout layout : {Layout::row_major, Layout::col_major}) {
      const auto make = [&] {
        return GuardedMatrix(Element::int8, {3, 2, 3}, small_integers(1), layout, {2, 1, batches});
      };
      ASSERT_TRUE(make().unchanged());
      const std::int64_t bytes = std::ssize(make().bytes());
      for (std::int64_t offset = -1; offset <= bytes; ++offset) {
        const GuardedMatrix matrix = make();
        support::fill_bytes(matrix.data<std::byte>() + offset, 100, 1);
        EXPECT_FALSE(matrix.unchanged()) << "at " << offset;
      }
    }
  }
}

TEST_F(Harness, AllowsOnlyTheTolerance) {
  const GuardedMatrix matrix(Element::f32, {1, 2, 2}, constant(3));
  EXPECT_TRUE(matrix.holds(all(3.5F), 0.125));
  EXPECT_FALSE(matrix.holds(all(3.5F), 0.0625));
  EXPECT_FALSE(matrix.holds(nans(), 1));
}

TEST_F(Harness, ReadingAVectorChecksItsGuards) {
  const DeviceVector<int> vector(3, 7);
  EXPECT_EQ(vector.read(), std::vector(3, 7));
  support::fill_bytes(vector.data() + 3, 0, 1);
  EXPECT_NONFATAL_FAILURE(static_cast<void>(vector.read()), "the guard at byte 12");
}

}  // namespace
}  // namespace weft::test
