// Every order visits each tile once, and every map each K block of each tile once.
#include <gtest/gtest.h>

#include <algorithm>
#include <cstdint>
#include <map>
#include <set>
#include <utility>
#include <vector>

#include <weft/core/interface/status.hpp>
#include <weft/schedule/die_local.hpp>
#include <weft/schedule/stream_k.hpp>

#include "test/harness/random.hpp"

namespace weft {
namespace {

using Tile = std::pair<std::int64_t, std::int64_t>;

template <class Order>
std::vector<Tile> visits(TileIndex tiles, int band, std::int64_t first, std::int64_t count) {
  const Order order(tiles, band);
  std::vector<Tile> visited;
  for (std::int64_t i = first; i < first + count; ++i) visited.emplace_back(order.tile(i).m, order.tile(i).n);
  return visited;
}

TEST(TileOrders, GoTheWayTheirNamesSay) {
  using Tiles = std::vector<Tile>;
  EXPECT_EQ(visits<RowMajorOrder>({2, 2}, 1, 0, 4), (Tiles{{0, 0}, {0, 1}, {1, 0}, {1, 1}}));
  EXPECT_EQ(visits<ColumnMajorOrder>({2, 2}, 1, 0, 4), (Tiles{{0, 0}, {1, 0}, {0, 1}, {1, 1}}));
  EXPECT_EQ(visits<BandedOrder>({3, 2}, 2, 0, 6), (Tiles{{0, 0}, {1, 0}, {0, 1}, {1, 1}, {2, 1}, {2, 0}}));
}

template <class Order>
class AnyOrder : public testing::Test {};

using Orders = testing::Types<RowMajorOrder, ColumnMajorOrder, BandedOrder>;
TYPED_TEST_SUITE(AnyOrder, Orders);

void expect_distinct_and_inside(const std::vector<Tile>& visited, TileIndex tiles) {
  EXPECT_EQ(std::set(visited.begin(), visited.end()).size(), visited.size());
  for (const auto& [m, n] : visited) ASSERT_TRUE(m >= 0 && m < tiles.m && n >= 0 && n < tiles.n) << m << ", " << n;
}

TYPED_TEST(AnyOrder, VisitsEveryTileOnce) {
  for (int m = 1; m <= 12; ++m) {
    for (int n = 1; n <= 12; ++n) {
      for (const int band : {1, 2, 3, 5, 8, INT32_MAX}) {
        expect_distinct_and_inside(visits<TypeParam>({m, n}, band, 0, m * n), {m, n});
      }
    }
  }
}

// An index that was cut to 31 or 32 bits would repeat a tile from the start.
TYPED_TEST(AnyOrder, CountsBeyond32Bits) {
  for (const TileIndex tiles : {TileIndex{100003, 70001}, TileIndex{(1LL << 33) + 1, 3}, TileIndex{3, 1LL << 33}}) {
    std::vector<Tile> visited;
    for (const std::int64_t first : {0LL, (1LL << 31) - 100, (1LL << 32) - 100, tiles.m * tiles.n - 200LL}) {
      for (const Tile& tile : visits<TypeParam>(tiles, 8, first, 200)) visited.push_back(tile);
    }
    expect_distinct_and_inside(visited, tiles);
  }
}

int blocks_of(const Schedule& schedule) { return schedule.cluster.m * schedule.cluster.n * schedule.cluster.k; }

Schedule draw_schedule(test::Random& random) {
  Schedule schedule{{random.between(1, 12), random.between(1, 12)},
                    random.between(0, random.pick({3, 40})),
                    random.between(1, random.pick({6, 140})),
                    {},
                    random.between(1, 9),
                    random.one_in(2),
                    random.pick({1, 6, 8})};
  do {
    schedule.cluster = {random.pick({1, 1, 2, 3, 4}), random.pick({1, 1, 2, 4}), random.pick({1, 1, 1, 1, 2, 3, 8})};
  } while (blocks_of(schedule) > 8);
  return schedule;
}

// The blocks that share an operand by multicast must load the same part of it in the same iteration.
void expect_in_step(const Work& work, const Work& first_in_k_slice, int rank_in_k_slice, Shape cluster) {
  EXPECT_EQ(work.exists, first_in_k_slice.exists);
  if (!work.exists) return;
  EXPECT_EQ(work.first_k_block, first_in_k_slice.first_k_block);
  EXPECT_EQ(work.k_blocks, first_in_k_slice.k_blocks);
  EXPECT_EQ(work.m, first_in_k_slice.m + rank_in_k_slice % cluster.m);
  EXPECT_EQ(work.n, first_in_k_slice.n + rank_in_k_slice / cluster.m);
}

// All the work that the blocks ask for from an iteration on, by tile.
template <class Map>
std::map<Tile, std::vector<Work>> work_by_tile(const Schedule& schedule, std::int64_t first_iteration = 0) {
  const Map map(schedule);
  const int k_slice_size = schedule.cluster.m * schedule.cluster.n;
  EXPECT_EQ(map.blocks() % blocks_of(schedule), 0);
  EXPECT_TRUE(schedule.cluster.k > 1 || map.blocks() <= schedule.resident_clusters * k_slice_size);

  std::map<Tile, std::vector<Work>> shares;
  for (int block = 0; block < map.blocks(); ++block) {
    for (std::int64_t iteration = first_iteration;; ++iteration) {
      const Work work = map.work(block, iteration);
      expect_in_step(work, map.work(block - block % k_slice_size, iteration), block % k_slice_size, schedule.cluster);
      if (!work.exists) break;
      EXPECT_LE(work.next_k_blocks, map.work(block, iteration + 1).k_blocks);
      if (schedule.cluster.k > 1) {
        const Work leader = map.work(block - block % blocks_of(schedule) + block % k_slice_size, iteration);
        EXPECT_TRUE(iteration == 0 && work.m == leader.m && work.n == leader.n);
      }
      shares[{work.m, work.n}].push_back(work);
    }
  }
  return shares;
}

// Each tile's shares are its K blocks end to end. Those that go through the workspace have consecutive slots in K
// order, which no other tile has.
void expect_whole_tiles(const std::map<Tile, std::vector<Work>>& tiles, const Schedule& schedule, int slots) {
  std::set<int> taken;
  for (auto [tile, shares] : tiles) {
    std::stable_sort(shares.begin(), shares.end(),
                     [](const Work& x, const Work& y) { return x.first_k_block < y.first_k_block; });
    const int count = static_cast<int>(shares.size());
    const bool through_workspace = schedule.cluster.k == 1 && count > 1;
    EXPECT_TRUE(through_workspace || count == schedule.cluster.k);
    int next_k_block = 0;
    int next_slot = shares.front().first_slot;
    for (const Work& share : shares) {
      EXPECT_EQ(share.first_k_block, next_k_block);
      EXPECT_GE(share.k_blocks, through_workspace ? 1 : 0);
      next_k_block += share.k_blocks;
      EXPECT_EQ(share.slots, through_workspace ? count : 1);
      if (!through_workspace) continue;
      EXPECT_EQ(share.first_slot, shares.front().first_slot);
      EXPECT_EQ(share.own_slot, next_slot++);
      EXPECT_TRUE(share.own_slot >= 0 && share.own_slot < slots && taken.insert(share.own_slot).second);
    }
    EXPECT_EQ(next_k_block, schedule.k_blocks);
  }
}

template <class Map>
int slots_of(const Schedule& schedule) {
  if constexpr (StreamsK<Map>) {
    return StreamKWalk<>::slots(schedule);
  } else {
    return 0;
  }
}

template <class Map>
class AnyMap : public testing::Test {
  static_assert(TileMap<Map>);
};

using Maps = testing::Types<PersistentWalk<RowMajorOrder>, PersistentWalk<BandedOrder>, StreamKWalk<ColumnMajorOrder>,
                            StreamKWalk<BandedOrder>, DieLocal<StreamKWalk<BandedOrder>>>;
TYPED_TEST_SUITE(AnyMap, Maps);

TYPED_TEST(AnyMap, CoversEveryKBlockOfEveryTileOnce) {
  test::Random random(1);
  for (int i = 0; i < 1500 && !this->HasFailure(); ++i) {
    SCOPED_TRACE(detail::text("schedule ", i));
    const Schedule schedule = draw_schedule(random);
    const auto tiles = work_by_tile<TypeParam>(schedule);
    expect_whole_tiles(tiles, schedule, slots_of<TypeParam>(schedule));
    const auto inside = std::count_if(tiles.begin(), tiles.end(), [&](const auto& entry) {
      const auto [m, n] = entry.first;
      EXPECT_TRUE(m >= 0 && n >= 0);
      return m < schedule.tiles.m && n < schedule.tiles.n;
    });
    EXPECT_EQ(inside, schedule.tiles.m * schedule.tiles.n);
  }
}

TYPED_TEST(AnyMap, EndsRightBeyond32BitsOfTilesAndOfKBlocks) {
  for (const int resident : {3, 132}) {
    const Schedule schedule{{1000003, 70001}, INT32_MAX - 256, resident, {1, 1, 1}, 8, true, 8};
    const std::int64_t count = schedule.tiles.m * schedule.tiles.n;
    const std::int64_t blocks = TypeParam(schedule).blocks();
    const std::int64_t first_iteration = count / blocks - 2;
    const auto tiles = work_by_tile<TypeParam>(schedule, first_iteration);
    expect_whole_tiles(tiles, schedule, slots_of<TypeParam>(schedule));
    EXPECT_EQ(std::ssize(tiles), count - first_iteration * blocks);
    EXPECT_EQ(tiles.rbegin()->first.first, schedule.tiles.m - 1);
  }
}

TEST(StreamKWalk, SharesThePartialRoundSoThatOwnersFinishLast) {
  const Schedule schedule{.tiles = {3, 3}, .k_blocks = 400, .resident_clusters = 5, .stream_k = true};
  const StreamKWalk<> map(schedule);
  ASSERT_EQ(map.blocks(), 5);
  std::vector<int> k_blocks(5);
  for (int block = 0; block < 5; ++block) {
    for (int iteration = 0; map.work(block, iteration).exists; ++iteration)
      k_blocks[block] += map.work(block, iteration).k_blocks;
  }
  // An even share would be 720. The helper hands over four times.
  EXPECT_EQ(k_blocks, (std::vector{727, 727, 727, 727, 692}));
  for (int owner = 0; owner < 4; ++owner) EXPECT_EQ(map.work(owner, 1).first_k_block, 0);
}

// An MI300X has 8 dies of 38 multiprocessors.
TEST(DieLocal, GivesEachDieTilesThatShareTheirOperands) {
  const Schedule schedule{.tiles = {32, 38}, .k_blocks = 1, .resident_clusters = 304, .band = 8, .dies = 8};
  const auto most_panels = [](const auto& map) {
    std::size_t most = 0;
    for (int die = 0; die < 8; ++die) {
      std::set<std::int64_t> rows;
      std::set<std::int64_t> columns;
      for (int block = die; block < map.blocks(); block += 8) {
        rows.insert(map.work(block, 0).m);
        columns.insert(map.work(block, 0).n);
      }
      most = std::max(most, rows.size() + columns.size());
    }
    return most;
  };
  EXPECT_EQ(most_panels(PersistentWalk<>(schedule)), 1U + 38);
  EXPECT_EQ(most_panels(DieLocal<PersistentWalk<>>(schedule)), 8U + 6);
}

}  // namespace
}  // namespace weft
