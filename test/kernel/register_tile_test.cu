// Register tiles, and what passes between lanes and warps.
#include <algorithm>

#include "test/kernel/tiles.hpp"

namespace weft::test {
namespace {

using RegisterTiles = DeviceTest;

constexpr int rows = 64;
constexpr int columns = 96;
using Product = Mma<bf16, Shape{rows, columns, 32}, 2, 2>;
using Tile = Product::Accumulator;
using Turned = Mma<bf16, Shape{columns, rows, 32}, 1, 4>::Accumulator;

// y = x - the row's largest + the column's sum + 1000 * row + column
struct Reductions {
  struct Shared {
    Tile::RowScratch for_rows;
    Tile::ColumnScratch for_columns;
  };
  static constexpr KernelTraits traits{.threads = Product::threads};

  Rows<const float> x;
  Rows<float> y;

  WEFT_DEVICE void operator()(Shared& shared) const {
    const NamedBarrier barrier(3, Product::warps);
    const auto tile = load_tile<Tile>(guarded(x));
    auto result = tile.map([](float value, float largest, float sum) { return value - largest + sum; },
                           tile.reduce_rows(Max{}, shared.for_rows, barrier),
                           tile.reduce_columns(Add{}, shared.for_columns, barrier));
    result.visit([](int row, int column, float& value) { value += static_cast<float>(1000 * row + column); });
    store_tile(guarded(y), result);
  }
};

TEST_F(RegisterTiles, ReduceBroadcastAndKnowTheirPlaces) {
  const Generator scattered = [](const Position& at) { return (at.row * 37 + at.column * 101) % 251; };
  const GuardedMatrix x = matrix_of<float>(rows, columns, scattered);
  const GuardedMatrix y = matrix_of<float>(rows, columns, constant(0));
  ASSERT_TRUE(succeeds(launch<Reductions>({}, x.view<const float>(), y.view<float>())));
  EXPECT_TRUE(y.holds([&](const Position& at) {
    double largest = 0;
    double sum = 0;
    for (int column = 0; column < columns; ++column) largest = std::max(largest, x.at({0, at.row, column}));
    for (int row = 0; row < rows; ++row) sum += x.at({0, row, at.column});
    return x.at(at) - largest + sum + static_cast<double>(1000 * at.row + at.column);
  }));
}

// y = transpose(x), through a shared tile that one layout of warps stores and another loads.
template <class T, Layout Order>
struct Transposition {
  using Shared = SharedTile<T, rows, columns, Order>;
  static constexpr KernelTraits traits{.threads = Product::threads};

  Rows<const float> x;
  Rows<bf16> y;

  WEFT_DEVICE void operator()(Shared& shared) const {
    store_tile(shared, load_tile<Tile>(guarded(x), {1, 0}));
    sync_block();
    store_tile(guarded(y), load_tile<Turned>(shared.transposed()));
  }
};

template <class T, Layout Order>
void expect_transposition() {
  const GuardedMatrix x = matrix_of<float>(2 * rows - 5, columns - 3, small_integers(1));
  const GuardedMatrix y = matrix_of<bf16>(columns - 3, rows - 1, constant(9));
  ASSERT_TRUE(succeeds(launch<Transposition<T, Order>>({}, x.view<const float>(), y.view<bf16>())));
  EXPECT_TRUE(
      y.holds([&](const Position& at) { return at.column < rows - 5 ? x.at({0, rows + at.column, at.row}) : 0; }));
}

TEST_F(RegisterTiles, PassThroughSharedTilesOfEitherLayout) {
  expect_transposition<f16, Layout::row_major>();
  expect_transposition<bf16, Layout::col_major>();
  expect_transposition<float, Layout::row_major>();
}

// Warp 0 shuffles, and hands its values to warp 2 in several rounds. Warp 1 takes no part.
struct Handover {
  static constexpr int rounds = 3;
  struct Shared {
    SharedTile<float, 8, warp_size> values;
  };
  static constexpr KernelTraits traits{.threads = 3 * warp_size};

  Rows<float> y;

  WEFT_DEVICE void operator()(Shared& shared) const {
    const NamedBarrier full(0, 2);
    const NamedBarrier empty(7, 2);
    const auto one = [](const auto& tensor, int row) {
      return Window(tensor.with(transform(tensor.descriptor, pass_through(), unmerge(Rest{}, Constant<1>{}))), row,
                    lane_index());
    };
    for (int round = 0; round < rounds && warp_index() != 1; ++round) {
      if (warp_index() == 0) {
        const double wide = shuffle_xor(0x1p40 + lane_index(), 5) - 0x1p40;
        Fragment<float, 1> value;
        value.set(0, static_cast<float>(wide + 100 * shuffle(lane_index(), (lane_index() + round) % warp_size)));
        if (round > 0) empty.sync();
        shared.values.access([&](const auto& tensor) { store(one(tensor, 0), value); });
        full.arrive();
      } else {
        full.sync();
        shared.values.access([&](const auto& tensor) { threadwise_copy(one(tensor, 0), one(guarded(y), round)); });
        if (round + 1 < rounds) empty.arrive();
      }
    }
  }
};

TEST_F(RegisterTiles, LanesShuffleAndSomeWarpsMeetAtNamedBarriers) {
  const GuardedMatrix y = matrix_of<float>(Handover::rounds, warp_size, constant(0));
  ASSERT_TRUE(succeeds(launch<Handover>({}, y.view<float>())));
  EXPECT_TRUE(y.holds([](const Position& at) { return (at.column ^ 5) + 100 * ((at.column + at.row) % warp_size); }));
}

}  // namespace
}  // namespace weft::test
